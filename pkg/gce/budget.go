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
	// maxPassedOver is how many more urgent calls may go ahead of a waiting one. It gives each priority at least a
	// sixth of a budget that is short.
	maxPassedOver = 4
)

// pauseBackoff gives the lengths of the pauses while GCE keeps throttling us.
var pauseBackoff = wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 0.5, Cap: 16 * time.Second, Steps: math.MaxInt}

// budget admits at most limit calls in any minute. The most urgent go first, but every priority gets a share.
// It is not a token bucket, because a full bucket admits twice its rate in the first minute.
type budget struct {
	limit int
	// reserved is the part of limit that only urgent calls may spend.
	reserved int

	mu sync.Mutex
	// spent holds all calls, and routine those that were not urgent.
	spent, routine window
	queues         [Urgent + 1][]chan epoch
	// passedOver counts the calls that have gone ahead of the first in each queue.
	passedOver [Urgent + 1]int
	wake       *time.Timer
	// pauses is nil while GCE accepts calls.
	pauses       *wait.Backoff
	pausedUntil  time.Time
	epoch        epoch
	learnedQuota learnedQuota
}

// window holds the times of the last minute's calls, in order.
type window []time.Time

func (w window) asOf(now time.Time) window {
	for len(w) > 0 && now.Sub(w[0]) >= budgetWindow {
		w = w[1:]
	}
	return w
}

// nextFreeAt returns when there will be fewer than limit calls in the window.
func (w window) nextFreeAt(limit int) time.Time {
	if over := len(w) - limit; over >= 0 {
		return w[over].Add(budgetWindow)
	}
	return time.Time{}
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
		b.learnedQuota.throttled(time.Now())
		if b.pauses == nil {
			b.pauses = new(pauseBackoff)
		}
		// GCE refills on the minute, so there is no point in waiting past it.
		untilRefill := time.Until(nextRefill(time.Now()))
		paused = min(b.pauses.Step(), untilRefill+wait.Jitter(time.Second/2, 0.5))
		b.pausedUntil = time.Now().Add(paused)
	})
	return paused
}

// accepted ends a pause once a call sent after its start has got through.
func (b *budget) accepted(admitted epoch) {
	b.update(func() {
		b.learnedQuota.accepted(time.Now())
		if admitted == b.epoch && b.pauses != nil {
			b.pauses, b.pausedUntil = nil, time.Time{}
			b.learnedQuota.recovered(time.Now(), b.limit)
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
	b.spent, b.routine = b.spent.asOf(now), b.routine.asOf(now)
	for {
		priority, turn := b.next(now)
		if turn.IsZero() {
			return
		}
		if turn.After(now) {
			b.wake = time.AfterFunc(turn.Sub(now), func() { b.update(func() {}) })
			return
		}
		b.admitFirst(priority, now)
	}
}

// next returns the queue that goes next, and when. The time is zero if no call waits.
func (b *budget) next(now time.Time) (next Priority, at time.Time) {
	for priority := Urgent; priority >= Background; priority-- {
		if len(b.queues[priority]) == 0 {
			continue
		}
		turn := b.nextTurn(priority, now)
		overdue := b.passedOver[priority] >= maxPassedOver && b.passedOver[priority] > b.passedOver[next]
		if at.IsZero() || turn.Before(at) || (turn.Equal(at) && overdue) {
			next, at = priority, turn
		}
	}
	return next, at
}

func (b *budget) nextTurn(priority Priority, now time.Time) time.Time {
	turn := latest(now, b.pausedUntil, b.spent.nextFreeAt(b.limit))
	if priority == Urgent {
		return turn
	}
	return latest(turn, b.routine.nextFreeAt(b.limit-b.reserved), b.learnedQuota.nextFreeAt(now))
}

// idle reports whether the budget holds nothing that a new one would lack.
func (b *budget) idle() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	waiting := slices.ContainsFunc(b.queues[:], func(queue []chan epoch) bool { return len(queue) > 0 })
	return b.epoch == 0 && len(b.spent) > 0 && len(b.spent.asOf(time.Now())) == 0 && !waiting
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func (b *budget) admitFirst(priority Priority, now time.Time) {
	b.queues[priority][0] <- b.epoch
	b.queues[priority] = b.queues[priority][1:]
	b.spent, b.passedOver[priority] = append(b.spent, now), 0
	if priority != Urgent {
		b.routine = append(b.routine, now)
	}
	for lower := range priority {
		if len(b.queues[lower]) > 0 {
			b.passedOver[lower]++
		}
	}
	b.learnedQuota.admitted(priority, now)
	if b.pauses != nil {
		b.pausedUntil = now.Add(probeInterval)
	}
}
