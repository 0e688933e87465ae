package nodes_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

func TestAVMThatGoesOffGetsOneEventAndIsCountedOnce(t *testing.T) {
	stop := func(w world, vm emulator.VM) { w.Must(w.GCE.SetStatus(vm.Zone, vm.Name, "TERMINATED")) }
	remove := func(w world, vm emulator.VM) { w.deleteVMs(vm) }
	for name, test := range map[string]struct {
		spot, cordoned bool
		happen         func(world, emulator.VM)
		want           string
	}{
		"stopped":                {false, false, stop, "VMStopped"},
		"Spot, stopped":          {true, false, stop, "VMPreempted"},
		"Spot, drained, stopped": {true, true, stop, "VMStopped"},
		"Spot, deleted":          {true, false, remove, "VMPreempted"},
		"Spot, scaled down":      {true, true, remove, ""},
		"deleted":                {false, false, remove, ""},
		"Spot, made again":       {true, false, func(w world, vm emulator.VM) { w.Must(w.GCE.ReplaceVM(vm.Zone, vm.Name)) }, "VMPreempted"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				vm := emulator.VM{Name: "pool-a", Zone: "us-central1-a", Spot: test.spot}
				w.Must(w.GCE.AddVMs(vm))
				w.AddSettledNodes(vm)
				w.EditNode(vm.Name, func(node *corev1.Node) { node.Spec.Unschedulable = test.cordoned })
				w.start(nodes.Options{})
				test.happen(w, vm)
				w.Pass(5 * testbed.Refresh)
				for _, reason := range []string{"VMStopped", "VMPreempted"} {
					want := map[string]int{test.want: 1}[reason]
					expect(w, reason+" Events", len(w.Events(reason)), want)
					expect(w, reason+" counted", w.Metric("gce_reconciler_vm_stops_total", "reason="+reason), float64(want))
				}
			})
		})
	}
}
