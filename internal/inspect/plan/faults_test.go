package plan_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

func TestAZoneThatCannotBeReadIsNeverNothing(t *testing.T) {
	for name, fault := range map[string]emulator.Fault{
		"failing": {Status: http.StatusServiceUnavailable}, "forbidden": {Status: http.StatusForbidden},
		"silent": {Hang: true}, "partial": {Partial: true}, "throttled": {Throttle: true},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				w.AddSettledNodes(w.AddVMs("pool", 4, zoneA, zoneB)...)
				w.converge()
				fault.Location = zoneB
				w.GCE.Inject(fault)
				made, err := w.try(time.Minute)
				w.Must(err)
				expect(w, "complete", made.Complete, false)
				expect(w, "changes", made.HasChanges(), false)
				w.expectText(made, zoneB+" could not be read", "Incomplete plan")
			})
		})
	}
}

func TestADeadZoneHidesNoChangeElsewhere(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 4, zoneA, zoneB)...)
		w.converge()
		w.kill(vms[0])
		w.kill(vms[1])
		w.GCE.Inject(emulator.Fault{Location: zoneB, Status: http.StatusServiceUnavailable})
		made, err := w.try(time.Minute)
		w.Must(err)
		w.expectText(made, "Node pool-00000\n  - delete", "Incomplete plan: at least 1 Kubernetes object")
	})
}

func TestAnyListThatFailsSpoilsThePlan(t *testing.T) {
	for kind := range strings.FieldsSeq("instances instanceGroups forwardingRules targetPools addresses regionBackendServices firewalls healthChecks httpHealthChecks routes") {
		t.Run(kind, func(t *testing.T) {
			run(t, func(w world) {
				w.AddIncumbentCluster()
				w.GCE.Inject(emulator.Fault{Method: kind + ".*", Status: http.StatusForbidden})
				if made, err := w.try(5 * time.Minute); err == nil && made.Complete {
					t.Errorf("the plan claims to be complete:\n%s", w.text(made))
				}
			})
		})
	}
}

func TestNodeGroupsMayBeUndefinedButNotForbidden(t *testing.T) {
	run(t, func(w world) {
		w.WithholdNodeGroups(apierrors.NewNotFound(v1alpha1.NodeGroups.GroupResource(), ""))
		w.expectText(w.plan(), "No changes")

		w.WithholdNodeGroups(apierrors.NewForbidden(v1alpha1.NodeGroups.GroupResource(), "", errors.New("no")))
		if _, err := w.try(time.Minute); !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "--controllers") {
			t.Errorf("got %v, want the refusal and a way out", err)
		}
	})
}
