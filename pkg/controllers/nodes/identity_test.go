package nodes_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

func TestVMIsFoundByProviderIDThenNameThenHostname(t *testing.T) {
	for name, test := range map[string]struct{ node, providerID, vm, zone string }{
		"providerID before name":  {"twin", "gce://proj/" + zoneC + "/vm-7f3", "vm-7f3", zoneC},
		"name before hostname":    {"plain.corp.example", "", "plain", zoneA},
		"zone in the name":        {"twin." + zoneB + ".c.proj.internal", "", "twin", zoneB},
		"hostname":                {"node1.corp.example", "", "vm-7f3", zoneC},
		"hostname's first label":  {"node1", "", "vm-7f3", zoneC},
		"hostname and providerID": {"node1.corp.example", "gce://proj/" + zoneC + "/vm-7f3", "vm-7f3", zoneC},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				w.addVM("vm-7f3", zoneC, "node1.corp.example")
				w.addVM("impostor", zoneB, "plain.corp.example")
				w.addVM("plain", zoneA, "")
				w.addVM("twin", zoneA, "")
				vm := w.addVM("twin", zoneB, "")
				w.join(test.node, providerID(test.providerID))
				w.start(nodes.Options{})
				vm.Name, vm.Zone = test.vm, test.zone
				w.expectOn(test.node, vm)
			})
		})
	}
}

func TestUnidentifiableNodeIsRefusedWithAnEventAndKept(t *testing.T) {
	run(t, func(w world) {
		w.addVM("twin", zoneA, "")
		w.addVM("twin", zoneB, "")
		w.addVM("one", zoneA, "host.corp.example")
		w.addVM("two", zoneA, "host.corp.example")
		w.join("twin")
		w.join("host.corp.example")
		w.join("garbled", providerID("gce://proj/garbled"))
		w.start(nodes.Options{})
		w.Pass(3 * testbed.Refresh)

		w.ExpectEvent("twin", "VMNotIdentified", zoneA+"/twin", zoneB+"/twin", "--provider-id")
		w.ExpectEvent("host.corp.example", "VMNotIdentified", "by hostname", "/one", "/two")
		w.ExpectEvent("garbled", "VMNotIdentified", "gce://PROJECT/ZONE/INSTANCE")
		w.ExpectNoWrites()

		vm := w.addVM("twin", zoneB, "")
		w.EditNode("twin", providerID("gce://proj/"+zoneB+"/twin"))
		w.Pass(testbed.Refresh)
		w.expectOn("twin", vm)
	})
}

func TestForeignAndOptedOutNodesCostNothingAndStay(t *testing.T) {
	run(t, func(w world) {
		w.join("aws", providerID("aws:///us-east-1a/i-0abc"))
		w.join("k3s", providerID("k3s://k3s"))
		w.join("opted-out", func(n *corev1.Node) { n.Labels = map[string]string{"components.gke.io/gke-unmanaged-node": "true"} })
		w.start(nodes.Options{})
		w.Pass(5 * time.Minute)
		w.expectReadsAtMost(0)
		w.ExpectNoWrites()
		expect(w, "Events", w.Events(""), nil)

		vm := w.addVM("ours", zoneA, "")
		w.join("ours")
		w.Pass(prompt)
		w.expectOn("ours", vm)
	})
}

func TestNameThatNoVMCanHaveStaysOutOfFilters(t *testing.T) {
	run(t, func(w world) {
		long := strings.Repeat("x", 250)
		vm := w.addVM("worker", zoneA, "")
		w.join(long)
		w.join("worker")
		w.start(nodes.Options{})
		w.expectOn("worker", vm)
		for _, call := range w.GCE.Calls() {
			if strings.Contains(call.Filter, "xxx") {
				w.T.Fatalf("%s was filtered by %s", call.Method, call.Filter)
			}
		}
	})
}

func TestReplacedVMIsNoticedWithinOneRefresh(t *testing.T) {
	run(t, func(w world) {
		vm := w.startWith(2, nodes.Options{})[0]
		w.EditNode(vm.Name, func(n *corev1.Node) { n.Spec.Unschedulable = true })
		before := w.Node(vm.Name)
		w.Must(w.GCE.ReplaceVM(vm.Zone, vm.Name))
		w.Pass(testbed.Refresh)

		w.expectOn(vm.Name, vm)
		w.ExpectEvent(vm.Name, "VMReplaced", "its id was "+before.Annotations["gce-reconciler.dev/instance-id"])
		expect(w, "UID", w.Node(vm.Name).UID, before.UID)
		expect(w, "cordon", w.Node(vm.Name).Spec.Unschedulable, true)
	})
}

func TestReplacedVMsNodeIsDeletedOnRequest(t *testing.T) {
	run(t, func(w world) {
		vm := w.startWith(2, nodes.Options{DeleteReplaced: true})[0]
		w.Must(w.GCE.ReplaceVM(vm.Zone, vm.Name))
		w.Pass(testbed.Refresh)
		w.ExpectEvent(vm.Name, "VMReplaced")
		w.ExpectEvent(vm.Name, "DeletingNode", "was replaced")
		w.expectNodes(1)

		w.join(vm.Name)
		w.Pass(2 * testbed.Refresh)
		w.expectOn(vm.Name, vm)
	})
}

func TestReregisteredNodeGetsTheNewVMNotTheCachedOne(t *testing.T) {
	for _, zone := range []string{zoneA, zoneB} {
		t.Run(zone, func(t *testing.T) {
			run(t, func(w world) {
				old := w.startWith(2, nodes.Options{})[0]
				w.deleteVMs(old)
				vm := w.addVM(old.Name, zone, "")
				w.DeleteNode(vm.Name)
				w.join(vm.Name)
				w.Pass(prompt)
				w.expectOn(vm.Name, vm)
				expect(w, "Events", w.Events(""), nil)
			})
		})
	}
}

func TestCachedPredecessorInAnotherZoneIsNoAmbiguity(t *testing.T) {
	run(t, func(w world) {
		w.CacheOptions.InstancePrefix = "pool-"
		old := w.startWith(2, nodes.Options{})[0]
		w.deleteVMs(old)
		w.DeleteNode(old.Name)
		vm := w.addVM(old.Name, zoneB, "")
		// A first Node in the new zone has it listed, new VM included.
		w.AddSettledNodes(w.addVM("pool-other", zoneB, ""))
		w.Pass(prompt)

		w.join(vm.Name)
		w.Pass(prompt)
		w.expectOn(vm.Name, vm)
		expect(w, "Events", w.Events(""), nil)
	})
}

func TestVMReplacedBeforeItsNodeJoinedCostsNoNode(t *testing.T) {
	run(t, func(w world) {
		w.CacheOptions.InstancePrefix = "pool-"
		vm := w.addVM("pool-spot", zoneA, "")
		w.startWith(1, nodes.Options{DeleteReplaced: true})
		w.Must(w.GCE.ReplaceVM(vm.Zone, vm.Name))
		w.join(vm.Name)
		w.Pass(2 * testbed.Refresh)
		w.expectOn(vm.Name, vm)
	})
}
