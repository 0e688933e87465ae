package gce_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// insertAddresses reserves n addresses at once, and returns the error of each. The first five have a context of their own.
func (w *world) insertAddresses(first context.Context, n int) []error {
	errs := make([]error, n)
	var all sync.WaitGroup
	for i := range n {
		ctx := w.Context()
		if i < 5 {
			ctx = first
		}
		all.Go(func() { _, errs[i] = w.client.Insert(ctx, &gce.Address{Key: region.Key(fmt.Sprint("ip-", i))}) })
		pass(time.Millisecond)
	}
	all.Wait()
	return errs
}

func TestManyOperationsAreFollowedByListsOrElseByWaits(t *testing.T) {
	const writes, list = 100, "regionOperations.list"
	for name, test := range map[string]struct {
		fault        emulator.Fault
		lists, waits int
	}{
		"lists":         {emulator.Fault{Method: "none"}, 5, 4},
		"no permission": {emulator.Fault{Method: list, Status: http.StatusForbidden}, 1, writes},
		"partial lists": {emulator.Fault{Method: list, Partial: true}, 1, writes},
		"lagging lists": {emulator.Fault{Method: list, EmptyPage: true}, 6, writes},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, gce.Options{}, func(w *world) {
				w.SetLatency(emulator.Latency{Operation: 1400 * time.Millisecond})
				w.Inject(test.fault)
				w.Inject(emulator.Fault{Method: "addresses.insert", Name: "ip-50", OperationError: "QUOTA_EXCEEDED"})
				errs := w.insertAddresses(w.Context(), writes)
				equal(w, "the failed insert has its own error", errors.Is(errs[50], gce.ErrQuota), true)
				errs[50] = nil
				w.must(errors.Join(errs...))
				equal(w, "addresses", len(w.Addresses.List("")), writes-1)
				w.wantCalls(list, test.lists)
				w.wantCalls("regionOperations.wait", test.waits)
			})
		})
	}
}

func TestListsOutlastTheCallerThatStartedThem(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.SetLatency(emulator.Latency{Operation: 3 * time.Second})
		ctx, cancel := context.WithTimeout(w.Context(), time.Second)
		defer cancel()
		errs := w.insertAddresses(ctx, 100)
		_, unknown := errors.AsType[*gce.UnknownOutcome](errs[4])
		equal(w, "the outcome of the abandoned write is unknown", unknown, true)
		w.must(errors.Join(errs[5:]...))
		w.wantCalls("regionOperations.wait", 4)
	})
}

func TestAFewSlowOperationsCostLittleMoreThanTheirWaits(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.SetLatency(emulator.Latency{Operation: 100 * time.Second})
		w.must(errors.Join(w.insertAddresses(w.Context(), 14)...))
		if calls := w.Counts().OperationWaits; calls > 14*3/2 {
			w.Errorf("%d calls about 14 operations", calls)
		}
	})
}

func TestThrottledListsDoNotHoldUpGlobalWrites(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.SetLatency(emulator.Latency{Operation: time.Second})
		w.Inject(emulator.Fault{Method: "globalOperations.list", Throttle: true})
		var ended atomic.Int64
		for i := range 20 {
			check := &gce.HealthCheck{Key: project.Key(fmt.Sprint("check-", i)), Port: 80, Path: "/", Probing: probing}
			go func() {
				if errOf(w.client.Insert(w.Context(), check)) == nil {
					ended.Add(1)
				}
			}()
		}
		pass(15 * time.Second)
		equal(w, "inserts that have ended", ended.Load(), 20)
	})
}
