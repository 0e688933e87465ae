package runner

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/util/workqueue"
)

// Item is a key of a named queue.
type Item struct{ Queue, Key string }

// Observer is what Options.Metrics may also implement. `reconciler plan` does,
// to tell when the controllers have done all that they can.
type Observer interface {
	SyncBegan(Item)
	SyncEnded(Item, error)
	// Postponed hears of WakeAfter and of retries. Calling syncNow brings that sync forward.
	Postponed(item Item, delay time.Duration, syncNow func())
	// WorkBegan hears of work outside a sync, which may yet add keys to a queue.
	WorkBegan() (ended func())
}

// Blocked is ErrWaiting with a reason, for an Observer to report.
type Blocked struct{ Reason error }

func (b Blocked) Error() string { return fmt.Sprint(b.Reason) }

// Unwrap hides the reason, since a wait must not pass for a failure.
func (Blocked) Unwrap() error { return ErrWaiting }

// BeginWork tells an Observer, if metrics is one, of work outside a sync.
func BeginWork(metrics workqueue.MetricsProvider) (ended func()) {
	if observer, ok := metrics.(Observer); ok {
		return observer.WorkBegan()
	}
	return func() {}
}

type startedKey struct{}

// WithStarted returns a context with which each Runner's Run calls started.
// A controller runs its queues last, so by then it has finished starting up.
func WithStarted(ctx context.Context, started func()) context.Context {
	return context.WithValue(ctx, startedKey{}, started)
}

func reportStarted(ctx context.Context) {
	if started, ok := ctx.Value(startedKey{}).(func()); ok {
		started()
	}
}

func observed[K comparable](opts Options, sync func(context.Context, K) error) func(context.Context, K) error {
	observer, ok := opts.Metrics.(Observer)
	if !ok {
		return sync
	}
	return func(ctx context.Context, key K) error {
		item := Item{opts.Name, fmt.Sprint(key)}
		observer.SyncBegan(item)
		err := sync(ctx, key)
		observer.SyncEnded(item, err)
		return err
	}
}

func (r *Runner[K]) postponed(key K, delay time.Duration) {
	if observer, ok := r.metrics.(Observer); ok {
		observer.Postponed(Item{r.name, fmt.Sprint(key)}, delay, func() { r.Add(key) })
	}
}
