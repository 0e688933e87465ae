package gcecache

import (
	"errors"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Backlog is a shard that owes a reader an answer.
type Backlog struct {
	Kind  string
	Scope gce.Scope
	// Err is why its last read failed. It is nil while the shard is merely busy.
	Err error
}

// Backlogs returns the shards that owe an answer, in no order.
func (c *Cache) Backlogs() []Backlog {
	var all []Backlog
	for _, t := range c.allTables {
		all = append(all, t.backlogs()...)
	}
	return all
}

func (t *table[V]) backlogs() (all []Backlog) {
	for _, s := range t.allShards() {
		if backlog, owes := s.backlog(); owes {
			all = append(all, backlog)
		}
	}
	return all
}

func (s *shard[V]) backlog() (backlog Backlog, owes bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	backlog = Backlog{Kind: s.name, Scope: s.scope}
	if !errors.Is(s.trouble, ErrSlow) {
		backlog.Err = s.trouble
	}
	for _, at := range s.due {
		// A name that is due at some time has its answer, and is only looked at again.
		if at.IsZero() {
			return backlog, true
		}
	}
	return backlog, len(s.followers) > 0 && s.listed.revision == 0
}
