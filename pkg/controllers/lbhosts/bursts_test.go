package lbhosts_test

import (
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
)

func TestALoneHostIsWrittenAtOnceAndAStreamIsGathered(t *testing.T) {
	run(t, func(w world) {
		lb := w.addExternal("web")
		vms := w.AddVMs("pool", 62, zoneA)
		w.AddSettledNodes(vms[0])
		w.start(lbhosts.Options{})
		w.ResetCounts()
		w.AddSettledNodes(vms[1])
		w.Pass(100 * time.Millisecond)
		if writes := w.GCE.Counts().Of("targetPools.addInstance", ""); writes != 1 {
			t.Errorf("%d writes once the VM had been read, want 1", writes)
		}

		w.ResetCounts()
		for _, vm := range vms[2:] {
			w.AddSettledNodes(vm)
			w.Pass(time.Second)
		}
		w.Pass(settle)
		w.expectPool(lb, vms...)
		w.expectAtMost(60/5+2, "targetPools.addInstance")
	})
}

func TestHostsThatGoDuringAnAdditionStayUntilTheirSuccessorsAreIn(t *testing.T) {
	run(t, func(w world) {
		lb := w.addExternal("web")
		old := w.AddSettledNodes(w.AddVMs("pool", 20, zoneA)...)
		w.start(lbhosts.Options{})
		w.GCE.SetLatency(emulator.Latency{Operation: 10 * time.Second})
		fresh := w.AddVMs("pool-new", 20, zoneA)
		w.AddSettledNodes(fresh[0])
		w.Pass(time.Second)
		w.AddSettledNodes(fresh[1:]...)
		w.retire(old...)
		for range 40 {
			w.Pass(time.Second)
			if members, _ := w.GCE.PoolMembers(string(lb)); len(members) < 20 {
				t.Fatalf("the pool fell to %d members", len(members))
			}
		}
		w.expectPool(lb, fresh...)
	})
}
