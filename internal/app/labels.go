package app

import (
	"maps"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// labelsFlag is --lb-labels.
type labelsFlag gce.Labels

func (l *labelsFlag) Type() string { return "strings" }

func (l *labelsFlag) String() string { return strings.Join(gce.Labels(*l).Pairs(), ",") }

// Set adds to what earlier uses of the flag said.
func (l *labelsFlag) Set(value string) error {
	labels, err := model.ParseLabels(value)
	if *l == nil {
		*l = labelsFlag{}
	}
	maps.Copy(*l, labels)
	return err
}
