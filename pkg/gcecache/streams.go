package gcecache

import (
	"context"
	"slices"
	"time"
)

// Each joining Node needs a recent read of every zone. This file keeps a stream of
// such Nodes cheap when their VMs have been listed already: one list of the whole
// shard then serves all the Nodes of the next several seconds.

const (
	// streamRate is how many names in one pace make a stream.
	streamRate = 3
	// mostStreamPages is the longest list that costs less than the batches that it saves.
	mostStreamPages = 8
	// longestHold bounds how long a list is put off so that it serves more of a flood.
	longestHold = 8 * time.Second
)

// noteArrival counts the first reader of a listed name that needs a recent read,
// but not one from this very moment. It needs the lock.
func (s *shard[V]) noteArrival(e *entry[V], n need) {
	listed := e.state == Present || (n.searching && !n.expected)
	first := !slices.ContainsFunc(e.claims, func(c *claim) bool { return !c.since.IsZero() })
	if s.polled && listed && first && !n.since.IsZero() && time.Since(n.since) > pace {
		s.arrivalRate()
		s.arrivals = append(s.arrivals, time.Now())
	}
}

// arrivalRate returns the number of arrivals in the last pace, and forgets older ones. It needs the lock.
func (s *shard[V]) arrivalRate() int {
	for len(s.arrivals) > 0 && time.Since(s.arrivals[0]) > pace {
		s.arrivals = s.arrivals[1:]
	}
	return len(s.arrivals)
}

// streaming reports whether a full list would serve a stream of readers. It needs the lock.
func (s *shard[V]) streaming() bool {
	return s.arrivalRate() >= streamRate && s.listed.calls <= mostStreamPages
}

// holdForFlood puts off a list of several pages while readers keep flooding in, by
// two paces for each page. The hold ends early when the flood does.
func (s *shard[V]) holdForFlood(ctx context.Context) {
	for began := time.Now(); ; {
		s.mu.Lock()
		pages, rate := s.listed.calls, s.arrivalRate()
		s.mu.Unlock()
		hold := min(2*pace*time.Duration(pages), longestHold)
		if pages < 2 || rate <= namesPerList || time.Since(began) >= hold || !sleep(ctx, pace/4) {
			return
		}
	}
}

// confirmAll makes the last full list count as new if a list of summaries shows no
// change since, which takes a fraction of the bytes. Otherwise it lists in full.
func (s *shard[V]) confirmAll(ctx context.Context) error {
	s.mu.Lock()
	worthTrying := s.summarize != nil && s.listed.calls > 1 && time.Since(s.unconfirmed) > s.cache.refresh
	s.mu.Unlock()
	if !worthTrying {
		return s.listAll(ctx)
	}

	began := s.beginRead()
	selector := s.fullSelector()
	summaries, err := s.summarize(ctx, s.scope, selector)
	confirmed := false
	err = s.endRead(err, func() {
		summaries.Items, confirmed = s.unchanged(summaries.Items, selector.Matches)
		if confirmed {
			s.recordListing(summaries, selector, began)
		} else {
			s.unconfirmed = time.Now()
		}
	})
	if err != nil || confirmed {
		return err
	}
	return s.listAll(ctx)
}

// unchanged returns the cached values of the summaries, and whether the summaries
// agree with all the selected entries. It needs the lock.
func (s *shard[V]) unchanged(summaries map[string]V, selected func(string) bool) (map[string]V, bool) {
	cached := make(map[string]V, len(summaries))
	for name, e := range s.entries {
		if e.state != Present || !selected(name) {
			continue
		}
		summary, found := summaries[name]
		if !found || !s.agrees(e.value, summary) {
			return nil, false
		}
		cached[name] = e.value
	}
	return cached, len(cached) == len(summaries)
}
