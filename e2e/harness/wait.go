package harness

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// waitLimit is long enough for a busy machine; only a failure waits it out.
// [Cluster.NewEnv] sets it for each scenario, since realistic timing needs far longer.
var waitLimit = usualWaitLimit

const usualWaitLimit, realisticWaitLimit = 2 * time.Minute, 15 * time.Minute

// parallelism keeps the API server busy without queueing on it.
const parallelism = 32

// A Check says how the present state falls short, or returns nil.
type Check func(context.Context) error

// Eventually waits for each check to pass in turn. If one never does, it
// returns that check's last complaint.
func Eventually(ctx context.Context, checks ...Check) error {
	for _, check := range checks {
		if err := poll(ctx, check); err != nil {
			return err
		}
	}
	return nil
}

func poll(ctx context.Context, check Check) error {
	start := time.Now()
	for {
		began := time.Now()
		err := check(ctx)
		if err == nil {
			return nil
		}
		if time.Since(start) > waitLimit {
			return fmt.Errorf("still after %v: %w", waitLimit, err)
		}
		// A costly check is made less often, leaving the CPU to what it watches.
		if stopped := Sleep(ctx, 50*time.Millisecond+min(5*time.Since(began), time.Second)); stopped != nil {
			return fmt.Errorf("%w, while %w", stopped, err)
		}
	}
}

// Sleep ends early, with an error, if ctx does.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Each calls do for every item, many at a time.
func Each[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

// Paced calls do for every item at a steady rate, however long each call takes.
func Paced[T any](ctx context.Context, items []T, perSecond int, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for i, item := range items {
		group.Go(func() error {
			if err := Sleep(ctx, time.Duration(i)*time.Second/time.Duration(perSecond)); err != nil {
				return err
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}
