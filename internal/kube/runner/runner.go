// Package runner is the workqueue loop that every controller runs on.
package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
)

// ErrWaiting ends a sync whose key will be queued again by what it waits for. It is not
// retried, and it neither lengthens nor resets the key's backoff.
var ErrWaiting = errors.New("waiting")

// Options configure a Runner.
type Options struct {
	// Name labels the queue's metrics and log lines.
	Name string
	// Workers is the most syncs at once.
	Workers int
	// FirstRetry is the delay after one failure. It doubles up to LongestRetry.
	FirstRetry, LongestRetry time.Duration
	Log                      *zap.Logger
	Metrics                  workqueue.MetricsProvider
}

// Runner calls a sync function for each queued key, one call per key at a time.
type Runner[K comparable] struct {
	queue      workqueue.TypedDelayingInterface[K]
	backoff    workqueue.TypedRateLimiter[K]
	sync       func(context.Context, K) error
	name       string
	metrics    workqueue.MetricsProvider
	background sync.WaitGroup
	workers    int
	log        *zap.Logger

	mu sync.Mutex
	// retryAt holds the keys that failed, and edited those that may skip the wait.
	retryAt map[K]time.Time
	edited  map[K]bool
}

// New returns a Runner whose queue lives until Run returns.
func New[K comparable](opts Options, sync func(context.Context, K) error) *Runner[K] {
	return &Runner[K]{
		queue:   workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[K]{Name: opts.Name, MetricsProvider: opts.Metrics}),
		backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[K](opts.FirstRetry, opts.LongestRetry),
		sync:    observed(opts, sync),
		name:    opts.Name,
		metrics: opts.Metrics,
		workers: opts.Workers,
		log:     opts.Log.With(zap.String("queue", opts.Name)),
		retryAt: map[K]time.Time{},
		edited:  map[K]bool{},
	}
}

// Add syncs a key at once, even one that is backing off: its object was edited.
func (r *Runner[K]) Add(key K) {
	r.mu.Lock()
	r.edited[key] = true
	r.mu.Unlock()
	r.queue.Add(key)
}

// Wake syncs a key as soon as its backoff allows. A failed write makes the cache
// look again and wake the key, which must not turn into a tight loop.
func (r *Runner[K]) Wake(key K) { r.queue.Add(key) }

// WakeAfter is Wake after a delay.
func (r *Runner[K]) WakeAfter(key K, delay time.Duration) {
	r.postponed(key, delay)
	r.queue.AddAfter(key, delay)
}

// RemindAfter is WakeAfter for a sync that will only update a status. The Observer is not told of it.
func (r *Runner[K]) RemindAfter(key K, delay time.Duration) { r.queue.AddAfter(key, delay) }

// Go runs work that a sync has started and does not wait for, and then syncs the key at once.
func (r *Runner[K]) Go(key K, work func()) {
	ended := BeginWork(r.metrics)
	r.background.Go(func() {
		defer ended()
		work()
		r.Add(key)
	})
}

// Run works until ctx ends, and returns once no sync is running, nor any work that one has started.
func (r *Runner[K]) Run(ctx context.Context) {
	reportStarted(ctx)
	var workers sync.WaitGroup
	// One worker waits for the first key, so that a queue with nothing to do does not hold hundreds of stacks.
	var startTheRest func()
	work := func() {
		for key, shutDown := r.queue.Get(); !shutDown; key, shutDown = r.queue.Get() {
			startTheRest()
			r.process(ctx, key)
		}
	}
	startTheRest = sync.OnceFunc(func() {
		for range r.workers - 1 {
			workers.Go(work)
		}
	})
	workers.Go(work)
	<-ctx.Done()
	r.queue.ShutDown()
	workers.Wait()
	r.background.Wait()
}

func (r *Runner[K]) process(ctx context.Context, key K) {
	defer r.queue.Done(key)
	if ctx.Err() != nil {
		return
	}
	if delay := r.remainingBackoff(key); delay > 0 {
		r.queue.AddAfter(key, delay)
		return
	}
	switch err := r.sync(ctx, key); {
	case err == nil:
		r.backoff.Forget(key)
	case !errors.Is(err, ErrWaiting) && ctx.Err() == nil:
		r.retry(key, err)
	}
}

func (r *Runner[K]) remainingBackoff(key K) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if delay := time.Until(r.retryAt[key]); delay > 0 && !r.edited[key] {
		return delay
	}
	delete(r.retryAt, key)
	delete(r.edited, key)
	return 0
}

func (r *Runner[K]) retry(key K, err error) {
	delay := wait.Jitter(r.backoff.When(key), 0.1)
	r.mu.Lock()
	r.retryAt[key] = time.Now().Add(delay)
	r.mu.Unlock()
	r.WakeAfter(key, delay)

	level := zap.WarnLevel
	if apierrors.IsConflict(err) {
		// Losing a race with another writer is routine.
		level = zap.DebugLevel
	}
	r.log.Log(level, "Sync failed; will retry", zap.String("key", fmt.Sprint(key)), zap.Duration("in", delay), zap.Error(err))
}

// RunAll runs the loops side by side, and returns when all have.
func RunAll(ctx context.Context, loops ...func(context.Context)) {
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	running.Wait()
}
