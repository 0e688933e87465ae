package gcecache

import (
	"context"
	"errors"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// listAll lists every name that has a reader, and whatever shares their prefixes.
func (s *shard[V]) listAll(ctx context.Context) error {
	began := s.beginRead()
	selector := s.fullSelector()
	listing, err := s.list(ctx, s.scope, selector)
	return s.endRead(err, func() {
		s.recordListing(listing, selector, began)
		if began.asOf.After(s.refreshed) {
			s.refreshed = began.asOf
		}
	})
}

func (s *shard[V]) listNames(ctx context.Context, names []string) error {
	began := s.beginRead()
	listing, err := s.list(ctx, s.scope, gce.Selector{Names: names})
	return s.endRead(err, func() {
		s.recordFound(listing.Items, began)
		for _, name := range names {
			if _, found := listing.Items[name]; !found {
				s.recordUnlisted(name, began)
			}
		}
	})
}

// getOne reads one name, and also returns what it found.
func (s *shard[V]) getOne(ctx context.Context, name string) (Answer[V], error) {
	began := s.beginRead()
	value, err := s.get(ctx, s.scope.Key(name))
	if errors.Is(err, gce.ErrNotFound) {
		return Answer[V]{State: Absent, AsOf: began.asOf}, s.endRead(nil, func() { s.recordAbsent(name, began) })
	}
	if err := s.endRead(err, func() { s.record(name, Present, value, began) }); err != nil {
		return Answer[V]{}, err
	}
	return Answer[V]{State: Present, Value: value, AsOf: began.asOf}, nil
}

func (s *shard[V]) fullSelector() gce.Selector {
	if s.unfiltered {
		return gce.Everything()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for name, e := range s.entries {
		if len(e.subscriptions) > 0 && !s.followed(name) {
			names = append(names, name)
		}
		s.noteIfForeign(name, e)
	}
	selector := avoiding(selectorFor(s.prefix, names), names, sets.List(s.foreign))
	for _, f := range s.followers {
		selector.Prefixes = append(selector.Prefixes, f.prefix)
	}
	return selector
}

func (s *shard[V]) beginRead() stamp {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reading++
	s.revision++
	return stamp{s.revision, time.Now()}
}

// endRead applies a read that succeeded. One that failed changes no entry.
func (s *shard[V]) endRead(err error, apply func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reading--
	if err != nil {
		return err
	}
	if !s.succeedsWhenRefused {
		s.cache.zoneFacts(s.scope).answered.Store(time.Now().Unix())
	}
	s.cache.places.noteAnswer(s.scope)
	apply()
	return nil
}

// The methods below need the lock.

func (s *shard[V]) recordListing(listing gce.Listing[V], selector gce.Selector, began stamp) {
	s.recordFound(listing.Items, began)
	for name, e := range s.entries {
		if _, found := listing.Items[name]; !found && selector.Matches(name) {
			s.recordUnlisted(name, began)
			if !e.inUse() && e.revision == began.revision {
				delete(s.entries, name)
				delete(s.due, name)
			}
		}
	}
	if began.revision > s.listed.revision {
		s.listed = fullList{began, selector, listing.Calls}
	}
}

func (s *shard[V]) recordFound(items map[string]V, began stamp) {
	for name, value := range items {
		s.record(name, Present, value, began)
	}
}

// recordUnlisted records a name that a list did not have as Absent. If the resource was inserted within listLag,
// the list may be out of date, so the name is read again instead.
func (s *shard[V]) recordUnlisted(name string, began stamp) {
	if e := s.entry(name); began.revision > e.revision && began.asOf.Before(e.writes.createdAt.Add(listLag)) {
		e.recheckAfter = time.Now()
		s.schedule(name, e)
		return
	}
	s.recordAbsent(name, began)
}

func (s *shard[V]) recordAbsent(name string, began stamp) {
	var none V
	s.record(name, Absent, none, began)
}

// record stores what a read saw, unless a later read or write has been stored.
func (s *shard[V]) record(name string, state State, value V, began stamp) {
	e := s.entry(name)
	if e.revision > began.revision {
		return
	}
	if state == Present && e.state != Present {
		e.firstSeen = began.asOf
	}
	if s.interrupted != nil && e.state == Present && (state == Absent || s.interrupted(e.value, value)) {
		// The entry about a preemption comes before its effect, and no second one follows.
		if !e.followUp.lastsBeyond(e.asOf) {
			s.cache.events.expect(subject{s.scope.Project, s.source}, e.asOf)
		}
		if state == Absent {
			e.goneAt = began.asOf
		}
	}
	changed := e.state != state || !reflect.DeepEqual(e.value, value)
	if changed {
		e.state, e.value = state, value
	}
	e.stamp = began
	s.notify(name, e, changed)
}
