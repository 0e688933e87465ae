package nodes_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

func TestSlowListsAreAwaitedAndStayFiltered(t *testing.T) {
	run(t, func(w world) {
		w.AddVMs("stranger", 400)
		w.GCE.Inject(emulator.Fault{Method: "*.list", Delay: 3 * time.Second})
		w.start(nodes.Options{})
		vms := w.AddVMs("pool", 200)
		for _, vm := range vms {
			w.join(vm.Name)
		}
		w.Pass(20 * time.Second)
		for _, vm := range vms {
			w.expectOn(vm.Name, vm)
		}
		for _, call := range w.GCE.Calls() {
			if call.Method == "instances.list" && call.Filter == "" {
				t.Fatalf("a zone was listed without a filter: %+v", call)
			}
		}
	})
}

func TestNamesakeInASlowOrBrieflyFailingZoneIsNotPassedOver(t *testing.T) {
	for name, fault := range map[string]emulator.Fault{
		"slow":    {Location: zoneB, Delay: 20 * time.Second},
		"failing": {Location: zoneB, Status: http.StatusServiceUnavailable, Count: 12},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				w.addVM("twin", zoneA, "")
				w.addVM("twin", zoneB, "")
				w.GCE.Inject(fault)
				w.join("twin")
				w.start(nodes.Options{})
				w.Pass(5 * time.Minute)
				w.ExpectEvent("twin", "VMNotIdentified", zoneA, zoneB)
				w.ExpectNoWrites()
			})
		})
	}
}

func TestZoneThatIsDownHoldsUpOnlyUnprovenNodesAndNotForGood(t *testing.T) {
	for name, fault := range map[string]emulator.Fault{
		"failing": {Location: zoneB, Status: http.StatusServiceUnavailable},
		"hanging": {Location: zoneB, Hang: true},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				proven, unproven := w.addVM("proven", zoneA, ""), w.addVM("unproven", zoneA, "")
				sick, twin := w.addVM("sick", zoneB, ""), w.addVM("twin", zoneB, "")
				w.addVM("twin", zoneA, "")
				w.GCE.Inject(fault)
				w.join("proven", guessedIP(w.ipOf(proven)))
				w.join("twin", guessedIP(w.ipOf(twin)))
				w.join("unproven")
				w.join("sick")
				w.start(nodes.Options{})
				w.expectOn("proven", proven)

				w.Pass(time.Minute - prompt)
				w.expectTaints("unproven", uninitialized)
				w.ExpectEvent("unproven", "VMLookupDelayed", zoneB, "--provider-id")

				w.Pass(2 * time.Minute)
				w.expectOn("unproven", unproven)
				w.Pass(5 * time.Minute)
				w.expectTaints("sick", uninitialized)
				w.expectTaints("twin", uninitialized)

				later := w.addVM("later", zoneC, "")
				w.join("later")
				w.Pass(prompt)
				w.expectOn("later", later)

				w.GCE.ClearFaults()
				w.Pass(testbed.Refresh)
				w.expectOn("sick", sick)
				w.expectOn("twin", twin)
			})
		})
	}
}

func TestZoneThatIsDownIsNotPassedOverIfItHadANamesake(t *testing.T) {
	run(t, func(w world) {
		old := w.startWithCachedVM()
		w.GCE.Inject(emulator.Fault{Location: old.Zone, Status: http.StatusServiceUnavailable})
		w.addVM(old.Name, zoneB, "")
		w.Pass(boot)
		w.join(old.Name)
		w.Pass(10 * time.Minute)
		w.expectTaints(old.Name, uninitialized)
		w.ExpectEvent(old.Name, "VMLookupDelayed", old.Zone)
	})
}

func TestUnusableZoneBlocksNeitherJoinsNorDeletions(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			run(t, func(w world) {
				w.GCE.Inject(emulator.Fault{Location: zoneC, Status: status})
				vm, custom := w.addVM("worker", zoneA, ""), w.addVM("vm-7f3", zoneB, "web.corp.example")
				w.join("worker")
				w.join("web")
				w.join("no-vm")
				w.start(nodes.Options{})
				w.expectOn("worker", vm)
				w.Pass(time.Minute)
				w.expectOn("web", custom)
				w.expectNodes(3)

				w.Pass(4 * time.Minute)
				w.ExpectEvent("no-vm", "DeletingNode")
				w.expectNodes(2)
			})
		})
	}
}

func TestRefusalInEveryZoneDeletesNothing(t *testing.T) {
	run(t, func(w world) {
		w.GCE.Inject(emulator.Fault{Method: "instances.*", Status: http.StatusForbidden})
		w.join(w.addVM("worker", zoneA, "").Name)
		w.start(nodes.Options{})
		w.Pass(2 * time.Hour)
		w.ExpectNoWrites()
	})
}

func TestNodeJoinsInAnAIZone(t *testing.T) {
	const aiZone = "us-central1-ai1a"
	testbed.Run(t, emulator.Config{Zones: []string{zoneA, aiZone}}, func(b *testbed.Bed) {
		w := world{b}
		vm := w.addVM("trainer", aiZone, "")
		w.join(vm.Name)
		w.start(nodes.Options{})
		w.Pass(testbed.Refresh)
		w.expectOn(vm.Name, vm)
		expect(w, "region", w.Node(vm.Name).Labels["topology.kubernetes.io/region"], "us-central1")
		expect(w, "Events", w.Events(""), nil)
	})
}

func TestZoneThatIsDownIsNotPassedOverForAVMThatHasHadANode(t *testing.T) {
	run(t, func(w world) {
		old := w.addVM("moved", zoneA, "")
		w.join("moved")
		w.start(nodes.Options{})
		w.expectOn("moved", old)

		w.GCE.Inject(emulator.Fault{Location: zoneB, Status: http.StatusServiceUnavailable})
		w.DeleteNode("moved")
		successor := w.addVM("moved", zoneB, "")
		w.join("moved")
		w.Pass(5 * time.Minute)
		w.expectTaints("moved", uninitialized)
		w.ExpectEvent("moved", "VMLookupDelayed", zoneB)

		w.Must(w.GCE.Instances.Delete(zoneA, "moved"))
		w.GCE.ClearFaults()
		w.Pass(2 * testbed.Refresh)
		w.expectOn("moved", successor)
	})
}
