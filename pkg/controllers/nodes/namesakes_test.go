package nodes_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

// boot is the time from a VM's creation until its kubelet registers.
const boot = 25 * time.Second

func (w world) ipOf(vm emulator.VM) string {
	return w.GCE.Instances.Get(vm.Zone, vm.Name).NetworkInterfaces[0].NetworkIP
}

// guessedIP is what an older kubelet reports when it has no --node-ip.
func guessedIP(ip string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: ip}}
	}
}

func nodeIP(ip string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		guessedIP(ip)(node)
		node.Annotations = map[string]string{cloudproviderapi.AnnotationAlphaProvidedIPAddr: ip}
	}
}

// startWithCachedVM returns a VM in zone A that has no Node, and that the cache has listed along with every zone.
func (w world) startWithCachedVM() emulator.VM {
	w.CacheOptions.InstancePrefix = "pool-"
	vm := w.addVM("pool-spare", zoneA, "")
	w.AddSettledNodes(w.AddVMs("pool", 4)...)
	w.start(nodes.Options{})
	w.ResetCounts()
	return vm
}

func TestNodeIsNotBoundToACachedVMThatHasMoved(t *testing.T) {
	run(t, func(w world) {
		old := w.startWithCachedVM()
		w.deleteVMs(old)
		vm := w.addVM(old.Name, zoneB, "")
		w.Pass(boot)
		w.join(vm.Name)
		w.Pass(prompt)
		w.expectOn(vm.Name, vm)
		w.Pass(3 * testbed.Refresh)
		w.expectOn(vm.Name, vm)
		expect(w, "Events", w.Events(""), nil)
	})
}

func TestNamesakeThatBootedSinceTheLastListIsNotOverlooked(t *testing.T) {
	run(t, func(w world) {
		old := w.startWithCachedVM()
		w.addVM(old.Name, zoneB, "")
		w.Pass(boot)
		w.join(old.Name)
		w.Pass(3 * testbed.Refresh)
		w.ExpectEvent(old.Name, "VMNotIdentified", zoneA, zoneB)
		w.ExpectNoWrites()
	})
}

func TestKubeletsAddressChoosesAmongNamesakes(t *testing.T) {
	for name, report := range map[string]func(string) func(*corev1.Node){"guessed": guessedIP, "--node-ip": nodeIP} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				vm := w.addVM(w.startWithCachedVM().Name, zoneB, "")
				w.Pass(boot)
				w.join(vm.Name, report(w.ipOf(vm)))
				w.Pass(prompt)
				w.expectOn(vm.Name, vm)
				expect(w, "Events", w.Events(""), nil)
			})
		})
	}
}

func TestKubeletsAddressPrefersAHostnameToAName(t *testing.T) {
	run(t, func(w world) {
		w.addVM("web", zoneA, "")
		vm := w.addVM("vm-7f3", zoneB, "web.corp.example")
		w.join("web.corp.example", guessedIP(w.ipOf(vm)))
		w.start(nodes.Options{})
		w.expectOn("web.corp.example", vm)
	})
}

func TestGuessedAddressThatIsNoVMsDoesNotStopAJoin(t *testing.T) {
	run(t, func(w world) {
		vm := w.addVM("worker", zoneA, "")
		w.join(vm.Name, guessedIP("100.64.0.7"))
		w.start(nodes.Options{})
		w.expectOn(vm.Name, vm)
	})
}

func TestIDOfACachedPredecessorIsNotRecorded(t *testing.T) {
	for name, register := range map[string]func(world, emulator.VM){
		"joining":             func(w world, vm emulator.VM) { w.join(vm.Name, providerID("gce://proj/"+zoneA+"/"+vm.Name)) },
		"already initialised": func(w world, vm emulator.VM) { w.AddSettledNodes(vm) },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				vm := w.startWithCachedVM()
				w.Must(w.GCE.ReplaceVM(vm.Zone, vm.Name))
				w.Pass(boot)
				register(w, vm)
				w.Pass(prompt)
				w.expectOn(vm.Name, vm)
				w.Pass(testbed.Refresh)
				expect(w, "Events", w.Events(""), nil)
			})
		})
	}
}

func TestJoinThatWasHeldUpReadsEveryZoneAgain(t *testing.T) {
	run(t, func(w world) {
		w.addVM("worker", zoneA, "")
		w.join("worker", nodeIP("no address"))
		w.start(nodes.Options{})
		w.addVM("worker", zoneB, "")
		w.Pass(boot)
		w.EditNode("worker", func(n *corev1.Node) { n.Annotations = nil })
		w.Pass(prompt)
		w.ExpectEvent("worker", "VMNotIdentified", zoneA, zoneB)
		w.expectTaints("worker", uninitialized)
	})
}

func TestNodeJoinsSoonAfterGCEShowsItsVMsAddresses(t *testing.T) {
	run(t, func(w world) {
		vm := emulator.VM{Name: "worker", Zone: zoneA, Small: true}
		staging := vm.Instance()
		staging.Status = "STAGING"
		w.Must(w.GCE.Instances.Put(staging))
		w.join(vm.Name)
		w.start(nodes.Options{})
		w.expectTaints(vm.Name, uninitialized)

		w.addVM(vm.Name, zoneA, "")
		w.Pass(2 * prompt)
		w.expectOn(vm.Name, vm)
		expect(w, "Events", w.Events(""), nil)
	})
}
