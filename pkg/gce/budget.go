package gce

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	budgetWindow = time.Minute
	// probeInterval spaces the single calls that test whether throttling is over.
	probeInterval = time.Second
)

// pauseBackoff gives the lengths of the pauses while GCE keeps throttling us.
var pauseBackoff = wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 0.5, Cap: 16 * time.Second, Steps: math.MaxInt}

// budget admits at most limit calls in any minute, the most urgent first. It is not a token bucket, because a full
// bucket admits twice its rate in the first minute.
type budget struct {
	limit int
	// reserved is the part of limit that only urgent calls may spend.
	reserved int

	mu     sync.Mutex
	spent  window
	queues [Urgent + 1][]chan epoch
	wake   *time.Timer
	// pauses is nil while GCE accepts calls.
	pauses       *wait.Backoff
	pausedUntil  time.Time
	epoch        epoch
	learnedQuota learnedQuota
}

// epoch counts the pauses so far. A call that was admitted before the latest pause began must neither lengthen
// that pause nor end it, so each call remembers the epoch in which it was admitted.
type epoch uint64

// admit blocks until the call may be sent.
func (b *budget) admit(ctx context.Context, priority Priority) (epoch, error) {
	turn := make(chan epoch, 1)
	b.update(func() { b.queues[priority] = append(b.queues[priority], turn) })
	select {
	case admitted := <-turn:
		return admitted, nil
	case <-ctx.Done():
		b.update(func() {
			b.queues[priority] = slices.DeleteFunc(b.queues[priority], func(c chan epoch) bool { return c == turn })
		})
		return 0, ctx.Err()
	}
}

func (b *budget) currentEpoch() epoch {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.epoch
}

// throttled pauses the bucket, and returns for how long if this call began the pause.
func (b *budget) throttled(admitted epoch) (paused time.Duration) {
	b.update(func() {
		if admitted != b.epoch {
			return
		}
		b.epoch++
		b.learnedQuota.throttled(time.Now(), b.limit)
		if b.pauses == nil {
			b.pauses = new(pauseBackoff)
		}
		// GCE refills on the minute, so there is no point in waiting past it.
		untilRefill := time.Until(time.Now().Truncate(budgetWindow).Add(budgetWindow))
		paused = min(b.pauses.Step(), untilRefill+wait.Jitter(time.Second/2, 0.5))
		b.pausedUntil = time.Now().Add(paused)
	})
	return paused
}

// accepted ends a pause once a call sent after its start has got through.
func (b *budget) accepted(admitted epoch) {
	b.update(func() {
		b.learnedQuota.accepted(time.Now())
		if admitted == b.epoch {
			b.pauses, b.pausedUntil = nil, time.Time{}
		}
	})
}

// update applies a change under the lock, then admits whoever may now go.
func (b *budget) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	if b.wake != nil {
		b.wake.Stop()
	}
	now := time.Now()
	b.spent = b.spent.asOf(now)
	for priority := Urgent; priority >= Background; priority-- {
		for len(b.queues[priority]) > 0 {
			if delay := b.nextTurn(priority, now).Sub(now); delay > 0 {
				b.wake = time.AfterFunc(delay, func() { b.update(func() {}) })
				return
			}
			b.admitFirst(priority, now)
		}
	}
}

func (b *budget) nextTurn(priority Priority, now time.Time) time.Time {
	if priority == Urgent {
		return latest(b.pausedUntil, b.spent.nextFreeAt(b.limit))
	}
	return latest(b.pausedUntil, b.spent.nextFreeAt(b.limit-b.reserved), b.learnedQuota.nextFreeAt(now))
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func (b *budget) admitFirst(priority Priority, now time.Time) {
	b.queues[priority][0] <- b.epoch
	b.queues[priority] = b.queues[priority][1:]
	b.spent = append(b.spent, now)
	b.learnedQuota.admitted(priority, now)
	if b.pauses != nil {
		b.pausedUntil = now.Add(probeInterval)
	}
}
