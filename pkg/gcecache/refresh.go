package gcecache

import (
	"context"
	"maps"
	"time"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// keepFresh lists the shard once each refresh interval while it is in use. It
// runs beside answerMisses, so that a refresh short of budget delays no miss.
// It returns early if the shard retires.
func (s *shard[V]) keepFresh(ctx context.Context) {
	ctx = gce.WithCaller(ctx, "cache-refresh", gce.Background)
	interval := s.cache.refresh
	for delay := wait.Jitter(interval, jitter); sleep(ctx, delay); {
		s.prune()
		if s.retireIfUnused() {
			return
		}
		delay = wait.Jitter(interval, jitter)
		age, due, polled := s.pollAge()
		// While events flow, the loop still wakes this often, in order to notice if they stop.
		if !polled || (due > interval && age < due) {
			continue
		}
		if age < interval {
			// A batch of misses has done the listing for us.
			delay -= age
			continue
		}
		began := time.Now()
		if err := s.listAll(ctx); err == nil {
			delay = max(delay-time.Since(began), interval/2)
		} else if ctx.Err() == nil {
			s.log.Warn("Refreshing failed; keeping what was last read", zap.Error(err))
			delay /= 4
		}
	}
}

// pollAge returns the time since the last full list, the age at which the next is due, and whether the shard is
// being polled. One that has never answered is left to answerMisses.
func (s *shard[V]) pollAge() (age, due time.Duration, polled bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.refreshed), s.refreshInterval(), s.inUse() && s.cache.places.known(s.scope)
}

// refreshInterval is longer if audit entries have flowed ever since the last full list. It needs the lock.
func (s *shard[V]) refreshInterval() time.Duration {
	if s.cache.events.covers(subject{s.scope.Project, s.source}, s.refreshed) {
		return max(s.cache.refresh, EventsRefresh)
	}
	return s.cache.refresh
}

func (s *shard[V]) inUse() bool {
	for _, e := range s.entries {
		if e.belongsHere() {
			return s.polled
		}
	}
	return len(s.followers) > 0
}

// prune forgets what has no reader and is too old to serve a new one.
func (s *shard[V]) prune() {
	s.mu.Lock()
	defer s.mu.Unlock()
	// While a read is in flight, keep every entry. Its revision may be what stops that read's older result from
	// undoing a write.
	if s.reading > 0 {
		return
	}
	cutoff := time.Now().Add(-s.maxAge)
	if s.listed.asOf.Before(cutoff) {
		s.listed.selector = gce.Selector{}
	}
	// Without its entry, a name that the last full list selected would read as absent.
	maps.DeleteFunc(s.entries, func(name string, e *entry[V]) bool {
		return !e.inUse() && e.asOf.Before(cutoff) && !s.listed.selector.Matches(name) && !s.followed(name)
	})
}
