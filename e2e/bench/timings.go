package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
)

// timings follows objects from their creation until they are served.
type timings struct {
	mu         sync.Mutex
	pending    map[string]time.Time
	took       map[string]time.Duration
	lastChange time.Time
}

func newTimings() *timings {
	return &timings{pending: map[string]time.Time{}, took: map[string]time.Duration{}}
}

// follow runs the informer until ctx ends.
func follow[T any](ctx context.Context, informer cache.SharedIndexInformer, served func(*T) (name string, done bool)) (*timings, error) {
	t := newTimings()
	_, err := informer.AddEventHandler(runner.OnChange(func(_, after *T) {
		if after != nil {
			t.saw(served(after))
		}
	}))
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return t, err
}

func (t *timings) begin(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pending[name] = time.Now()
}

func (t *timings) saw(name string, done bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastChange = time.Now()
	if began, pending := t.pending[name]; pending && done {
		t.took[name] = time.Since(began)
		delete(t.pending, name)
	}
}

func (t *timings) sinceLastChange() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.lastChange)
}

func (t *timings) allServed(context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.pending) > 0 {
		return fmt.Errorf("%d are served, %d are not", len(t.took), len(t.pending))
	}
	return nil
}

// drain returns the median and the 99th percentile so far, in seconds, and starts afresh.
func (t *timings) drain() (p50, p99 float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	took := slices.Sorted(maps.Values(t.took))
	clear(t.took)
	if len(took) == 0 {
		return 0, 0
	}
	return took[len(took)/2].Seconds(), took[len(took)*99/100].Seconds()
}
