package gcecache_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// searchFor keeps a search going for a while, and returns its last result.
func (w *world) searchFor(name string, d time.Duration) (result gcecache.Search[*gce.Instance]) {
	for range d / time.Second {
		result = read(w, name, func(v *gcecache.View) gcecache.Search[*gce.Instance] {
			return v.FindInstance("proj", name, time.Time{})
		})
		pass(time.Second)
	}
	return result
}

func TestFailingZoneCountsAsEmptyOnlyIfGCEMarksItDown(t *testing.T) {
	for status, want := range map[string]gcecache.Outage{"UP": gcecache.ZoneDown, "DOWN": gcecache.NoOutage} {
		t.Run(status, func(t *testing.T) {
			run(t, func(w *world) {
				w.zoneStatus = status
				w.Inject(emulator.Fault{Location: zoneC.Zone, Status: http.StatusServiceUnavailable})
				result := w.searchFor("node-none", 4*time.Minute)
				equal(w, "outage", result.Outage, want)
				equal(w, "complete", result.Complete(), want == gcecache.NoOutage)
			})
		})
	}
}

func TestZoneWithNodesIsNeverTakenForUnusable(t *testing.T) {
	run(t, func(w *world) {
		w.Inject(emulator.Fault{Location: zoneC.Zone, Status: http.StatusForbidden})
		w.follow(w.put(zoneC.Key("node-c")))
		equal(w, "outage", w.searchFor("node-none", 4*time.Minute).Outage, gcecache.ZoneDown)
	})
}

func TestGroupInAnUnusableZoneIsAbsent(t *testing.T) {
	run(t, func(w *world) {
		w.Inject(emulator.Fault{Location: zoneC.Zone, Status: http.StatusBadRequest})
		groupIn := func(zone gce.Scope) gcecache.State {
			ref := gce.Ref{Kind: gce.KindInstanceGroup, Key: zone.Key("group")}
			return read(w, zone.Zone, func(v *gcecache.View) gcecache.State { return v.Resource(ref, time.Time{}).State })
		}
		groupIn(zoneC)
		pass(refresh)
		equal(w, "while no other zone has answered", groupIn(zoneC), gcecache.Unknown)
		groupIn(zoneA)
		pass(batch)
		equal(w, "once one has", groupIn(zoneC), gcecache.Absent)
	})
}

func TestAbsenceSinceATimeNeedsAListOfZonesAsRecent(t *testing.T) {
	run(t, func(w *world) {
		w.search("node-none")
		pass(refresh)
		since := time.Now()
		find := func(v *gcecache.View) outcome { return outcomeOf(v.FindInstance("proj", "node-none", since)) }
		equal(w, "search", w.settled(func() outcome { return read(w, "node-none", find) }), outcome{})
		equal(w, "lists of zones", w.Counts().Of("zones.list", ""), 2)
	})
}

func TestSummariesThatDifferLeadToAFullList(t *testing.T) {
	for name, change := range map[string]func(*world, gce.Key){
		"new":      func(w *world, _ gce.Key) { w.put(zoneA.Key("node-new")) },
		"deleted":  func(w *world, vm gce.Key) { w.must(w.Instances.Delete(vm.Zone, vm.Name)) },
		"replaced": func(w *world, vm gce.Key) { w.must(w.ReplaceVM(vm.Zone, vm.Name)) },
		"stopped":  func(w *world, vm gce.Key) { w.must(w.SetStatus(vm.Zone, vm.Name, "TERMINATED")) },
		"nothing":  func(*world, gce.Key) {},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				vms := w.putMany(zoneA, "node-", gce.PageSize+5)
				w.follow(vms[0])
				change(w, vms[1])
				pass(20 * time.Second)
				// The first of these goes by itself, and the rest are a stream.
				since := time.Now().Add(-10 * time.Second)
				w.vmSince(vms[2], since)
				pass(0)
				w.ResetCounts()
				for _, vm := range vms[3:8] {
					w.vmSince(vm, since)
				}
				pass(2 * batch)
				equal(w, "state of a VM that nobody had asked for", w.vmSince(vms[9], since).State, gcecache.Present)
				if name == "nothing" {
					w.wantReads(2, 2)
				} else {
					w.wantReads(4, 4)
				}
			})
		})
	}
}
