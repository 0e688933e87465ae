package reference

import (
	"slices"
	"testing"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
)

func TestMisspellingsAreLookedForOfEverySupportedAnnotation(t *testing.T) {
	want := []string{"alpha.cloud.google.com/load-balancer-backend-share"}
	for _, a := range serviceAnnotations {
		if a.scope != no {
			want = append(want, a.key)
		}
	}
	got := model.SupportedAnnotations()
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("the planner has %q, and the reference %q", got, want)
	}
}
