package gcecache

import (
	"errors"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Backlog is a kind and scope in which a reader is waiting for an answer.
type Backlog struct {
	Kind  string
	Scope gce.Scope
	// Err is why its last read failed. It is nil while the shard is merely busy.
	Err error
}

// Backlogs returns the kinds and scopes in which a reader is waiting, in no order.
func (c *Cache) Backlogs() []Backlog {
	var all []Backlog
	for _, t := range c.allTables {
		all = append(all, t.backlogs()...)
	}
	return all
}

func (t *table[V]) backlogs() (all []Backlog) {
	for _, s := range t.allShards() {
		if backlog, pending := s.backlog(); pending {
			all = append(all, backlog)
		}
	}
	return all
}

func (s *shard[V]) backlog() (backlog Backlog, pending bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	backlog = Backlog{Kind: s.name, Scope: s.scope}
	if !errors.Is(s.lastErr, ErrSlow) {
		backlog.Err = s.lastErr
	}
	for _, at := range s.due {
		// The zero time means that a reader is waiting. A name with a later time has its answer, and is only due
		// to be checked again.
		if at.IsZero() {
			return backlog, true
		}
	}
	return backlog, len(s.followers) > 0 && s.listed.revision == 0
}
