package warnings_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
)

func TestWarningIsRaisedOnceWhileItStands(t *testing.T) {
	events := record.NewFakeRecorder(10)
	board := warnings.NewBoard[string](events)
	first, second := warnings.Warning{Reason: "Bad", Message: "one"}, warnings.Warning{Reason: "Bad", Message: "two"}
	for _, step := range []struct {
		name, item string
		set        []warnings.Warning
		raised     int
	}{
		{"new", "a", []warnings.Warning{first}, 1},
		{"standing", "a", []warnings.Warning{first}, 1},
		{"joined by another", "a", []warnings.Warning{first, second}, 2},
		{"on another item", "b", []warnings.Warning{first}, 3},
		{"resolved", "a", nil, 3},
		{"back again", "a", []warnings.Warning{first}, 4},
	} {
		if board.Set(step.item, &corev1.Node{}, step.set...); len(events.Events) != step.raised {
			t.Fatalf("%s: %d Events so far, want %d", step.name, len(events.Events), step.raised)
		}
	}
}
