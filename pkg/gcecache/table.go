package gcecache

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// kind says how one kind of resource is read.
type kind[V any] struct {
	name string
	// A kind has list, get or both. One without list cannot be polled.
	list func(context.Context, gce.Scope, gce.Selector) (gce.Listing[V], error)
	get  func(context.Context, gce.Key) (V, error)
	// summarize, if set, lists only a few fields, and matchesSummary compares those fields.
	summarize      func(context.Context, gce.Scope, gce.Selector) (gce.Listing[V], error)
	matchesSummary func(cached, summary V) bool
	// source is the kind whose audit entries tell of changes to this one.
	source gce.Kind
	// interrupted, if set, reports whether a resource has been stopped or made again since the read before.
	interrupted func(before, after V) bool
	// prefix is listed whether or not a name under it has been asked for yet.
	prefix string
	// polled kinds are listed again and again while they have readers.
	polled bool
	// unfiltered kinds have a list that ignores the selector and reads everything.
	unfiltered bool
	// byPrefix kinds are keyed by a name prefix, which need not be a valid name.
	byPrefix bool
	// avoidsForeign kinds narrow their lists to leave out what has been listed before and had no reader. VMs do not,
	// since one without a reader may be about to get a Node.
	avoidsForeign bool
	// urgent kinds are what a joining Node waits for.
	urgent bool
	// succeedsWhenRefused kinds turn a 403 into an answer, so a good read does not show that the zone is usable.
	succeedsWhenRefused bool
	// maxAge is the age up to which an answer serves a new reader. It is also the longest interval between two
	// reads of an expected name that is Absent. Zero means two refresh intervals.
	maxAge time.Duration
}

// table holds the shards of one kind.
type table[V any] struct {
	kind[V]
	cache *Cache
	// turns are for the shards of unknown places.
	turns turns

	shardsMu sync.Mutex
	shards   map[gce.Scope]*shard[V]
}

func newTable[V any](c *Cache, k kind[V]) *table[V] {
	k.maxAge = cmp.Or(k.maxAge, 2*c.refresh)
	t := &table[V]{kind: k, cache: c, turns: newTurns(), shards: map[gce.Scope]*shard[V]{}}
	c.allTables = append(c.allTables, t)
	return t
}

func (t *table[V]) shard(scope gce.Scope) *shard[V] {
	t.shardsMu.Lock()
	defer t.shardsMu.Unlock()
	if s := t.shards[scope]; s != nil {
		return s
	}
	s := newShard(t, scope)
	t.shards[scope] = s
	t.cache.loops.add(s.run)
	return s
}

// existingShard returns nil if nobody has read the scope.
func (t *table[V]) existingShard(scope gce.Scope) *shard[V] {
	t.shardsMu.Lock()
	defer t.shardsMu.Unlock()
	return t.shards[scope]
}

func (t *table[V]) allShards() []*shard[V] {
	t.shardsMu.Lock()
	defer t.shardsMu.Unlock()
	return slices.Collect(maps.Values(t.shards))
}

// shardsIn returns the shards of a region and of its zones.
func (t *table[V]) shardsIn(region gce.Scope) []*shard[V] {
	t.shardsMu.Lock()
	defer t.shardsMu.Unlock()
	var shards []*shard[V]
	for scope, s := range t.shards {
		if scope.Project == region.Project && scope.Region == region.Region {
			shards = append(shards, s)
		}
	}
	return shards
}

// read answers for one name, and has the view's controller woken when that changes.
func (t *table[V]) read(v *View, key gce.Key, n readOptions) Answer[V] {
	if !t.unfiltered && !t.byPrefix && !gce.ValidName(key.Name) {
		return Answer[V]{State: Absent, AsOf: time.Now()}
	}
	s := t.shard(key.Scope)
	v.subscribed = append(v.subscribed, subscriptionRef{s, key.Name})
	return s.subscribe(v.reader, key.Name, n)
}
