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
	// streamRate is how many new names in one batchInterval count as a stream.
	streamRate = 3
	// maxStreamPages is the longest list that costs less than the batches that it saves.
	maxStreamPages = 8
	// maxListDelay bounds how long a list is put off so that it serves more of a burst.
	maxListDelay = 20 * time.Second
)

// noteArrival counts a reader towards a stream if one full list could serve it along with others. That is so if
// the name is known already, no other reader has asked for a recent read of it, and the reader accepts a read that
// is more than one batchInterval old. It needs the lock.
func (s *shard[V]) noteArrival(e *entry[V], n readOptions) {
	listed := e.state == Present || (n.searching && !n.expected)
	first := !slices.ContainsFunc(e.subscriptions, func(sub *subscription) bool { return !sub.since.IsZero() })
	if s.polled && listed && first && !n.since.IsZero() && time.Since(n.since) > batchInterval {
		s.arrivalRate()
		s.arrivals = append(s.arrivals, time.Now())
	}
}

// arrivalRate returns the number of arrivals in the last batchInterval, and forgets older ones. It needs the lock.
func (s *shard[V]) arrivalRate() int {
	for len(s.arrivals) > 0 && time.Since(s.arrivals[0]) > batchInterval {
		s.arrivals = s.arrivals[1:]
	}
	return len(s.arrivals)
}

// streaming reports whether a full list would serve a stream of readers. It needs the lock.
func (s *shard[V]) streaming() bool {
	return s.arrivalRate() >= streamRate && s.listed.calls <= maxStreamPages
}

// suspect reports whether something suggests a change, which may be to a field that summaries lack. It needs the lock.
func (s *shard[V]) suspect(name string) bool {
	e := s.entry(name)
	return e.asOf.Before(e.recheckAfter) || e.followUp.lastsBeyond(e.asOf)
}

// unanswered reports whether a reader expects a name that has not been found. It needs the lock.
func (s *shard[V]) unanswered(name string) bool {
	e := s.entry(name)
	return e.state != Present && slices.ContainsFunc(e.subscriptions, func(sub *subscription) bool { return sub.expected || !sub.searching })
}

// delayDuringBurst puts off a list of several pages while readers arrive faster than a list by names could serve
// them. It waits two batch intervals for each page, or until the burst ends. A larger cluster takes longer to
// join and has more pages, so with a fixed delay its reads would grow with the square of its size.
func (s *shard[V]) delayDuringBurst(ctx context.Context) {
	for began := time.Now(); ; {
		s.mu.Lock()
		pages, rate := s.listed.calls, s.arrivalRate()
		s.mu.Unlock()
		delay := min(2*batchInterval*time.Duration(pages), maxListDelay)
		if pages < 2 || rate <= namesPerList || time.Since(began) >= delay || !sleep(ctx, batchInterval/4) {
			return
		}
	}
}

// revalidate lists only summaries, which take a fraction of the bytes. If they match the entries, the entries
// count as freshly read. Otherwise it lists in full.
func (s *shard[V]) revalidate(ctx context.Context) error {
	s.mu.Lock()
	worthTrying := s.summarize != nil && s.listed.calls > 1 && time.Since(s.summariesDiffered) > s.cache.refresh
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
			s.summariesDiffered = time.Now()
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
		if !found || !s.matchesSummary(e.value, summary) {
			return nil, false
		}
		cached[name] = e.value
	}
	return cached, len(cached) == len(summaries)
}
