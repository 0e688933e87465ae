package nodes_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

// inTurn calls act for each VM, spread evenly over the span and in an order that owes nothing to the names.
func (w world) inTurn(vms []emulator.VM, span time.Duration, act func(emulator.VM)) {
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(vms)) {
		act(vms[i])
		w.Pass(span / time.Duration(len(vms)))
	}
}

func (w world) expectJoined(vms []emulator.VM, mostReads int) {
	w.T.Helper()
	w.Pass(2500 * time.Millisecond)
	for _, vm := range vms {
		w.expectTaints(vm.Name)
	}
	counts := w.GCE.Counts()
	w.T.Logf("%d reads, %d bytes", counts.Reads, counts.Bytes)
	w.expectReadsAtMost(mostReads)
	expect(w, "404s", counts.NotFound, 0)
}

func TestFreshReadsForAMassJoinAreFewAndSmall(t *testing.T) {
	for _, test := range []struct {
		nodes, reads int
		span         time.Duration
	}{
		{nodes: 1000, reads: 20, span: 15 * time.Second},
		{nodes: 5000, reads: 60, span: 57 * time.Second},
	} {
		t.Run(fmt.Sprint(test.nodes), func(t *testing.T) {
			run(t, func(w world) {
				w.CacheOptions.InstancePrefix = "pool-"
				w.start(nodes.Options{})
				vms := w.AddVMs("pool", test.nodes)
				w.inTurn(vms, test.span, func(vm emulator.VM) { w.join(vm.Name) })
				w.expectJoined(vms, test.reads)
				if bytes := w.GCE.Counts().Bytes; bytes > 5e6 {
					t.Errorf("read %d bytes, want at most 5 MB", bytes)
				}
			})
		})
	}
}

func TestStreamOfNodesAsNewAsTheirVMsSharesItsReads(t *testing.T) {
	run(t, func(w world) {
		w.startWithCachedVM()
		vms := make([]emulator.VM, 300)
		for i := range vms {
			vms[i] = emulator.VM{Name: fmt.Sprint("pool-new-", i), Zone: w.GCE.Config().Zones[i%4]}
		}
		w.inTurn(vms, 30*time.Second, func(vm emulator.VM) {
			w.Must(w.GCE.AddVMs(vm))
			w.join(vm.Name)
		})
		w.expectJoined(vms, 120)
	})
}

func TestStreamOfNodesWhoseVMsAreListedSharesItsReads(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddVMs("pool-booted", 300)
		w.startWithCachedVM()
		w.Pass(boot)
		w.inTurn(vms, 30*time.Second, func(vm emulator.VM) { w.join(vm.Name) })
		w.expectJoined(vms, 30)
	})
}
