package gce

import (
	"maps"
	"regexp"
	"slices"

	"google.golang.org/api/compute/v1"
)

// MaxLabels is the most labels that a resource can have.
const MaxLabels = 64

const labelFields = "labels,labelFingerprint"

var labelPattern = regexp.MustCompile(`^[\p{Ll}\p{Lo}][-_\p{Ll}\p{Lo}\p{N}]{0,62}=[-_\p{Ll}\p{Lo}\p{N}]{0,63}$`)

// ValidLabel reports whether GCE takes a label.
func ValidLabel(key, value string) bool { return labelPattern.MatchString(key + "=" + value) }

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
