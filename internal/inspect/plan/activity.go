package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
)

const (
	// horizon is how long after the last write we wait for timers and retries. It outlasts
	// a new Node's grace, and ends the wait for an item that only polls.
	horizon = 16 * time.Second
	// blockedHorizon is the same for an item that says that it has more to do.
	// It outlasts a load balancer's patience for its hosts.
	blockedHorizon = 62 * time.Second
)

// activity follows the items of every queue. It is a [runner.Observer].
type activity struct {
	workqueue.MetricsProvider

	mu    sync.Mutex
	syncs int
	// open holds the items that are not done with.
	open map[runner.Item]fate
}

// fate is what has become of an item since its last sync began.
type fate struct {
	running, blocked bool
	failure          error
	due              time.Time
}

func newActivity(metrics workqueue.MetricsProvider) *activity {
	return &activity{MetricsProvider: metrics, open: map[runner.Item]fate{}}
}

func (a *activity) SyncBegan(item runner.Item) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.syncs++
	a.open[item] = fate{running: true}
}

func (a *activity) SyncEnded(item runner.Item, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f := fate{due: a.open[item].due, blocked: errors.Is(err, runner.ErrWaiting)}
	if !f.blocked && !errors.Is(err, context.Canceled) {
		f.failure = err
	}
	if a.open[item] = f; f.failure == nil && f.due.IsZero() {
		delete(a.open, item)
	}
}

func (a *activity) Postponed(item runner.Item, delay time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	f, due := a.open[item], time.Now().Add(delay)
	if f.due.IsZero() || due.Before(f.due) {
		f.due = due
	}
	a.open[item] = f
}

// progress returns the syncs so far, and whether any item is still worth waiting for.
func (a *activity) progress(lastWrite time.Time) (syncs int, expecting bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, f := range a.open {
		if f.expected(lastWrite) {
			return a.syncs, true
		}
	}
	return a.syncs, false
}

func (f fate) expected(lastWrite time.Time) bool {
	limit := lastWrite.Add(horizon)
	if f.blocked {
		limit = lastWrite.Add(blockedHorizon)
	}
	return f.running || (f.failure != nil && time.Now().Before(limit)) || (f.due.After(time.Now()) && f.due.Before(limit))
}

// unfinished names the items that have failed, or that wait with more to do.
func (a *activity) unfinished() []string {
	return a.describe(func(f fate) string {
		switch {
		case f.failure != nil:
			return "fails: " + f.failure.Error()
		case f.blocked && f.due.After(time.Now()):
			return fmt.Sprintf("would go on in %s", time.Until(f.due).Round(time.Second))
		default:
			return ""
		}
	})
}

// later names the items that have done all that they can now, and have set a timer.
func (a *activity) later() []string {
	return a.describe(func(f fate) string {
		if !f.due.After(time.Now()) {
			return ""
		}
		return fmt.Sprintf("would be looked at again in %s, which may bring more", time.Until(f.due).Round(time.Second))
	})
}

func (a *activity) describe(say func(fate) string) (lines []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for item, f := range a.open {
		if said := say(f); said != "" {
			lines = append(lines, fmt.Sprintf("%s: %s %s", item.Queue, item.Key, said))
		}
	}
	slices.Sort(lines)
	return lines
}
