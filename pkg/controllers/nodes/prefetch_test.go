package nodes_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

// startAmong starts on old VMs of the cluster's prefix, so many in each of three zones.
func (w world) startAmong(perZone int) {
	for i := range 3 * perZone {
		w.Must(w.GCE.AddVMs(emulator.VM{Name: fmt.Sprint("pool-old-", i), Zone: []string{zoneA, zoneB, zoneC}[i%3], Small: true}))
	}
	for _, zone := range []string{zoneA, zoneB, zoneC} {
		w.AddSettledNodes(w.addVM("pool-"+zone, zone, ""))
	}
	w.Pass(time.Hour)
	w.CacheOptions.InstancePrefix = "pool-"
	w.start(nodes.Options{})
}

// stream boots two VMs a second for a minute, and registers each one's Node 30 s later.
// It returns how many Nodes had to wait for GCE. meanwhile is called with each half second's number.
func (w world) stream(meanwhile func(tick int)) (waited int) {
	const count, boot = 120, 60
	var vms []emulator.VM
	for tick := range count + boot {
		if tick < count {
			vms = append(vms, w.addVM(fmt.Sprint("pool-new-", tick), []string{zoneA, zoneB, zoneC}[tick%3], ""))
		}
		meanwhile(tick)
		if tick >= boot {
			w.join(vms[tick-boot].Name)
			w.Pass(0)
			if nodevm.Uninitialized(w.Node(vms[tick-boot].Name)) {
				waited++
			}
		}
		w.Pass(500 * time.Millisecond)
	}
	return waited
}

func TestAStreamOfNodesFindsItsVMsInTheCacheAtTheSameCostInAnyCluster(t *testing.T) {
	for _, perZone := range []int{0, 1600} {
		t.Run(fmt.Sprint(perZone, " in each zone"), func(t *testing.T) {
			run(t, func(w world) {
				w.CacheOptions.Refresh = 5 * time.Minute
				w.startAmong(perZone)
				w.ResetCounts()
				expect(w, "Nodes that waited for GCE", w.stream(func(int) {}), 2)
				w.Pass(time.Minute)
				w.expectReadsAtMost(50)
				w.expectOn("pool-new-119", emulator.VM{Name: "pool-new-119", Zone: zoneC})
				w.expectQuietLog()
			})
		})
	}
}

func TestALoneNodeStartsNoPrefetch(t *testing.T) {
	run(t, func(w world) {
		w.startAmong(0)
		vm := w.addVM("pool-new", zoneA, "")
		w.Pass(30 * time.Second)
		w.join(vm.Name)
		w.Pass(20 * time.Second)
		w.expectOn(vm.Name, vm)
		expect(w, "calls", w.Metric("gce_reconciler_gce_calls_total", "caller=cache-prefetch"), 0)
	})
}

// The Node of pool-new-60, whose VM is in zone A, registers at tick 120.
func TestPrefetchBindsNoNodeToAnEarlierVM(t *testing.T) {
	const name = "pool-new-60"
	for what, test := range map[string]struct {
		happen func(world)
		zone   string
	}{
		"replaced":   {func(w world) { w.Must(w.GCE.ReplaceVM(zoneA, name)) }, zoneA},
		"moved":      {func(w world) { w.deleteVMs(emulator.VM{Name: name, Zone: zoneA}); w.addVM(name, zoneB, "") }, zoneB},
		"a namesake": {func(w world) { w.addVM(name, zoneB, "") }, ""},
	} {
		for _, keep := range []bool{false, true} {
			t.Run(fmt.Sprint(what, ", timestamps kept ", keep), func(t *testing.T) {
				run(t, func(w world) {
					w.GCE.SetAnswers(emulator.Answers{RecreatedVMsKeepTimestamps: keep})
					w.startAmong(510)
					w.stream(func(tick int) {
						if tick == 98 {
							test.happen(w)
						}
						if tick == 124 && test.zone != "" {
							w.expectOn(name, emulator.VM{Name: name, Zone: test.zone})
						}
					})
					if test.zone == "" {
						w.ExpectEvent(name, "VMNotIdentified", "more than one VM")
						w.expectTaints(name, uninitialized)
					}
				})
			})
		}
	}
}

func TestPrefetchDoesNotOverlookANamesakeThatComesBackWithItsOldTimestamp(t *testing.T) {
	run(t, func(w world) {
		const name = "pool-new-60"
		namesake := w.addVM(name, zoneB, "")
		recreated := w.GCE.Instances.Get(zoneB, name)
		recreated.Id = 0
		w.startAmong(510)
		w.deleteVMs(namesake)
		w.Pass(testbed.Refresh - 10*time.Second)
		w.stream(func(tick int) {
			if tick == 98 {
				w.Must(w.GCE.Instances.Put(recreated))
			}
		})
		w.expectTaints(name, uninitialized)
	})
}
