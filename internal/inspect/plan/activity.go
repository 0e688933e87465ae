package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
)

// activity follows the items of every queue. It is a [runner.Observer].
type activity struct {
	workqueue.MetricsProvider
	// began and ended count the keys that were queued, and the pieces of work outside a sync.
	began, ended counter

	mu    sync.Mutex
	items map[runner.Item]itemState
	// firedAt holds the rehearsal's count of updates when an item's timer was last fired.
	firedAt map[runner.Item]int
}

// itemState is how an item's last sync ended, and the first timer that was set since it began.
type itemState struct {
	err     error
	due     time.Time
	syncNow func()
}

// counter stands in for a queue's metric.
type counter struct{ atomic.Int64 }

func (c *counter) Inc()            { c.Add(1) }
func (c *counter) Observe(float64) { c.Add(1) }

func newActivity(metrics workqueue.MetricsProvider) *activity {
	return &activity{MetricsProvider: metrics, items: map[runner.Item]itemState{}, firedAt: map[runner.Item]int{}}
}

// A workqueue counts one add for each sync that it will hand out, and records one duration as that sync ends.
func (a *activity) NewAddsMetric(string) workqueue.CounterMetric           { return &a.began }
func (a *activity) NewWorkDurationMetric(string) workqueue.HistogramMetric { return &a.ended }

func (a *activity) WorkBegan() (ended func()) {
	a.began.Inc()
	return a.ended.Inc
}

func (a *activity) begun() int { return int(a.began.Load()) }

// idle reads ended first, so that work which ends in between cannot hide other work that has begun.
func (a *activity) idle() bool { return a.ended.Load() == a.began.Load() }

func (a *activity) SyncBegan(item runner.Item) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.items, item)
}

func (a *activity) SyncEnded(item runner.Item, err error) {
	if err == nil || errors.Is(err, context.Canceled) {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	state := a.items[item]
	state.err = err
	a.items[item] = state
}

func (a *activity) Postponed(item runner.Item, delay time.Duration, syncNow func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	state, due := a.items[item], time.Now().Add(delay)
	if state.syncNow == nil || due.Before(state.due) {
		state.due, state.syncNow = due, syncNow
	}
	a.items[item] = state
}

// fireTimers syncs each item that has a timer, unless that was done already
// at this count of updates. It reports whether there was any.
func (a *activity) fireTimers(updates int) (fired bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for item, state := range a.items {
		if at, before := a.firedAt[item]; state.syncNow != nil && (!before || at != updates) {
			a.firedAt[item], fired = updates, true
			state.syncNow()
		}
	}
	return fired
}

// remainder describes the items that are not done at the end of a rehearsal.
type remainder struct {
	// unfinished items fail, or have more to do once some time has passed.
	unfinished []string
	// blocked items have more to do, but time alone will not let them.
	blocked []string
	// later items have done all that they can, and have set a timer.
	later []string
}

// remainder leaves out an item that waits with neither a timer nor a reason.
// If that wait is a problem, a Warning, a failed read or a contradicted setting is in the plan.
func (a *activity) remainder() (left remainder) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for item, state := range a.items {
		name := item.Queue + ": " + item.Key
		delay := max(time.Until(state.due), 0).Round(time.Second)
		blocked, _ := errors.AsType[runner.Blocked](state.err)
		switch hasTimer := state.syncNow != nil; {
		case state.err == nil:
			left.later = append(left.later, fmt.Sprintf("%s would be looked at again in %s, which may bring more", name, delay))
		case !errors.Is(state.err, runner.ErrWaiting):
			left.unfinished = append(left.unfinished, fmt.Sprintf("%s fails: %v", name, state.err))
		case hasTimer && blocked.Reason != nil:
			left.unfinished = append(left.unfinished, fmt.Sprintf("%s would go on in %s: %v", name, delay, blocked.Reason))
		case hasTimer:
			left.unfinished = append(left.unfinished, fmt.Sprintf("%s would go on in %s", name, delay))
		case blocked.Reason != nil:
			left.blocked = append(left.blocked, fmt.Sprintf("%s: %v", name, blocked.Reason))
		}
	}
	slices.Sort(left.unfinished)
	slices.Sort(left.blocked)
	slices.Sort(left.later)
	return left
}
