package gcecache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	// batchInterval is the least time between two batches of one shard. A shorter one would let a Node join
	// sooner, but cost more calls. This one allows 50 batches a minute in each zone.
	batchInterval = 1200 * time.Millisecond
	// namesPerList keeps a list of the longest names within the client's 2 KiB for a filter.
	namesPerList = 30
	// slowAfter is how long a batch may take before its readers get ErrSlow.
	slowAfter = 2 * time.Second
)

// answerMisses reads the names that are due, a batch at a time. The first miss
// goes at once, and those that arrive meanwhile form the next batch.
func (s *shard[V]) answerMisses(ctx context.Context) {
	priority := gce.Normal
	if s.urgent {
		priority = gce.Urgent
	}
	ctx = gce.WithCaller(ctx, "cache-miss", priority)
	backoff := retryBackoff
	for s.awaitMiss(ctx) {
		s.delayDuringBurst(ctx)
		endTurn := s.awaitTurn(ctx)
		names, _ := s.dueNames()
		if ctx.Err() != nil {
			endTurn(nil)
			return
		}
		if len(names) == 0 {
			endTurn(nil)
			continue
		}
		began, method := time.Now(), s.cheapestRead(names)
		err := s.readBatch(ctx, method, names)
		endTurn(err)
		delay := s.intervalAfter(method) - time.Since(began)
		if err == nil {
			s.recordSuccess()
			s.clearError()
			backoff = retryBackoff
		} else if ctx.Err() == nil {
			s.log.Warn("Looking up resources failed; will retry", zap.Int("names", len(names)), zap.Error(err))
			s.recordFailure(began, err)
			s.reportError(err)
			delay = backoff.Step()
		}
		if !sleep(ctx, delay) {
			return
		}
		s.awaitOtherZones(ctx)
	}
}

// awaitMiss blocks until a name is due, and reports false if ctx ends first.
func (s *shard[V]) awaitMiss(ctx context.Context) bool {
	for {
		names, _ := s.dueNames()
		s.relaxSearches(names)
		names, next := s.dueNames()
		if len(names) > 0 {
			return true
		}
		// Nobody is waiting. Clear the error, or the next search would report this shard as failing without having
		// tried it.
		s.clearError()
		select {
		case <-s.missed:
		case <-time.After(next):
		case <-ctx.Done():
			return false
		}
	}
}

func (s *shard[V]) dueNames() (names []string, untilNext time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, untilNext := time.Now(), s.maxAge
	for name, at := range s.due {
		if at.After(now) {
			untilNext = min(untilNext, at.Sub(now))
		} else {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, untilNext
}

func (s *shard[V]) readBatch(ctx context.Context, method readMethod, names []string) error {
	slow := time.AfterFunc(slowAfter, func() { s.reportError(fmt.Errorf("%w in %s", ErrSlow, s.scope.Location())) })
	defer slow.Stop()
	switch method {
	case byGet:
		for _, name := range names {
			if _, err := s.getOne(ctx, name); err != nil {
				return err
			}
		}
		return nil
	case byNames:
		for chunk := range slices.Chunk(names, namesPerList) {
			if err := s.listNames(ctx, chunk); err != nil {
				return err
			}
		}
		return nil
	case bySummaries:
		return s.revalidate(ctx)
	default:
		return s.listAll(ctx)
	}
}

type readMethod int

const (
	byGet readMethod = iota
	byNames
	byFullList
	bySummaries
)

// cheapestRead returns the method that takes the fewest calls. If a list by names takes several calls and a full
// list no more, it picks the full list, which also answers later misses.
func (s *shard[V]) cheapestRead(names []string) readMethod {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.list == nil {
		return byGet
	}
	if s.unfiltered || (s.polled && s.listed.revision == 0) {
		return byFullList
	}
	if s.streaming() && !slices.ContainsFunc(names, s.suspect) {
		return bySummaries
	}
	// Use a get only if the name is likely to exist here. Otherwise it would mostly return 404.
	if e := s.entry(names[0]); len(names) == 1 && s.get != nil && e.belongsHere() && !e.knownMissing() {
		return byGet
	}
	lists := (len(names) + namesPerList - 1) / namesPerList
	if !s.cache.client.FiltersLocally() && (lists == 1 || lists < s.listed.calls) {
		return byNames
	}
	// The end of a burst leaves many names whose answers are only too old.
	if !slices.ContainsFunc(names, s.suspect) && !slices.ContainsFunc(names, s.unanswered) {
		return bySummaries
	}
	return byFullList
}

// intervalAfter returns the least time between this batch and the next. After an unfiltered list it grows with the
// number of pages, so that the rate of calls stays the same.
func (s *shard[V]) intervalAfter(method readMethod) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if (method == byFullList || method == bySummaries) && (s.unfiltered || s.cache.client.FiltersLocally()) {
		return batchInterval * time.Duration(max(s.listed.calls, 1))
	}
	return batchInterval
}

// reportError wakes the waiting readers, whose answers then carry the error. ErrSlow does not replace an earlier
// error.
func (s *shard[V]) reportError(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastErr != nil && errors.Is(err, ErrSlow) {
		return
	}
	s.lastErr = err
	for name := range s.due {
		for _, sub := range s.entries[name].subscriptions {
			if sub.waiting {
				sub.reader.wake()
			}
		}
	}
}

func (s *shard[V]) clearError() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastErr = nil
}
