package gce

import (
	"maps"
	"regexp"
	"slices"
	"unicode/utf8"

	"google.golang.org/api/compute/v1"
)

// MaxLabels is the most labels that a resource can have.
const MaxLabels = 64

const labelFields = "labels,labelFingerprint"

// The lengths are left out, since a counted repeat of these classes compiles to megabytes.
var labelPattern = regexp.MustCompile(`^[\p{Ll}\p{Lo}][-_\p{Ll}\p{Lo}\p{N}]*=[-_\p{Ll}\p{Lo}\p{N}]*$`)

// ValidLabel reports whether GCE takes a label.
func ValidLabel(key, value string) bool {
	const longest = 63
	return max(utf8.RuneCountInString(key), utf8.RuneCountInString(value)) <= longest && labelPattern.MatchString(key+"="+value)
}

// Labels are those of an address or a forwarding rule. An insert cannot set them, and an update with nil leaves them as they are.
type Labels map[string]string

// Pairs returns each label as "key=value", sorted.
func (l Labels) Pairs() []string {
	return mapEach(slices.Sorted(maps.Keys(l)), func(key string) string { return key + "=" + l[key] })
}

func (l Labels) field() Field { return listField("labels", l.Pairs(), NotCompared) }

func (l Labels) changes(old Labels) bool { return l != nil && !maps.Equal(l, old) }

// request makes the change from old on top of the current labels, since a write replaces them all.
func (l Labels) request(old, current Labels, fingerprint string) *compute.RegionSetLabelsRequest {
	labels := Labels{}
	for key, value := range current {
		if _, known := old[key]; !known {
			labels[key] = value
		}
	}
	maps.Copy(labels, l)
	return &compute.RegionSetLabelsRequest{Labels: labels, LabelFingerprint: fingerprint}
}
