package gcecache

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/sets"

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
	// listed is the last full list. A name that it selected but did not find is Absent, even without an entry.
	listed fullList
	// refreshed is when the last full list began that read all fields, not summaries.
	refreshed time.Time
	// summariesDiffered is when a list of summaries last differed from the entries.
	summariesDiffered time.Time
	// arrivals holds when the latest readers of a stream came, oldest first.
	arrivals []time.Time
	prefetch prefetchState
	// foreign holds the names that have been listed and had no reader.
	foreign sets.Set[string]
	// due holds the names that must be read, and from when. The zero time means at once.
	due map[string]time.Time
	// reading counts the reads in flight.
	reading int
	// lastErr is why misses are not being answered, or nil. Only answerMisses clears it, because a successful
	// refresh does not help a batch that hangs or is backing off.
	lastErr error
	// failures is kept until a batch succeeds, whereas lastErr is also cleared when nobody waits. answering means
	// that some batch has succeeded.
	failures  failures
	answering bool
	// retired means that the shard has left its table, and reads nothing any more.
	retired bool
}

type fullList struct {
	stamp
	selector gce.Selector
	calls    int
}

func newShard[V any](t *table[V], scope gce.Scope) *shard[V] {
	return &shard[V]{
		table: t,
		scope: scope,
		log: t.cache.log.With(
			zap.String("kind", t.name), zap.String("project", scope.Project), zap.String("location", scope.Location())),
		counters: t.cache.metrics.counters(t.name),
		created:  time.Now(),
		missed:   make(chan struct{}, 1),
		entries:  map[string]*entry[V]{},
		due:      map[string]time.Time{},
		foreign:  sets.New[string](),
	}
}

// run reads GCE until ctx ends or the shard retires.
func (s *shard[V]) run(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	var misses sync.WaitGroup
	misses.Go(func() { s.answerMisses(ctx) })
	s.keepFresh(ctx)
	stop()
	misses.Wait()
}

// subscribe records a reader's interest in a name, and answers if it can.
func (s *shard[V]) subscribe(r *reader, name string, n readOptions) Answer[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.retired {
		r.wake() // Its next sync gets a new shard.
		return Answer[V]{}
	}
	e := s.entry(name)
	s.noteArrival(e, n)
	sub := e.subscriptionOf(r)
	sub.readOptions = n
	sub.waiting = !s.satisfies(e, sub)
	s.schedule(name, e)
	if sub.waiting {
		s.counters.misses.Inc()
		return Answer[V]{Err: s.lastErr}
	}
	s.counters.hits.Inc()
	return Answer[V]{State: e.state, Value: e.value, AsOf: e.asOf, Writing: e.writes.following > 0}
}

// peek answers from an entry that is young enough for a new reader, and records no interest.
func (s *shard[V]) peek(name string) Answer[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[name]; e != nil && time.Since(e.asOf) < s.maxAge {
		return Answer[V]{State: e.state, Value: e.value, AsOf: e.asOf}
	}
	return Answer[V]{}
}

func (s *shard[V]) release(r *reader, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[name]; e != nil {
		e.subscriptions = slices.DeleteFunc(e.subscriptions, func(sub *subscription) bool { return sub.reader == r })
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
	at, wanted := s.nextRead(name, e)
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

// notify wakes the readers for which the entry has a new answer, and schedules its next read.
func (s *shard[V]) notify(name string, e *entry[V], changed bool) {
	if changed {
		s.notifyFollowers(name, e)
	}
	for _, sub := range e.subscriptions {
		// If the read that saw the change is too old for this subscription, wake the reader after a later read.
		sub.waiting = sub.waiting || changed
		if sub.waiting && s.satisfies(e, sub) {
			sub.waiting = false
			sub.reader.wake()
		}
	}
	s.schedule(name, e)
}
