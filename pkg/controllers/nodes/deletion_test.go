package nodes_test

import (
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

func TestNodeWithoutVMIsDeletedOnlyOnceNotReady(t *testing.T) {
	run(t, func(w world) {
		vm := w.startWith(2, nodes.Options{})[0]
		w.deleteVMs(vm)
		w.Pass(3 * testbed.Refresh)
		w.ExpectNoWrites()

		w.turnNotReady(vm)
		w.Pass(prompt)
		w.expectNodes(1)
		w.ExpectEvent(vm.Name, "DeletingNode", "no longer exists")
		w.expectQuietLog()
	})
}

func TestDeletedNodeCostsNoFurtherCalls(t *testing.T) {
	run(t, func(w world) {
		vm := w.startWith(1, nodes.Options{})[0]
		w.deleteVMs(vm)
		w.turnNotReady(vm)
		w.Pass(prompt)
		w.expectNodes(0)

		w.ResetCounts()
		w.Pass(10 * time.Minute)
		w.expectReadsAtMost(0)
	})
}

func TestNotReadyNodeInAnotherZoneIsFoundNotDeleted(t *testing.T) {
	run(t, func(w world) {
		w.startWith(1, nodes.Options{})
		vm := w.addVM("elsewhere", zoneC, "")
		w.join(vm.Name)
		w.Pass(5 * time.Minute)
		w.expectOn(vm.Name, vm)
	})
}

func TestNewNodeOfUnknownZoneOutlivesALaggingList(t *testing.T) {
	run(t, func(w world) {
		w.join("lagging")
		w.join("never")
		w.start(nodes.Options{})
		vm := w.addVM("lagging", zoneB, "")
		w.Pass(time.Minute)
		w.expectOn("lagging", vm)
		w.ExpectEvent("never", "DeletingNode")
		w.expectNodes(1)
	})
}

func TestDoubtNeverDeletes(t *testing.T) {
	for name, faults := range map[string][]emulator.Fault{
		"server error": {{Status: http.StatusServiceUnavailable}},
		"forbidden":    {{Status: http.StatusForbidden}},
		"throttled":    {{Throttle: true}},
		"no reply":     {{Hang: true}},
		"warned list":  {{Method: "instances.list", Warning: "UNREACHABLE"}, {Status: http.StatusServiceUnavailable}},
		"partial list": {{Method: "instances.list", Partial: true}, {Status: http.StatusServiceUnavailable}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				vms := w.startWith(2, nodes.Options{})
				for _, fault := range faults {
					fault.Location = zoneA
					w.GCE.Inject(fault)
				}
				w.deleteVMs(vms...)
				w.turnNotReady(vms...)
				w.join("of-unknown-zone")
				w.Pass(10 * time.Minute)
				w.ExpectNoWrites()

				w.GCE.ClearFaults()
				w.Pass(5 * time.Minute)
				w.expectNodes(0)
			})
		})
	}
}

func TestListAloneDeletesNoNodeWhoseZoneIsKnown(t *testing.T) {
	run(t, func(w world) {
		vm := w.startWith(1, nodes.Options{})[0]
		w.turnNotReady(vm)
		w.Pass(prompt)
		w.GCE.Inject(emulator.Fault{Method: "instances.get", Status: http.StatusServiceUnavailable})
		w.deleteVMs(vm)
		w.Pass(5 * time.Minute)
		w.ExpectNoWrites()

		w.GCE.ClearFaults()
		w.Pass(2 * testbed.Refresh)
		w.expectNodes(0)
	})
}

func TestDeletionSparesANodeThatChangedAtTheLastMoment(t *testing.T) {
	for name, change := range map[string]func(world, emulator.VM){
		"registered anew": func(w world, vm emulator.VM) { w.DeleteNode(vm.Name); w.AddSettledNodes(vm) },
		"turned Ready":    func(w world, vm emulator.VM) { w.EditNode(vm.Name, readiness(corev1.ConditionTrue)) },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				vm := w.startWith(1, nodes.Options{})[0]
				uid, race := w.Node(vm.Name).UID, sync.OnceFunc(func() { change(w, vm) })
				w.InterceptWrites(func(action clienttesting.Action) error {
					if deletion, ok := action.(clienttesting.DeleteAction); ok {
						expect(w, "UID precondition", deletion.GetDeleteOptions().Preconditions.UID, &uid)
						race()
					}
					return nil
				})
				w.deleteVMs(vm)
				w.turnNotReady(vm)
				w.Pass(testbed.Refresh)
				expect(w, "writes", w.KubeWrites(), []string{"delete nodes"})
				expect(w, "Events", append(w.Events("DeletingNode"), w.Events("DeletingNodeFailed")...), nil)
				w.expectNodes(1)
			})
		})
	}
}

func TestDeletionsAreRateCapped(t *testing.T) {
	run(t, func(w world) {
		vms := w.startWith(12, nodes.Options{DeletionsPerMinute: 5})
		w.deleteVMs(vms...)
		w.turnNotReady(vms...)
		w.Pass(55 * time.Second)
		for _, left := range []int{7, 2, 0} {
			w.expectNodes(left)
			w.Pass(time.Minute)
		}
	})
}

func TestVMThatReturnsWhileItsNodeAwaitsDeletionSavesIt(t *testing.T) {
	run(t, func(w world) {
		vms := w.startWith(2, nodes.Options{DeletionsPerMinute: 1})
		w.deleteVMs(vms...)
		w.turnNotReady(vms...)
		w.Pass(58 * time.Second)
		w.Must(w.GCE.AddVMs(vms...))
		w.Pass(5 * time.Minute)
		w.expectNodes(1)
	})
}

func TestRefusedDeletionIsReportedAndRetried(t *testing.T) {
	run(t, func(w world) {
		vm := w.startWith(1, nodes.Options{})[0]
		w.InterceptWrites(func(clienttesting.Action) error {
			w.InterceptWrites(nil)
			return errors.New("a webhook said no")
		})
		w.deleteVMs(vm)
		w.turnNotReady(vm)
		w.Pass(prompt)
		w.ExpectEvent(vm.Name, "DeletingNodeFailed", "a webhook said no")
		w.expectNodes(0)
	})
}
