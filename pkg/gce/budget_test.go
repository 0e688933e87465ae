package gce_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func readBudget(limit int) gce.Options {
	return gce.Options{Budgets: map[gce.Bucket]int{gce.BucketReads: limit}}
}

// startGets starts n gets, and returns the count of those that have succeeded.
func (w *world) startGets(n int, priority gce.Priority) *atomic.Int64 {
	var done atomic.Int64
	for range n {
		go func() {
			if errOf(w.client.GetInstance(gce.WithCaller(w.Context(), "test", priority), vm)) == nil {
				done.Add(1)
			}
		}()
	}
	pass(0)
	return &done
}

func TestBudgetIsSpentInABurstButNeverExceededInAnyMinute(t *testing.T) {
	run(t, readBudget(20), func(w *world) {
		equal(w, "first burst", w.startGets(5, gce.Urgent).Load(), 5)
		pass(50 * time.Second)
		rest := w.startGets(70, gce.Urgent)
		equal(w, "second burst", rest.Load(), 15)
		pass(3 * time.Minute)
		equal(w, "served", rest.Load(), 70)
		calls := w.Calls()
		for i := 20; i < len(calls); i++ {
			if span := calls[i].Time.Sub(calls[i-20].Time); span < time.Minute {
				w.Fatalf("21 calls within %v", span)
			}
		}
	})
}

func TestDefaultBudgetIs1200(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		ctx, cancel := context.WithTimeout(gce.WithCaller(w.Context(), "test", gce.Urgent), 59*time.Second)
		defer cancel()
		for range 1201 {
			_, _ = w.client.GetInstance(ctx, vm)
		}
		w.wantCalls("instances.get", 1200)
	})
}

func TestUrgentCallsHaveAReserveAndGoFirst(t *testing.T) {
	run(t, readBudget(20), func(w *world) {
		normal, urgent := w.startGets(40, gce.Normal), w.startGets(12, gce.Urgent)
		served := func() []int64 { return []int64{normal.Load(), urgent.Load()} }
		equal(w, "first minute", served(), []int64{18, 2})
		pass(time.Minute)
		equal(w, "second minute", served(), []int64{28, 12})
	})
}

func TestEveryPriorityGetsAShareOfAShortBudget(t *testing.T) {
	run(t, readBudget(60), func(w *world) {
		w.startGets(60, gce.Urgent)
		background, normal, urgent := w.startGets(200, gce.Background), w.startGets(200, gce.Normal), w.startGets(200, gce.Urgent)
		pass(time.Minute)
		equal(w, "served", []int64{background.Load(), normal.Load(), urgent.Load()}, []int64{10, 10, 40})
	})
}

func TestACallThatGivesUpWaitingSpendsNothing(t *testing.T) {
	run(t, readBudget(1), func(w *world) {
		w.must(w.getVM())
		ctx, cancel := context.WithTimeout(w.Context(), time.Second)
		defer cancel()
		if _, err := w.client.GetInstance(ctx, vm); !errors.Is(err, context.DeadlineExceeded) {
			w.Errorf("got %v, want the caller's deadline", err)
		}
		next := w.startGets(1, gce.Normal)
		pass(59 * time.Second)
		equal(w, "served", next.Load(), 1)
	})
}

func TestFilteredListsHaveABudgetOfTheirOwn(t *testing.T) {
	run(t, gce.Options{Budgets: map[gce.Bucket]int{gce.BucketFilteredLists: 1}}, func(w *world) {
		start, narrow := time.Now(), gce.Selector{Prefixes: []string{"v"}}
		w.must(errOf(w.client.ListInstances(w.Context(), zone, narrow)))
		w.must(errOf(w.client.ListInstances(w.Context(), zone, gce.Everything())))
		equal(w, "wait of an unfiltered list", time.Since(start), 0)
		w.must(errOf(w.client.ListInstances(w.Context(), zone, narrow)))
		equal(w, "wait of a second filtered list", time.Since(start), time.Minute)
	})
}

func TestThrottlingPausesTheWholeBucketAndNoOther(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.SetQuotas(emulator.Quotas{RegionReads: 1})
		w.must(w.getVM())
		first := w.startGets(1, gce.Normal)
		others := w.startGets(50, gce.Urgent)

		start := time.Now()
		w.must(errOf(w.client.ListInstances(w.Context(), abroad, gce.Everything())))
		w.must(w.client.SetFirewallTags(w.Context(), rule, []string{"new"}))
		w.must(errOf(w.client.List(w.Context(), gce.KindFirewall, project, gce.Everything())))
		equal(w, "wait in other buckets", time.Since(start), 0)
		equal(w, "throttled calls", w.Counts().Throttled, 1)

		pass(59 * time.Second)
		if probes := w.Counts().Throttled; probes > 8 {
			w.Errorf("%d calls were throttled, want a few probes", probes)
		}
		w.SetQuotas(emulator.Quotas{})
		pass(2 * time.Second)
		equal(w, "served just after the refill", first.Load()+others.Load(), 51)
	})
}

func TestAThrottledOperationPausesWritesAndIsWaitedOut(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.Inject(emulator.Fault{Method: "targetPools.addInstance", OperationError: "RATE_LIMIT_EXCEEDED", Status: 403, Count: 6})
		first := make(chan error, 1)
		go func() { first <- w.addToPool() }()
		pass(0)
		start := time.Now()
		w.must(w.getVM())
		equal(w, "wait of a read", time.Since(start), 0)
		w.must(w.client.AddGroupMembers(w.Context(), group, []gce.Key{vm}))
		if waited := time.Since(start); waited < time.Second {
			w.Errorf("another write waited only %v", waited)
		}
		w.must(<-first)
		w.wantCalls("targetPools.addInstance", 7)
	})
}

func TestQuotaThatIsExhaustedTwiceIsLearntAndKeptForUrgentCalls(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.SetQuotas(emulator.Quotas{RegionReads: 300})
		var routine []*atomic.Int64
		for range 3 {
			w.startGets(1, gce.Urgent)
			routine = append(routine, w.startGets(400, gce.Normal))
			pass(30 * time.Second)
			w.startGets(1, gce.Urgent)
			pass(30 * time.Second)
		}
		pass(15 * time.Second)
		for range 180 {
			equal(w, "urgent calls served at once", w.startGets(3, gce.Urgent).Load(), 3)
			pass(time.Second)
		}
		pass(10 * time.Minute)
		for _, served := range routine {
			equal(w, "routine calls", served.Load(), 400)
		}
	})
}

func TestFullSpeedReturnsWithinAMinuteOfThrottling(t *testing.T) {
	for name, test := range map[string]struct{ from, lasts, recovery time.Duration }{
		"a blip": {10 * time.Second, 3 * time.Second, 2 * time.Second},
		// The third pause begins just after the refill, and its jitter makes it up to 6 s long.
		"a blip over the refill": {58 * time.Second, 3 * time.Second, 6 * time.Second},
		"until the refill":       {20 * time.Second, 40 * time.Second, time.Minute},
		"for minutes":            {20 * time.Second, 160 * time.Second, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, gce.Options{}, func(w *world) {
				pass(test.from)
				w.Inject(emulator.Fault{Throttle: true})
				w.startGets(1, gce.Urgent)
				pass(test.lasts)
				w.ClearFaults()
				pass(test.recovery)
				w.startGets(1, gce.Urgent)
				equal(w, "routine calls served at once", w.startGets(500, gce.Normal).Load(), 500)
			})
		})
	}
}
