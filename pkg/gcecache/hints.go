package gcecache

import (
	"context"
	"slices"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// An audit entry is a hint: it has a name read again, and changes no answer by itself.

const (
	// openPulls is more than one, because Pub/Sub may hold a pull open although it has messages.
	openPulls = 2
	// emptyPullInterval spaces pulls that come back at once with nothing.
	emptyPullInterval = time.Second
	// settleTime is how long a system event may precede its effect. GCE can announce a preemption two
	// minutes ahead, and then allows 30 s for the shutdown.
	settleTime = 150 * time.Second
)

// followUp schedules the reads after a hint's first one, which may have come too early to show the change.
type followUp struct {
	began, until time.Time
	// firstGap is the pause before the second read. Each further pause is twice as long.
	firstGap time.Duration
}

func newFollowUp(change gce.Change) *followUp {
	now := time.Now()
	if change.BySystem {
		return &followUp{began: now, until: now.Add(settleTime), firstGap: 2 * time.Second}
	}
	return &followUp{began: now, until: now.Add(listLag), firstGap: listLag}
}

func (f *followUp) lastsBeyond(t time.Time) bool { return f != nil && f.until.After(t) }

func (f *followUp) nextRead(lastRead time.Time) (at time.Time, wanted bool) {
	if !f.lastsBeyond(lastRead) {
		return time.Time{}, false
	}
	return earlier(lastRead.Add(max(lastRead.Sub(f.began), f.firstGap)), f.until), true
}

// pullChanges takes audit entries from the subscription until ctx ends.
func (c *Cache) pullChanges(ctx context.Context, subscription string) {
	backoff := retryBackoff
	for {
		began := time.Now()
		messages, err := c.client.PullChanges(ctx, subscription, c.noteChange)
		if ctx.Err() != nil {
			return
		}
		c.events.pulled(messages, err)
		if err != nil {
			sleep(ctx, backoff.Step())
			continue
		}
		backoff = retryBackoff
		if messages == 0 {
			sleep(ctx, emptyPullInterval-time.Since(began))
		}
	}
}

func (c *Cache) noteChange(change gce.Change) {
	read := false
	for _, t := range c.allTables {
		read = t.noteChange(change) || read
	}
	if read {
		c.events.heard(subject{change.Project, change.Kind})
	}
	if change.Kind == gce.KindInstance {
		c.recheckGroupOf(change.Key)
	}
}

// noteChange reports whether the change is to a kind and scope that are being read.
func (t *table[V]) noteChange(change gce.Change) (read bool) {
	if change.Kind != t.source {
		return false
	}
	s := t.existingShard(change.Scope)
	// What we write is stored when the write ends.
	if s != nil && !change.Own {
		s.hint(change)
	}
	return s != nil
}

func (s *shard[V]) hint(change gce.Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	mark := func(name string, e *entry[V]) {
		e.recheckAfter = time.Now()
		if next := newFollowUp(change); !e.followUp.lastsBeyond(next.until) {
			e.followUp = next
		}
		s.schedule(name, e)
	}
	switch {
	case s.unfiltered || s.byPrefix:
		// These are not keyed by the resource's name, and one list reads them all.
		for name, e := range s.entries {
			mark(name, e)
		}
	case s.entries[change.Name] != nil || s.followed(change.Name) || s.listed.selector.Matches(change.Name):
		// A name without a reader costs no read. It is marked, so that it is read again as soon as it has one.
		mark(change.Name, s.entry(change.Name))
	}
}

// recheckGroupOf has the managed group of a VM read again. GCE changes a group's members without an entry about the group.
func (c *Cache) recheckGroupOf(vm gce.Key) {
	for _, s := range c.managedGroups.shardsIn(vm.Scope) {
		s.mu.Lock()
		for name, e := range s.entries {
			if e.state == Present && slices.ContainsFunc(e.value.Members, func(m gce.ManagedInstance) bool { return m.Name == vm.Name }) {
				e.recheckAfter = time.Now()
				s.schedule(name, e)
			}
		}
		s.mu.Unlock()
	}
}
