package nodes_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

const shutdown = cloudproviderapi.TaintNodeShutdown

func TestStoppedVMsNodeIsTaintedUntilItReturns(t *testing.T) {
	for name, test := range map[string]struct {
		status       string
		outOfService bool
		want         []string
	}{
		"stopped":                   {"TERMINATED", false, []string{shutdown}},
		"suspended":                 {"SUSPENDED", false, []string{shutdown}},
		"stopped, out of service":   {"TERMINATED", true, []string{shutdown, corev1.TaintNodeOutOfService}},
		"suspended keeps its disks": {"SUSPENDED", true, []string{shutdown}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				vm := w.startWith(1, nodes.Options{OutOfServiceTaint: test.outOfService})[0]
				w.Must(w.GCE.SetStatus(vm.Zone, vm.Name, test.status))
				w.turnNotReady(vm)
				w.Pass(3 * testbed.Refresh)
				w.expectTaints(vm.Name, test.want...)

				w.Must(w.GCE.SetStatus(vm.Zone, vm.Name, "RUNNING"))
				w.Pass(testbed.Refresh)
				w.expectTaints(vm.Name)
				w.expectQuietLog()
			})
		})
	}
}

func TestNodeTurningNotReadyGetsAPromptLook(t *testing.T) {
	run(t, func(w world) {
		vm := w.startWith(3, nodes.Options{})[0]
		w.Must(w.GCE.SetStatus(vm.Zone, vm.Name, "TERMINATED"))
		w.turnNotReady(vm)
		w.Pass(time.Second)
		w.expectTaints(vm.Name, shutdown)
		w.expectReadsAtMost(1)
	})
}

func TestIdleClusterCostsOnlyListPagesHoweverManyStayNotReady(t *testing.T) {
	run(t, func(w world) {
		const minutes, zones = 10, 3
		vms := w.AddSettledNodes(w.AddVMs("pool", 300, zoneA, zoneB, zoneC)...)
		w.start(nodes.Options{})
		w.turnNotReady(vms[:30]...)
		w.Pass(prompt)

		w.ResetCounts()
		for i := range minutes {
			w.EditNode(vms[i].Name, func(n *corev1.Node) { n.Labels["edited"] = "yes" })
			w.Pass(time.Minute)
		}
		w.expectReadsAtMost(minutes * zones)
		expect(w, "gets", w.GCE.Counts().Of("instances.get", ""), 0)
		expect(w, "calls in a zone without Nodes", w.GCE.Counts().Of("", "us-central1-f"), 0)
		w.ExpectNoWrites()
	})
}

func TestEachHalfCanBeSwitchedOff(t *testing.T) {
	run(t, func(w world) {
		gone := w.AddSettledNodes(w.addVM("gone", zoneA, ""))[0]
		w.deleteVMs(gone)
		w.turnNotReady(gone)
		stop := w.startOnly(nodes.Options{Initialize: true})
		w.Pass(testbed.Refresh)
		w.ExpectNoWrites()
		stop()

		w.join(w.addVM("new", zoneA, "").Name)
		w.startOnly(nodes.Options{Lifecycle: true})
		expect(w, "writes", w.KubeWrites(), []string{"delete nodes"})
		w.expectTaints("new", uninitialized)
	})
}
