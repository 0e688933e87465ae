package emulator

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"reflect"
	"regexp"

	compute "google.golang.org/api/compute/v1"
)

const (
	maxLabels = 64
	// noLabels is GCE's fingerprint of an empty set of labels.
	noLabels = "42WmSpB8rSM="
)

var (
	labelKey   = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}$`)
	labelValue = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]{0,63}$`)
)

func labelFingerprint(labels map[string]string) string {
	if len(labels) == 0 {
		return noLabels
	}
	sum := sha256.Sum256(encode(labels))
	return base64.StdEncoding.EncodeToString(sum[:8])
}

// serveSetLabels serves the one method that changes labels. It replaces them all.
func (s *store[T]) serveSetLabels() {
	serveAction(s, s.action("setLabels"), func(c *call, old *T, request *compute.RegionSetLabelsRequest) (func(), error) {
		if request.LabelFingerprint != field(old, "LabelFingerprint").String() {
			return nil, staleFingerprint()
		}
		err := checkSize("labels", len(request.Labels), maxLabels)
		for name, value := range request.Labels {
			if !labelKey.MatchString(name) || !labelValue.MatchString(value) {
				err = cmp.Or(err, invalid("labels", name+"="+value, "Labels take lower-case letters, digits, _ and -."))
			}
		}
		return func() { _ = s.edit(c.key, func(v *T) { field(v, "Labels").Set(reflect.ValueOf(request.Labels)) }) }, err
	})
}
