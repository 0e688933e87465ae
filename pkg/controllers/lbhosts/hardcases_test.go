package lbhosts_test

import (
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
)

func TestNewLeaderRemovesNothingBeforeItKnowsWhatToAdd(t *testing.T) {
	run(t, func(w world) {
		old := w.AddSettledNodes(w.AddVMs("old", 2, zoneA)...)
		lb := w.addExternal("web")
		w.start(lbhosts.Options{})()
		fresh := w.AddSettledNodes(w.AddVMs("new", 2, zoneA)...)
		for _, vm := range old {
			w.DeleteNode(vm.Name)
		}
		w.GCE.Inject(emulator.Fault{Method: "instances.*", Hang: true})
		w.start(lbhosts.Options{})
		w.expectPool(lb, old...)
		w.GCE.ClearFaults()
		w.Pass(settle)
		w.expectPool(lb, fresh...)
	})
}

func TestProviderIDMayGiveTheProjectByNumber(t *testing.T) {
	run(t, func(w world) {
		vm := w.AddVMs("pool", 1, zoneA)[0]
		node := w.SettledNode(vm)
		node.Spec.ProviderID = "gce://123456789012/" + vm.Zone + "/" + vm.Name
		w.CreateNode(node)
		lb := w.addExternal("web")
		w.start(lbhosts.Options{})
		w.expectPool(lb, vm)
	})
}

func TestOneOddNodeDoesNotShelterAStrayTag(t *testing.T) {
	run(t, func(w world) {
		odd := w.SettledNode(w.AddSettledNodes(w.AddVMs("pool", 1, zoneA)...)[0])
		odd.Name, odd.Spec.ProviderID = "odd", "gce://odd"
		w.CreateNode(odd)
		lb := w.addExternal("web")
		w.putFirewall(lb.TrafficFirewall(), "", "pool", "database")
		w.start(lbhosts.Options{})
		w.expectTags(lb.TrafficFirewall(), "pool")
	})
}

func TestFailedWriteToASharedPartIsToldToAService(t *testing.T) {
	run(t, func(w world) {
		w.AddSettledNodes(w.AddVMs("pool", 1, zoneA)...)
		w.addInternal("db", zoneA)
		w.GCE.Inject(emulator.Fault{Method: "instanceGroups.addInstances", Status: http.StatusForbidden})
		w.start(lbhosts.Options{})
		w.ExpectEvent("db", "UpdateLoadBalancerFailed", "instanceGroups.addInstances")
	})
}

func TestFailingAdditionDoesNotHoldUpRemovals(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 3, zoneA)...)
		lb := w.addExternal("web")
		w.start(lbhosts.Options{})
		w.GCE.Inject(emulator.Fault{Method: "targetPools.addInstance", Status: http.StatusBadRequest})
		w.AddSettledNodes(w.AddVMs("new", 1, zoneA)...)
		w.EditNode(vms[0].Name, func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = "true" })
		w.Pass(testbed.Refresh)
		w.expectPool(lb, vms[1:]...)
	})
}

func TestPassingRefusalOfAWholeGroupIsSoonRetried(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 4, zoneA)...)
		w.addInternal("db", zoneA)
		w.GCE.Inject(emulator.Fault{Method: "instanceGroups.addInstances", Status: http.StatusBadRequest})
		w.start(lbhosts.Options{})
		w.GCE.ClearFaults()
		w.Pass(time.Minute)
		w.expectGroup(zoneA, vms...)
	})
}
