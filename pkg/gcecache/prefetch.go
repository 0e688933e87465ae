package gcecache

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// A VM exists for half a minute before its kubelet registers. While Nodes are joining, each zone's new VMs are
// therefore read every few seconds, so that the next Node finds an answer that is recent enough.

const (
	// prefetchInterval leaves a list three seconds, within the ten for which it can serve a joining Node.
	prefetchInterval = 7 * time.Second
	// bootSpread is how much longer than the last VM the next one may have taken to boot.
	bootSpread = 30 * time.Second
	// newestOverlap is how far a list of new VMs reaches back before the last read, for VMs that were listed late.
	newestOverlap = listLag + 5*clockSkew
	// recreateTime is how long a managed group may take to make a VM again.
	recreateTime = 15 * time.Minute
)

type vmShard = shard[*gce.Instance]

// prefetchState is used only in shards of VMs.
type prefetchState struct {
	// joined is the VM of a Node that has joined since the last round began, or nil.
	joined  *gce.Instance
	running bool
	// Every VM that was created between the full list at base and asOf has been recorded.
	base, asOf time.Time
}

// PrefetchInstances keeps the VMs that are booting behind this one fresh for the next several seconds. Call it as
// each further Node of a stream arrives. zone is where that Node says it is; if it is empty, all zones are read.
func (v *View) PrefetchInstances(joined *gce.Instance, zone string) {
	zones := []string{zone}
	if zone == "" {
		zones = v.Zones(joined.Project).Value
	}
	for _, zone := range zones {
		requestPrefetch(v.cache.instances.shard(gce.Zonal(joined.Project, zone)), joined)
	}
}

func requestPrefetch(s *vmShard, joined *gce.Instance) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prefetch.joined = joined
	if !s.prefetch.running {
		s.prefetch.running = true
		s.cache.loops.add(func(ctx context.Context) { prefetch(gce.WithCaller(ctx, "cache-prefetch", gce.Urgent), s) })
	}
}

// prefetch reads the zone once each prefetchInterval, until no Node has joined in one.
func prefetch(ctx context.Context, s *vmShard) {
	var began time.Time
	for {
		s.mu.Lock()
		next := later(began, s.listed.asOf).Add(prefetchInterval)
		s.mu.Unlock()
		if !sleep(ctx, time.Until(next)) {
			return
		}
		s.mu.Lock()
		joined := s.prefetch.joined
		s.prefetch.joined, s.prefetch.running = nil, joined != nil
		s.mu.Unlock()
		if joined == nil {
			return
		}
		began = time.Now()
		if err := readNewVMs(ctx, s, joined); err != nil && ctx.Err() == nil {
			// The Nodes' own reads will fail too, and say so.
			s.log.Debug("Reading new VMs ahead of their Nodes failed", zap.Error(err))
		}
	}
}

func readNewVMs(ctx context.Context, s *vmShard, joined *gce.Instance) error {
	s.mu.Lock()
	listed, base, failing := s.listed, s.prefetch.base, s.failures != failures{}
	if listed.asOf.After(s.prefetch.asOf) {
		base = listed.asOf
	}
	since := earlier(joined.Created.Add(-bootSpread), later(base, s.prefetch.asOf).Add(-newestOverlap))
	known := 0
	for _, e := range s.entries {
		if e.state == Present && !e.value.Created.Before(since) {
			known++
		}
	}
	s.mu.Unlock()

	switch {
	case failing:
		return nil
	case listed.calls <= 1 || len(listed.selector.Prefixes) == 0:
		// A full list is no dearer, or there is none for a list of new VMs to add to.
		return s.listAll(ctx)
	case known >= gce.MaxNewestInstances:
		// So many Nodes at once are served more cheaply as a burst of misses.
		return nil
	}
	began := s.beginRead()
	vms, all, err := s.cache.client.ListNewestInstances(ctx, s.scope, since)
	return s.endRead(err, func() {
		s.recordFound(vms, began)
		if all {
			s.prefetch.base, s.prefetch.asOf = base, began.asOf
			for name := range s.due {
				s.notify(name, s.entries[name], false)
			}
		}
	})
}

// confirmedAt returns the latest time at which the entry is known to have held. It needs the lock.
//
// A name that was absent, and is not among the VMs created since, is still absent. That is enough to rule out a
// namesake of a VM found in another zone. It never shows that a Node has no VM.
func (s *shard[V]) confirmedAt(e *entry[V], sub *subscription) time.Time {
	if e.state == Absent && sub.searching && !sub.expected && !e.mayComeBack() && !e.asOf.Before(s.prefetch.base) {
		return later(e.asOf, s.prefetch.asOf)
	}
	return e.asOf
}

// mayComeBack reports whether a VM of this name has gone lately. If it is made again, it may keep its old
// creation time, and so not be among the newest.
func (e *entry[V]) mayComeBack() bool { return time.Since(e.goneAt) < recreateTime }

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
