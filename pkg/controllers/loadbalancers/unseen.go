package loadbalancers

import (
	"errors"
	"sync"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// unseen holds when each item last had a write that may take effect without our
// seeing it. Unlike a memory it outlasts an edit, such as the Service's deletion.
type unseen struct {
	mu     sync.Mutex
	byItem map[item]time.Time
}

func (u *unseen) note(it item, s step, err error) {
	inserts := s.old == nil || s.replace
	if inserts && (errors.Is(err, gce.ErrUnavailable) || errors.Is(err, gce.ErrAlreadyExists)) {
		u.suspect(it, time.Now())
	}
}

func (u *unseen) suspect(it item, sent time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if sent.After(u.byItem[it]) {
		u.byItem[it] = sent
	}
}

// until returns when reads can be relied on to show what the item has made.
func (u *unseen) until(it item) time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.byItem[it].Add(takeover)
}

func (u *unseen) forget(it item) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.byItem, it)
}

// awaitUnseen holds a Service until its writes can be seen, an earlier leader's included.
func (j *serviceJob) awaitUnseen() error {
	if j.inherited() {
		if err := j.waitUntil(j.began.Add(takeover)); err != nil {
			return err
		}
	}
	return j.waitUntil(j.unseen.until(j.item))
}

func (j *serviceJob) inherited() bool { return !j.service.CreationTimestamp.After(j.began) }

// suspectEarlierLeader notes that work left to do at a takeover may be under way already.
func (j *serviceJob) suspectEarlierLeader() {
	if end := j.began.Add(takeover); j.inherited() && time.Now().Before(end) {
		j.unseen.suspect(j.item, j.began)
	}
}

// rereadAfterUnseen has the parts read once more when no unseen write can still land.
// One could undo our work, and the next refresh is a long wait without a forwarding rule.
func (j *serviceJob) rereadAfterUnseen() {
	if end := j.unseen.until(j.item); j.waitUntil(end) == nil && j.memory.since.Before(end) {
		j.memory.since = end
	}
}

func (j *job) waitUntil(end time.Time) error {
	if left := time.Until(end); left > 0 {
		j.queue.WakeAfter(j.item, left)
		return runner.ErrWaiting
	}
	return nil
}

// distrustEarlyReads discounts what was read while an unseen write could still land.
func (j *job) distrustEarlyReads() {
	for _, end := range []time.Time{j.began.Add(takeover), j.unseen.until(j.item)} {
		if !time.Now().Before(end) && j.memory.since.Before(end) {
			j.memory.since = end
		}
	}
}
