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
	// pace is the least time between two batches of one shard. It trades the
	// delay of a Node in a stream of joins against calls: 50 a minute per zone.
	pace = 1200 * time.Millisecond
	// namesPerList keeps a list of the longest names within the client's 2 KiB for a filter.
	namesPerList = 30
	// patience is how long a batch may take before its readers are told that GCE is slow.
	patience = 2 * time.Second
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
		s.holdForFlood(ctx)
		names, _ := s.dueNames()
		if len(names) == 0 {
			continue
		}
		began, method := time.Now(), s.cheapestRead(names)
		err := s.readBatch(ctx, method, names)
		rest := s.batchGap(method) - time.Since(began)
		if err == nil {
			s.recordSuccess()
			s.endTrouble()
			backoff = retryBackoff
		} else if ctx.Err() == nil {
			s.log.Warn("Looking up resources failed; will retry", zap.Int("names", len(names)), zap.Error(err))
			s.recordFailure(began, err)
			s.reportTrouble(err)
			rest = backoff.Step()
		}
		if !sleep(ctx, rest) {
			return
		}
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
		// An old failure must not make the next search pass over this shard.
		s.endTrouble()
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
	now, untilNext := time.Now(), s.trust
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
	slow := time.AfterFunc(patience, func() { s.reportTrouble(fmt.Errorf("%w in %s", ErrSlow, s.scope.Location())) })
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
	case byConfirmation:
		return s.confirmAll(ctx)
	default:
		return s.listAll(ctx)
	}
}

type readMethod int

const (
	byGet readMethod = iota
	byNames
	byFullList
	byConfirmation
)

// cheapestRead counts calls. A full list wins a tie among several calls, because
// it also answers the misses still to come.
func (s *shard[V]) cheapestRead(names []string) readMethod {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.list == nil {
		return byGet
	}
	if s.wholesale || (s.polled && s.listed.revision == 0) {
		return byFullList
	}
	if s.streaming() {
		return byConfirmation
	}
	// A get is for a name likely to be there: a guess would only earn a 404.
	if e := s.entry(names[0]); len(names) == 1 && s.get != nil && e.located() && !e.knownMissing() {
		return byGet
	}
	lists := (len(names) + namesPerList - 1) / namesPerList
	if !s.cache.client.FiltersLocally() && (lists == 1 || lists < s.listed.calls) {
		return byNames
	}
	return byFullList
}

// batchGap is longer after a batch that had to read the whole scope, page after page.
func (s *shard[V]) batchGap(method readMethod) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if (method == byFullList || method == byConfirmation) && (s.wholesale || s.cache.client.FiltersLocally()) {
		return pace * time.Duration(max(s.listed.calls, 1))
	}
	return pace
}

// reportTrouble tells waiting readers that their answer will not come soon.
func (s *shard[V]) reportTrouble(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trouble != nil && errors.Is(err, ErrSlow) {
		return
	}
	s.trouble = err
	for name := range s.due {
		for _, c := range s.entries[name].claims {
			if c.waiting {
				c.reader.wake()
			}
		}
	}
}

func (s *shard[V]) endTrouble() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trouble = nil
}
