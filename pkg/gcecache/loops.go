package gcecache

import (
	"context"
	"math"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// jitter is the largest fraction that is added to a delay. It spreads the
// shards' calls out, and since it only adds, it never raises the call rate.
const jitter = 0.1

// retryBackoff spaces the attempts of a read that keeps failing. Each loop steps its own copy.
var retryBackoff = wait.Backoff{Duration: batchInterval, Factor: 2, Jitter: jitter, Cap: 30 * time.Second, Steps: math.MaxInt}

// loops runs the shards' goroutines. Shards appear on demand, before or after Run.
type loops struct {
	mu      sync.Mutex
	ctx     context.Context
	started time.Time
	early   []func(context.Context)
	running sync.WaitGroup
}

func (l *loops) add(loop func(context.Context)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx == nil {
		l.early = append(l.early, loop)
	} else if l.ctx.Err() == nil {
		l.running.Go(func() { loop(l.ctx) })
	}
}

func (l *loops) run(ctx context.Context) {
	l.mu.Lock()
	l.ctx, l.started = ctx, time.Now()
	l.mu.Unlock()
	for _, loop := range l.early {
		l.add(loop)
	}
	<-ctx.Done()
	// An add that saw ctx alive must have counted its loop before we wait.
	l.mu.Lock()
	l.early = nil
	l.mu.Unlock()
	l.running.Wait()
}

func (l *loops) startedAt() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.started
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
