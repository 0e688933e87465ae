package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

var (
	histories = flag.Uint64("histories", 200, "how many histories to run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
)

const (
	stepsPerHistory = 36
	maxFailures     = 10
	// patience outlasts the longest documented wait, a node group's 15 minutes, and the backoff after it.
	patience = 30 * time.Minute
)

func TestMain(m *testing.M) {
	// Histories are small and many: large watch buffers and frequent collections would be most of their cost.
	watch.DefaultChanSize = 1 << 10
	debug.SetGCPercent(800)
	os.Exit(m.Run())
}

func TestInvariantsHoldThroughRandomHistories(t *testing.T) {
	// Unlike t.Parallel, workers take the seeds in order and can stop early.
	var taken, failed atomic.Uint64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= *histories && failed.Load() < maxFailures; n = taken.Add(1) {
				if !runHistory(t, *firstSeed+n-1) {
					failed.Add(1)
				}
			}
		})
	}
	workers.Wait()
}

func runHistory(t *testing.T, seed uint64) (passed bool) {
	return t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
		s := drawSetup(seed)
		testbed.Run(t, s.emulatorConfig(), func(b *testbed.Bed) { newWorld(b, seed, s).live() })
	})
}

func (w *world) live() {
	defer w.explain()
	w.populate()
	w.elect()
	w.pass(w.stretch(w.upTo(15 * time.Second)))
	// Each step has a stream of its own, so that one that goes otherwise in a replay does not upset the rest.
	for step := range uint64(stepsPerHistory) {
		w.random = rand.New(rand.NewPCG(w.seed, 1+step))
		w.takeStep()
		w.pass(w.stretch(w.upTo(pick(w, 50*time.Millisecond, time.Second, 4*time.Second, 15*time.Second))))
	}
	w.endFaults()
	w.converge()
	w.expectSilence()

	w.random = rand.New(rand.NewPCG(w.seed, 1+stepsPerHistory))
	if w.oneIn(2) {
		pick(w, trials...)(w)
		w.converge()
	}
	w.deleteEverything()
	w.converge()
	w.expectSilence()
}

func (w *world) converge() {
	deadline := time.Now().Add(patience)
	for gap := 10 * time.Second; ; gap = min(gap+gap/2, time.Minute) {
		w.repairMismatched()
		w.changeRefusedServices()
		w.runKubelets()
		w.pass(gap)
		amiss := w.amiss()
		if len(amiss) == 0 && w.idle() {
			w.note("converged")
			w.locked(w.forgetUnmarked)
			return
		}
		if time.Now().After(deadline) {
			w.T.Fatalf("no convergence in %s:\n%s", patience, strings.Join(amiss, "\n"))
		}
	}
}

func (w *world) expectSilence() {
	w.ResetCounts()
	w.pass(testbed.Refresh)
	w.failOver(0)
	w.pass(time.Minute)
	if counts, writes := w.GCE.Counts(), w.KubeWrites(); counts.Writes > 0 || len(writes) > 0 {
		w.T.Fatalf("invariant 5: a converged cluster caused %d writes to GCE, and to Kubernetes %v", counts.Writes, writes)
	}
}

func (w *world) explain() {
	if !w.T.Failed() {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.T.Logf("the history of seed %d (%s), with the controllers' writes indented:\n%s", w.seed, w.setup, strings.Join(w.history, "\n"))
	w.T.Logf("replay (scheduling and jitter vary, so it repeats until it fails): go test ./internal/testing/simulation -seed=%d -histories=1 -count=100 -failfast", w.seed)
}
