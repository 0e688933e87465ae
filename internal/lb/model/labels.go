package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	labelsAnnotation = "gce-reconciler.dev/labels"
	// labelNote starts the entry of notes.Set for a label's key.
	labelNote = "label "
)

// ParseLabels reads "key=value" pairs with commas between.
func ParseLabels(text string) (gce.Labels, error) {
	labels := gce.Labels{}
	for _, pair := range names.SplitList(text) {
		key, value, _ := strings.Cut(pair, "=")
		key, value = names.Unquote(key), names.Unquote(value)
		if !gce.ValidLabel(key, value) {
			return nil, fmt.Errorf("%.100q is not key=value with at most 63 lower-case letters, digits, _ and - on each side", pair)
		}
		if earlier, twice := labels[key]; twice && earlier != value {
			return nil, fmt.Errorf("the label %s has two values", key)
		}
		labels[key] = value
	}
	if len(labels) > gce.MaxLabels {
		return nil, fmt.Errorf("there are %d labels, and GCE takes %d", len(labels), gce.MaxLabels)
	}
	return labels, nil
}

// parseLabels puts the Service's labels on top of the cluster's.
func (s *spec) parseLabels(ofCluster gce.Labels) error {
	a := s.annotation(labelsAnnotation)
	own, err := ParseLabels(a.value)
	if err != nil {
		return a.invalid(err.Error())
	}
	s.labels = gce.Labels{}
	maps.Copy(s.labels, ofCluster)
	maps.Copy(s.labels, own)
	for _, key := range slices.Sorted(maps.Keys(s.labels)) {
		s.sets = append(s.sets, labelNote+key)
	}
	return nil
}

// labelSteps returns the steps for the labels of the rules and addresses that stay. Labels that we did not set are kept.
func (p *servicePlanner) labelSteps() (steps []Step) {
	for _, wanted := range every[gce.Resource](p.wanted()) {
		switch old := p.have[wanted.Ref()].(type) {
		case *gce.Address:
			next := *old
			next.Labels = p.labelsFor(old.Labels)
			steps = append(steps, p.labelStep(old, &next, old.Labels, next.Labels)...)
		case *gce.ForwardingRule:
			next := *old
			next.Labels = p.labelsFor(old.Labels)
			steps = append(steps, p.labelStep(old, &next, old.Labels, next.Labels)...)
		}
	}
	return steps
}

func (p *servicePlanner) labelsFor(old gce.Labels) gce.Labels {
	labels := gce.Labels{}
	maps.Copy(labels, old)
	maps.DeleteFunc(labels, func(key, _ string) bool { return p.Memory.notes.sets(labelNote + key) })
	maps.Copy(labels, p.spec.labels)
	return labels
}

func (p *servicePlanner) labelStep(old, next gce.Resource, from, to gce.Labels) []Step {
	if maps.Equal(from, to) {
		return nil
	}
	changes := []gce.FieldChange{{Name: "labels", From: from.Pairs(), To: to.Pairs()}}
	return []Step{{Action: Update, Old: old, Next: next, Cause: p.usualCause(), Changes: changes}}
}
