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
func (s *shard[V]) keepFresh(ctx context.Context) {
	ctx = gce.WithCaller(ctx, "cache-refresh", gce.Background)
	interval := s.cache.refresh
	for delay := wait.Jitter(interval, jitter); sleep(ctx, delay); {
		s.prune()
		delay = wait.Jitter(interval, jitter)
		age, polled := s.pollAge()
		if !polled {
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

// pollAge returns the time since the last full list, and whether the shard is being polled.
func (s *shard[V]) pollAge() (age time.Duration, polled bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.refreshed), s.inUse()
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
