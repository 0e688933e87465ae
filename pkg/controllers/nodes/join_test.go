package nodes_test

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clienttesting "k8s.io/client-go/testing"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

const uninitialized = cloudproviderapi.TaintExternalCloudProvider

func TestJoiningTakesTwoWritesAndNoEvent(t *testing.T) {
	run(t, func(w world) {
		w.start(nodes.Options{})
		vm := w.addVM("worker", zoneB, "")
		w.join("worker", func(n *corev1.Node) {
			n.Annotations = map[string]string{"example.com/note": "kept"}
			n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "gpu", Effect: corev1.TaintEffectNoSchedule})
		})
		w.Pass(2 * testbed.Refresh)

		w.expectOn("worker", vm)
		w.expectTaints("worker", "gpu")
		expect(w, "labels", w.Node("worker").Labels, map[string]string{
			corev1.LabelTopologyZone: zoneB, corev1.LabelFailureDomainBetaZone: zoneB,
			corev1.LabelTopologyRegion: "us-central1", corev1.LabelFailureDomainBetaRegion: "us-central1",
			corev1.LabelInstanceTypeStable: "e2-standard-4", corev1.LabelInstanceType: "e2-standard-4",
		})
		expect(w, "another's annotation", w.Node("worker").Annotations["example.com/note"], "kept")
		expect(w, "writes", w.KubeWrites(), []string{"patch nodes/status", "patch nodes"})
		expect(w, "Events", w.Events(""), nil)
		expect(w, "404s", w.GCE.Counts().NotFound, 0)
		w.expectQuietLog()
	})
}

func TestJoiningSetsNoNetworkUnavailableCondition(t *testing.T) {
	run(t, func(w world) {
		w.join(w.addVM("worker", zoneA, "").Name)
		w.start(nodes.Options{})
		w.expectTaints("worker")
		expect(w, "conditions", w.Node("worker").Status.Conditions, []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}})
	})
}

func TestTaintStaysUntilAddressesAreWritten(t *testing.T) {
	run(t, func(w world) {
		vm := w.addVM("worker", zoneA, "")
		w.join("worker")
		w.InterceptWrites(func(action clienttesting.Action) error {
			if action.GetSubresource() == "status" {
				return errors.New("etcd is down")
			}
			return nil
		})
		w.start(nodes.Options{})
		w.expectTaints("worker", uninitialized)

		w.InterceptWrites(nil)
		w.Pass(2 * prompt)
		w.expectOn("worker", vm)
	})
}

func TestWrongNodeIPKeepsTheTaintAndIsReportedOnce(t *testing.T) {
	run(t, func(w world) {
		w.addVM("worker", zoneA, "")
		w.join("worker", func(n *corev1.Node) {
			n.Annotations = map[string]string{cloudproviderapi.AnnotationAlphaProvidedIPAddr: "192.0.2.1"}
		})
		w.start(nodes.Options{})
		w.Pass(2 * testbed.Refresh)
		w.ExpectEvent("worker", "NodeAddressesRefused", "--node-ip", "192.0.2.1")
		w.ExpectNoWrites()
	})
}

func TestMassJoinSharesItsLookUps(t *testing.T) {
	run(t, func(w world) {
		w.start(nodes.Options{})
		var joined []emulator.VM
		for _, pool := range "abcdefghijklmnopqrst" {
			for _, vm := range w.AddVMs("pool-"+string(pool), 30, zoneA, zoneB, zoneC) {
				w.join(vm.Name)
				joined = append(joined, vm)
			}
			w.Pass(500 * time.Millisecond)
		}
		w.Pass(3 * time.Second)

		for _, vm := range joined {
			w.expectOn(vm.Name, vm)
		}
		w.expectReadsAtMost(len(joined) / 6)
		expect(w, "404s", w.GCE.Counts().NotFound, 0)
		expect(w, "writes", len(w.KubeWrites()), 2*len(joined))
	})
}

func TestVMNewerThanTheLastListIsFoundAtOnce(t *testing.T) {
	run(t, func(w world) {
		w.CacheOptions.InstancePrefix = "pool-"
		w.startWith(3, nodes.Options{})
		for _, name := range []string{"pool-new", "stray"} {
			vm := w.addVM(name, zoneA, "")
			w.join(name)
			w.Pass(2 * time.Second)
			w.expectOn(name, vm)
		}
	})
}

func TestMissingVMIsAwaitedWithBackoffAndNoErrorLog(t *testing.T) {
	run(t, func(w world) {
		w.join("late", readiness(corev1.ConditionTrue))
		w.start(nodes.Options{})
		expect(w, "early Events", w.Events(""), nil)
		w.Pass(5 * time.Minute)
		w.ExpectEvent("late", "VMNotFound", "gce.conf")
		w.expectReadsAtMost(100)

		vm := w.addVM("late", zoneC, "")
		w.Pass(3 * testbed.Refresh)
		w.expectOn("late", vm)
		w.expectQuietLog()
	})
}

func TestAddressesFollowTheVM(t *testing.T) {
	run(t, func(w world) {
		vm := w.startWith(1, nodes.Options{})[0]
		instance := w.GCE.Instances.Get(vm.Zone, vm.Name)
		instance.NetworkInterfaces[0].AccessConfigs[0].NatIP = "203.0.113.9"
		w.Must(w.GCE.Instances.Put(instance))
		w.Pass(testbed.Refresh)
		expect(w, "external address", w.Node(vm.Name).Status.Addresses[1].Address, "203.0.113.9")
		expect(w, "writes", w.KubeWrites(), []string{"patch nodes/status"})
	})
}

func TestRestartMakesNoWrite(t *testing.T) {
	run(t, func(w world) {
		opts := nodes.Options{InternalDNS: true, OutOfServiceTaint: true, DeleteReplaced: true}
		vms := w.AddVMs("pool", 30, zoneA, zoneB)
		for _, vm := range vms {
			w.join(vm.Name)
		}
		w.Must(w.GCE.SetStatus(vms[0].Zone, vms[0].Name, "TERMINATED"))
		w.start(opts)()
		w.expectOn(vms[0].Name, vms[0])

		w.ResetCounts()
		w.start(opts)
		w.expectReadsAtMost(4)
		w.Pass(testbed.Refresh)
		w.ExpectNoWrites()
		expect(w, "Events", w.Events(""), nil)
	})
}
