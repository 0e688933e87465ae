package runner

import (
	"context"
	"fmt"
	"time"
)

// Item is a key of a named queue.
type Item struct{ Queue, Key string }

// Observer is what Options.Metrics may also be, to hear of each item's fate.
type Observer interface {
	SyncBegan(Item)
	SyncEnded(Item, error)
	// Postponed hears of WakeAfter, but not of retries.
	Postponed(Item, time.Duration)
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

func postponements[K comparable](opts Options) func(K, time.Duration) {
	return func(key K, delay time.Duration) {
		if observer, ok := opts.Metrics.(Observer); ok {
			observer.Postponed(Item{opts.Name, fmt.Sprint(key)}, delay)
		}
	}
}

// backgroundWork shows an Observer the work of Runner.Go as the sync of an item of its own.
func backgroundWork[K comparable](opts Options) func(K) (ended func()) {
	return func(key K) func() {
		observer, ok := opts.Metrics.(Observer)
		if !ok {
			return func() {}
		}
		item := Item{opts.Name, fmt.Sprint("the writes of ", key)}
		observer.SyncBegan(item)
		return func() { observer.SyncEnded(item, nil) }
	}
}
