package nodes_test

import (
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

// noticed is the target for acting on an audit entry.
const noticed = 3 * time.Second

// startOnEvents returns the Spot VM of a Ready Node, once the refresh has slowed.
func (w world) startOnEvents(opts nodes.Options) (vm emulator.VM, stop func()) {
	vm = emulator.VM{Name: "pool-a", Zone: zoneA, Spot: true}
	w.Must(w.GCE.AddVMs(vm))
	w.AddSettledNodes(vm)
	w.GCE.SetLogSink(emulator.LogSink{On: true})
	w.CacheOptions.EventsSubscription = w.GCE.Config().Subscription()
	stop = w.start(opts)
	w.Pass(2 * testbed.Refresh)
	w.ResetCounts()
	return vm, stop
}

func TestAStopIsActedOnWhileTheNodeIsStillReady(t *testing.T) {
	stop := func(w world, vm emulator.VM) { w.Must(w.GCE.SetStatus(vm.Zone, vm.Name, "TERMINATED")) }
	for name, test := range map[string]struct {
		happen       func(world, emulator.VM)
		outOfService bool
		want         []string
	}{
		"stopped":                 {stop, false, []string{shutdown}},
		"stopped, out of service": {stop, true, []string{shutdown, corev1.TaintNodeOutOfService}},
		"deleted":                 {func(w world, vm emulator.VM) { w.deleteVMs(vm) }, false, []string{shutdown}},
		"still shutting down":     {func(w world, vm emulator.VM) { w.Must(w.GCE.SetStatus(vm.Zone, vm.Name, "STOPPING")) }, true, nil},
		"a false entry":           {func(w world, vm emulator.VM) { w.GCE.LogSystemEvent(vm.Zone, vm.Name, "preempted") }, true, nil},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				vm, _ := w.startOnEvents(nodes.Options{OutOfServiceTaint: test.outOfService})
				test.happen(w, vm)
				w.Pass(noticed)
				w.expectTaints(vm.Name, test.want...)
				w.ResetCounts()
				w.Pass(time.Minute)
				w.ExpectNoWrites()
			})
		})
	}
}

func TestAnEarlyTaintGoesOnceTheNodeProvesToWork(t *testing.T) {
	for name, proof := range map[string]func(world, emulator.VM){
		"the VM is back, and no entry says so": func(w world, vm emulator.VM) {
			w.GCE.SetLogSink(emulator.LogSink{})
			w.Must(w.GCE.SetStatus(vm.Zone, vm.Name, "RUNNING"))
			w.Pass(12 * time.Second)
		},
		"the Node stays Ready": func(w world, _ emulator.VM) { w.Pass(100 * time.Second) },
		"the Node turns Ready again": func(w world, vm emulator.VM) {
			w.turnNotReady(vm)
			w.Pass(prompt)
			w.EditNode(vm.Name, readiness(corev1.ConditionTrue))
			w.Pass(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				vm, stop := w.startOnEvents(nodes.Options{OutOfServiceTaint: true})
				w.Must(w.GCE.SetStatus(vm.Zone, vm.Name, "TERMINATED"))
				w.Pass(20 * time.Second)
				w.expectTaints(vm.Name, shutdown, corev1.TaintNodeOutOfService)
				proof(w, vm)
				w.expectTaints(vm.Name)

				w.ResetCounts()
				stop()
				w.start(nodes.Options{OutOfServiceTaint: true})
				w.Pass(5 * time.Minute)
				w.ExpectNoWrites()
			})
		})
	}
}

func TestAnEarlyTaintOutlastsFailingReadsAndItsLeader(t *testing.T) {
	for name, happen := range map[string]func(world, emulator.VM){
		"stopped": func(w world, vm emulator.VM) { w.Must(w.GCE.SetStatus(vm.Zone, vm.Name, "TERMINATED")) },
		"deleted": func(w world, vm emulator.VM) { w.deleteVMs(vm) },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				vm, stop := w.startOnEvents(nodes.Options{})
				happen(w, vm)
				w.Pass(noticed)
				w.ResetCounts()
				w.GCE.Inject(emulator.Fault{Status: http.StatusServiceUnavailable})
				w.Pass(25 * time.Second)
				w.GCE.ClearFaults()
				stop()
				w.start(nodes.Options{})
				w.expectTaints(vm.Name, shutdown)
				w.ExpectNoWrites()
			})
		})
	}
}

func TestOnlyASpotVMsNodeIsPutOutOfServiceWhileReady(t *testing.T) {
	run(t, func(w world) {
		vm := w.startWith(1, nodes.Options{OutOfServiceTaint: true})[0]
		w.Must(w.GCE.SetStatus(vm.Zone, vm.Name, "TERMINATED"))
		w.Pass(testbed.Refresh)
		w.expectTaints(vm.Name, shutdown)
	})
}

func TestAReplacedOrDeletedVMIsNoticedThroughItsEntry(t *testing.T) {
	run(t, func(w world) {
		vm, _ := w.startOnEvents(nodes.Options{})
		w.Must(w.GCE.ReplaceVM(vm.Zone, vm.Name))
		w.Pass(noticed)
		w.expectOn(vm.Name, vm)

		w.turnNotReady(vm)
		w.Pass(time.Minute)
		w.deleteVMs(vm)
		w.Pass(noticed)
		w.expectNodes(0)
	})
}
