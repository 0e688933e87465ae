package gcecache

import (
	"errors"
	"slices"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Outage classifies a zone that has not answered a search. A greater value is a stronger reason to wait for the
// zone.
type Outage int

const (
	// NoOutage means that no zone is slow or failing.
	NoOutage Outage = iota
	// ZoneUnusable is a zone that GCE lists but does not let us read, and in which
	// nothing is known to run.
	ZoneUnusable
	// ZoneDown is a zone whose reads have failed for minutes, and which did not have
	// the name when it was last read.
	ZoneDown
	// ZoneDelayed is any other zone that is slow or failing.
	ZoneDelayed
)

const (
	// downAfter is how long a zone's reads must fail before it counts as down, and
	// how long an unusable zone must stay so before a search takes it for empty.
	downAfter = 2 * time.Minute
	// refusalsToGiveUp is how many batches in a row GCE must refuse before a zone counts as unusable.
	refusalsToGiveUp = 3
	// outageGap is the longest pause between two failures of one outage. Nothing is
	// known of a zone while nobody reads it, so it may have recovered in a longer one.
	outageGap = 5 * time.Minute
	// zoneUsableFor is how long a zone that has answered is taken to be usable.
	zoneUsableFor = time.Hour
)

// failures describes the batches that have failed since the last good one.
type failures struct {
	// first is when the earliest of them began, and last is when the latest ended.
	first, last time.Time
	// refusals counts the latest failures in a row in which GCE rejected the request, as opposed to being
	// unavailable.
	refusals int
}

// recordFailure notes a failed batch.
func (s *shard[V]) recordFailure(began time.Time, err error) {
	refused := errors.Is(err, gce.ErrInvalid) || errors.Is(err, gce.ErrForbidden) || errors.Is(err, gce.ErrNotFound) ||
		s.cache.zoneFacts(s.scope).markedDown.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	stillRefused := refused && s.failures.refusals > 0
	if began.Sub(s.failures.last) > outageGap && !stillRefused {
		s.failures = failures{first: began}
	}
	s.failures.last = time.Now()
	if refused {
		s.failures.refusals++
	} else {
		s.failures.refusals = 0
	}
}

func (s *shard[V]) recordSuccess() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures, s.answering = failures{}, true
}

func (s *shard[V]) health() (f failures, answering bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failures, s.answering && s.failures == failures{}
}

// outage classifies a shard that is slow or failing while a reader waits for the name. empty means that the zone
// has been unusable for long enough to count as holding nothing.
func (s *shard[V]) outage(name string) (outage Outage, empty bool) {
	f, _ := s.health()
	_, hadName := s.firstSeen(name)
	lasting := f.last.Sub(f.first) >= downAfter
	switch {
	case hadName || s.scope.Zone == "":
		return ZoneDelayed, false
	case f.refusals >= refusalsToGiveUp && !s.cache.zoneFacts(s.scope).inUse() && s.anotherZoneAnswers():
		return ZoneUnusable, lasting
	case lasting && time.Since(f.last) <= outageGap:
		return ZoneDown, false
	default:
		return ZoneDelayed, false
	}
}

// anotherZoneAnswers reports whether reads of this kind succeed in some zone of the region. If they succeed in
// none, the cause may be a missing permission and not this zone.
func (s *shard[V]) anotherZoneAnswers() bool {
	return slices.ContainsFunc(s.shardsIn(s.scope), func(other *shard[V]) bool {
		_, answering := other.health()
		return answering && other.scope.Zone != ""
	})
}
