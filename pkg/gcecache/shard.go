package gcecache

import (
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// shard holds one kind in one scope. It is read and refreshed apart from the
// others, and its lock is never held across a call.
type shard[V any] struct {
	*table[V]
	scope    gce.Scope
	log      *zap.Logger
	counters readCounters
	created  time.Time
	// missed tells answerMisses that due has changed.
	missed chan struct{}

	mu        sync.Mutex
	entries   map[string]*entry[V]
	followers []*follower[V]
	revision  revision
	// listed is the last full list. It stands for every name that it selected and did not find.
	listed coverage
	// refreshed is when the last full list began that read all fields, not summaries.
	refreshed time.Time
	// unconfirmed is when a list of summaries last differed from the entries.
	unconfirmed time.Time
	// arrivals holds when the latest readers of a stream came, oldest first.
	arrivals []time.Time
	// due holds the names that need a look, and from when.
	due map[string]time.Time
	// reading counts the reads in flight.
	reading int
	// trouble is why misses are going unanswered, if they are. Only answerMisses
	// ends it: a good refresh does not free a batch that hangs or is backing off.
	trouble error
	// failures outlasts trouble, which ends when nobody waits. answering means that some batch has succeeded.
	failures  failures
	answering bool
}

type coverage struct {
	stamp
	selector gce.Selector
	calls    int
}

func newShard[V any](t *table[V], scope gce.Scope) *shard[V] {
	return &shard[V]{
		table:    t,
		scope:    scope,
		log:      t.cache.log.With(zap.String("kind", t.name), zap.String("project", scope.Project), zap.String("location", scope.Location())),
		counters: t.cache.metrics.counters(t.name),
		created:  time.Now(),
		missed:   make(chan struct{}, 1),
		entries:  map[string]*entry[V]{},
		due:      map[string]time.Time{},
	}
}

// claim records a reader's interest in a name, and answers if it can.
func (s *shard[V]) claim(r *reader, name string, n need) Answer[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entry(name)
	s.noteArrival(e, n)
	c := e.claimOf(r)
	c.need = n
	c.waiting = !e.satisfies(c, s.trust)
	s.schedule(name, e)
	if c.waiting {
		s.counters.misses.Inc()
		return Answer[V]{Err: s.trouble}
	}
	s.counters.hits.Inc()
	return Answer[V]{State: e.state, Value: e.value, AsOf: e.asOf, Writing: e.writes.following > 0}
}

// peek answers from an entry that is young enough for a new reader, and records no interest.
func (s *shard[V]) peek(name string) Answer[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[name]; e != nil && time.Since(e.asOf) < s.trust {
		return Answer[V]{State: e.state, Value: e.value, AsOf: e.asOf}
	}
	return Answer[V]{}
}

func (s *shard[V]) release(r *reader, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[name]; e != nil {
		e.claims = slices.DeleteFunc(e.claims, func(c *claim) bool { return c.reader == r })
		s.schedule(name, e)
	}
}

// firstSeen returns when the name turned up here, if it is present.
func (s *shard[V]) firstSeen(name string) (at time.Time, present bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[name]; e != nil && e.state == Present {
		return e.firstSeen, true
	}
	return time.Time{}, false
}

// The methods below need the lock.

func (s *shard[V]) entry(name string) *entry[V] {
	e := s.entries[name]
	if e == nil {
		e = &entry[V]{}
		if s.listed.selector.Matches(name) {
			e.state, e.stamp = Absent, s.listed.stamp
		}
		s.entries[name] = e
	}
	return e
}

func (s *shard[V]) schedule(name string, e *entry[V]) {
	at, wanted := e.nextLook(s.trust)
	if e.state == Unknown && s.followed(name) {
		at, wanted = time.Time{}, true
	}
	if !wanted {
		delete(s.due, name)
		return
	}
	s.due[name] = at
	select {
	case s.missed <- struct{}{}:
	default:
	}
}

// settle wakes the readers for whom the entry now has news.
func (s *shard[V]) settle(name string, e *entry[V], changed bool) {
	if changed {
		s.tellFollowers(name, e)
	}
	for _, c := range e.claims {
		// A change seen by a read too old for the claim is still owed to its reader.
		c.waiting = c.waiting || changed
		if c.waiting && e.satisfies(c, s.trust) {
			c.waiting = false
			c.reader.wake()
		}
	}
	s.schedule(name, e)
}
