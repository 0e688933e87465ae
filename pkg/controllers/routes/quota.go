package routes

import (
	"context"
	"errors"
	"math"
	"net/netip"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	firstProbe   = 5 * time.Second
	longestProbe = time.Minute
)

// quota is a backoff that all inserts share. While the route quota is exhausted, destinations wait,
// and are let through to probe it: one after each delay, one for each route that we delete, and
// more with each success.
type quota struct {
	wake func(netip.Prefix)

	mu sync.Mutex
	// exhausted is GCE's quota error, or nil if there is no backoff.
	exhausted         error
	waiting, mayProbe map[netip.Prefix]bool
	// probing counts the probes in flight, and streak their successes in a row.
	probing, streak int
	backoff         wait.Backoff
	probeAt         time.Time
}

func newQuota(wake func(netip.Prefix)) *quota {
	return &quota{wake: wake, waiting: map[netip.Prefix]bool{}, mayProbe: map[netip.Prefix]bool{}}
}

// tryInsert runs an insert if it may. After gce.ErrQuota, the destination is woken when its turn comes.
func (q *quota) tryInsert(destination netip.Prefix, insert func() error) error {
	probe, err := q.admit(destination)
	if err != nil {
		return err
	}
	err = insert()
	q.record(destination, probe, err)
	return err
}

func (q *quota) admit(destination netip.Prefix) (probe bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if probe = q.mayProbe[destination]; probe {
		delete(q.mayProbe, destination)
		q.probing++
	} else if err = q.exhausted; err != nil {
		q.waiting[destination] = true
	}
	return probe, err
}

func (q *quota) record(destination netip.Prefix, probe bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if probe {
		q.probing--
	}
	if errors.Is(err, gce.ErrQuota) {
		if q.exhausted == nil {
			q.backoff = wait.Backoff{Duration: firstProbe, Factor: 2, Cap: longestProbe, Steps: math.MaxInt}
			q.probeAt = time.Now().Add(q.backoff.Step())
		}
		q.exhausted, q.streak, q.waiting[destination] = err, 0, true
	} else if probe && err == nil {
		// One success may be a single freed route. A second suggests a raised quota, so the tries double.
		q.streak++
		q.letProbe(min(q.streak, 2))
	}
}

// freed lets one destination probe, since a deletion has made room.
func (q *quota) freed() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.letProbe(1)
}

// withdraw is for a destination that needs no insert. Its turn, if it had one, goes to another.
func (q *quota) withdraw(destination netip.Prefix) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.waiting, destination)
	if q.mayProbe[destination] {
		delete(q.mayProbe, destination)
		q.letProbe(1)
	}
}

func (q *quota) run(ctx context.Context) {
	wait.Until(q.probeIfDue, firstProbe, ctx.Done())
}

func (q *quota) probeIfDue() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.exhausted != nil && q.probing == 0 && !time.Now().Before(q.probeAt) {
		q.probeAt = time.Now().Add(q.backoff.Step())
		q.letProbe(1)
	}
}

// letProbe lets up to count waiting destinations probe. If none waits, the backoff is over. It needs the lock.
func (q *quota) letProbe(count int) {
	if len(q.waiting) == 0 {
		q.exhausted = nil
	}
	for destination := range q.waiting {
		if count--; count < 0 {
			return
		}
		delete(q.waiting, destination)
		q.mayProbe[destination] = true
		q.wake(destination)
	}
}
