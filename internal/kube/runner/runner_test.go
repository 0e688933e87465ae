package runner_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
)

func newRunner(sync func(context.Context, string) error) *runner.Runner[string] {
	return runner.New(runner.Options{Workers: 1, FirstRetry: time.Second, LongestRetry: time.Minute, Log: zap.NewNop()}, sync)
}

func TestWhenAKeyIsSyncedAgain(t *testing.T) {
	failure := errors.New("failed")
	for name, test := range map[string]struct {
		result error
		nudge  func(*runner.Runner[string], string)
		within time.Duration
		syncs  int32
	}{
		"success is final":          {nil, nil, time.Hour, 1},
		"waiting is not retried":    {runner.ErrWaiting, nil, time.Hour, 1},
		"waiting ends with a wake":  {runner.ErrWaiting, (*runner.Runner[string]).Wake, 0, 2},
		"failures double the delay": {failure, nil, 10 * time.Second, 4},
		"a wake respects backoff":   {failure, (*runner.Runner[string]).Wake, time.Second / 2, 1},
		"an edit skips backoff":     {failure, (*runner.Runner[string]).Add, 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var syncs atomic.Int32
				r := newRunner(func(context.Context, string) error { syncs.Add(1); return test.result })
				go r.Run(t.Context())
				r.Add("key")
				if synctest.Wait(); test.nudge != nil {
					test.nudge(r, "key")
				}
				time.Sleep(test.within)
				if synctest.Wait(); syncs.Load() != test.syncs {
					t.Errorf("%d syncs, want %d", syncs.Load(), test.syncs)
				}
			})
		})
	}
}

func TestRunFinishesTheSyncInHandAndStartsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		var finished atomic.Int32
		r := newRunner(func(context.Context, string) error {
			cancel()
			time.Sleep(time.Second)
			finished.Add(1)
			return nil
		})
		r.Add("first")
		r.Add("second")
		if r.Run(ctx); finished.Load() != 1 {
			t.Errorf("%d syncs had finished, want 1", finished.Load())
		}
	})
}

func TestMissedDeletionIsSeenAsADeletion(t *testing.T) {
	object, seen := new("gone"), false
	handler := runner.OnChange(func(before, after *string) { seen = before == object && after == nil })
	if handler.OnDelete(cache.DeletedFinalStateUnknown{Obj: object}); !seen {
		t.Error("the handler was not given the deleted object")
	}
}

func TestSyncsRunAtOnceUpToTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 5
		var running atomic.Int32
		r := runner.New(runner.Options{Workers: limit, Log: zap.NewNop()}, func(ctx context.Context, _ int) error {
			running.Add(1)
			<-ctx.Done()
			return nil
		})
		go r.Run(t.Context())
		for key := range 2 * limit {
			r.Add(key)
			synctest.Wait()
			if got, want := int(running.Load()), min(key+1, limit); got != want {
				t.Errorf("%d syncs run on %d keys, want %d", got, key+1, want)
			}
		}
	})
}
