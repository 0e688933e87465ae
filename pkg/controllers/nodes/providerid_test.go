package nodes_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

// The numbers that the emulator gives to the cluster's project and to the next one.
const ourNumber, otherNumber = "123456789012", "123456789013"

func (w world) gauge(name string) float64 {
	w.T.Helper()
	families, err := w.Metrics.Gather()
	w.Must(err)
	for _, family := range families {
		if family.GetName() == name {
			return family.GetMetric()[0].GetGauge().GetValue()
		}
	}
	w.T.Fatalf("there is no metric %s", name)
	return 0
}

func TestReadyNodeWhoseVMMovedIsToldTheFix(t *testing.T) {
	run(t, func(w world) {
		old := w.startWith(2, nodes.Options{})[0]
		w.deleteVMs(old)
		w.addVM(old.Name, zoneB, "")
		w.Pass(testbed.Refresh)
		w.ExpectEvent(old.Name, "VMMissing", "gce://proj/"+zoneB+"/"+old.Name, "delete the Node", "restart")

		w.Pass(10 * time.Minute)
		w.ExpectEvent(old.Name, "VMMissing")
		w.ExpectNoWrites()
		expect(w, "lists of a zone without Nodes", w.GCE.Counts().Of("instances.list", zoneC), 1)

		const metric = "gce_reconciler_nodes_missing_vm"
		expect(w, metric, w.gauge(metric), 1)
		w.DeleteNode(old.Name)
		w.Pass(time.Second)
		expect(w, metric+" after the fix", w.gauge(metric), 0)
	})
}

func TestReadyNodeWithoutAnyVMIsReportedOnlyIfItStaysReady(t *testing.T) {
	run(t, func(w world) {
		vms := w.startWith(3, nodes.Options{})
		scaledDown, stays := vms[0], vms[1]
		w.Pass(40 * time.Second)
		w.deleteVMs(scaledDown, stays)
		w.Pass(45 * time.Second)
		w.turnNotReady(scaledDown)
		w.Pass(30 * time.Second)
		w.ExpectEvent(stays.Name, "VMMissing", "does not exist", "delete the Node")
		w.Pass(10 * time.Minute)
		expect(w, "Events", len(w.Events("VMMissing")), 1)
		if lists := w.GCE.Counts().Of("instances.list", zoneC); lists > 4 {
			t.Errorf("a zone without Nodes was listed %d times, want at most 4", lists)
		}
	})
}

func TestNodeInAnotherProjectByNumberIsLookedForThere(t *testing.T) {
	testbed.Run(t, emulator.Config{OtherProjects: []string{"other"}}, func(b *testbed.Bed) {
		w := world{b}
		vm := emulator.VM{Name: "guest", Zone: zoneA}
		instance := vm.Instance()
		instance.NetworkInterfaces = nil
		w.Must(w.GCE.Instances.In("other").Put(instance))
		for _, name := range []string{"guest", "gone"} {
			node := w.SettledNode(emulator.VM{Name: name, Zone: zoneA})
			node.Spec.ProviderID = "gce://" + otherNumber + "/" + zoneA + "/" + name
			w.CreateNode(node)
		}
		// A namesake in our project says nothing of the other project's VM.
		gone := w.addVM("gone", zoneA, "")
		w.start(nodes.Options{})
		w.turnNotReady(vm, gone)
		w.Pass(5 * time.Minute)
		w.expectTaints("guest")
		w.ExpectEvent("gone", "DeletingNode")
	})
}

func TestNodeInAProjectThatWeMayNotReadIsKeptAndTold(t *testing.T) {
	testbed.Run(t, emulator.Config{OtherProjects: []string{"other"}}, func(b *testbed.Bed) {
		w := world{b}
		w.GCE.Inject(emulator.Fault{Project: "other", Status: http.StatusForbidden})
		w.join("guest", providerID("gce://"+otherNumber+"/"+zoneA+"/guest"))
		w.join("stranger", providerID("gce://999/"+zoneA+"/stranger"))
		w.start(nodes.Options{})
		w.Pass(10 * time.Minute)
		w.ExpectNoWrites()
		w.ExpectEvent("guest", "VMLookupDelayed", "403")
		w.ExpectEvent("stranger", "VMLookupDelayed")
	})
}

func TestOurProjectByNumberNeedsNoRightToResolveIt(t *testing.T) {
	run(t, func(w world) {
		w.GCE.Inject(emulator.Fault{Method: "projects.get", Status: http.StatusForbidden})
		vms := w.AddVMs("pool", 3, zoneA)
		w.AddSettledNodes(vms[0])
		for _, vm := range vms[1:] {
			w.join(vm.Name, providerID("gce://"+ourNumber+"/"+zoneA+"/"+vm.Name))
		}
		w.start(nodes.Options{InternalDNS: true})
		w.expectTaints(vms[1].Name)
		expect(w, "DNS name", w.Node(vms[1].Name).Status.Addresses[2].Address, vms[1].Name+"."+zoneA+".c.proj.internal")

		w.ResetCounts()
		w.Pass(3 * time.Minute)
		w.expectReadsAtMost(3)
		w.deleteVMs(vms[2])
		w.Pass(testbed.Refresh)
		w.expectNodes(2)
	})
}
