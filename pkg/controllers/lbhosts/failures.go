package lbhosts

import (
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// Most failures end with a retry, so each kind must last for a while before it reaches the conditions of Services.
const (
	readGrace  = 20 * time.Second
	writeGrace = 30 * time.Second
	// raceGrace is for a write that GCE refuses because the resource has changed, or is changing.
	raceGrace = 45 * time.Second
	// These are for calls that have not failed, but take long, as when GCE throttles us.
	slowReadGrace, slowWriteGrace = 30 * time.Second, 45 * time.Second
	// A new leader reads everything, and most likely finds it in order. If it reported
	// slow reads before startGrace had passed, a restart could write to every Service.
	startGrace = 5 * time.Minute
)

// blocked is a failure that the queue need not retry, since the cache or a timer will wake the item.
type blocked struct {
	error
	grace time.Duration
}

func (b blocked) Unwrap() error { return b.error }

func (blocked) Is(target error) bool { return target == runner.ErrWaiting }

// unread ends a sync that lacks an answer from the cache. err is that answer's error, and may be nil.
func unread(what string, err error) error {
	switch {
	case err == nil:
		return runner.ErrWaiting
	case gcecache.Failed(err):
		return blocked{fmt.Errorf("cannot read %s: %w", what, err), readGrace}
	default:
		return blocked{fmt.Errorf("waiting for a read of %s: %w", what, err), slowReadGrace}
	}
}

// failures tells Services about the items that keep failing, by an Event and through their conditions.
type failures struct {
	board    *warnings.Board[item]
	problems *hosts.Problems
	// started is when this replica became the leader.
	started time.Time

	mu     sync.Mutex
	byItem map[item]failure
}

// failure is the latest error of an item that has not succeeded for some time.
type failure struct {
	err         error
	since       time.Time
	eventTarget *corev1.Service
}

func newFailures(events record.EventRecorder, problems *hosts.Problems) *failures {
	return &failures{board: warnings.NewBoard[item](events), problems: problems, byItem: map[item]failure{}}
}

// add records a failure. If it returns a positive delay, publishDue must be called after that.
func (f *failures) add(it item, eventTarget *corev1.Service, err error) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	latest, failing := f.byItem[it]
	if !failing {
		latest.since = time.Now()
	}
	latest.err, latest.eventTarget = err, eventTarget
	f.byItem[it] = latest
	return f.publish(it, latest)
}

// publishDue reports the failures whose grace has ended, and returns the delays of the others.
func (f *failures) publishDue() (delays []time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for it, latest := range f.byItem {
		if delay := f.publish(it, latest); delay > 0 {
			delays = append(delays, delay)
		}
	}
	return delays
}

// publish returns how much of the failure's grace is left. It needs the lock.
func (f *failures) publish(it item, latest failure) time.Duration {
	reason, grace, warnAtOnce := reasons.GCEError, writeGrace, true
	switch wait, isBlocked := errors.AsType[blocked](latest.err); {
	case settings.IsContradiction(latest.err):
		reason, grace = settings.Reason, 0
	case errors.Is(latest.err, gcecache.ErrSlow):
		reason, grace, warnAtOnce = reasons.Waiting, max(wait.grace, f.started.Add(startGrace).Sub(latest.since)), false
	case isBlocked:
		grace, warnAtOnce = wait.grace, false
	case lostRace(latest.err):
		grace, warnAtOnce = raceGrace, false
	}
	left, message := grace-time.Since(latest.since), latest.err.Error()
	if warnAtOnce || (left <= 0 && reason != reasons.Waiting) {
		f.board.Set(it, latest.eventTarget, warnings.Warning{Reason: reasons.UpdateLoadBalancerFailed, Message: message})
	}
	if left <= 0 {
		f.problems.Set(it.String(), it.problem(reason, message))
	}
	return left
}

// reportIfSlow runs a write, and tells Services while it takes long. The client waits out throttling, however long.
func (f *failures) reportIfSlow(it item, what string, write func() error) error {
	source, reported := it.String()+" is writing "+what, make(chan struct{})
	timer := time.AfterFunc(slowWriteGrace, func() {
		defer close(reported)
		f.problems.Set(source, it.problem(reasons.Waiting, "waiting for GCE to change "+what))
	})
	err := write()
	if !timer.Stop() {
		<-reported
		f.problems.Set(source, hosts.Problem{})
	}
	return err
}

func (f *failures) clear(it item) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.byItem, it)
	f.board.Clear(it)
	f.problems.Set(it.String(), hosts.Problem{})
}

// lostRace reports whether a write failed because the resource had changed since we read it.
// GCE also answers that a resource is busy while it is being deleted.
func lostRace(err error) bool {
	return errors.Is(err, gce.ErrNotFound) || errors.Is(err, gce.ErrAlreadyMember) || errors.Is(err, gce.ErrBusy)
}
