package gcecache

import (
	"context"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// follower is notified of every name under a prefix.
type follower[V any] struct {
	prefix   string
	onChange func(name string, value V)
}

// Follow keeps every resource under a name prefix fresh until ctx ends, for a caller that cannot know the names.
// It returns once it has passed a complete list to onChange, or with ctx's error.
//
// onChange gets each resource and then each change, with nil for a resource that has gone. A successful write is
// reported before it returns, and a failed one once the resource has been read again. onChange must not block or
// use the cache.
func (c *Cache) Follow(
	ctx context.Context, kind gce.Kind, scope gce.Scope, prefix string, onChange func(name string, resource gce.Resource),
) error {
	s, f := c.resources[kind].shard(scope), &follower[gce.Resource]{prefix, onChange}
	s.follow(f)
	context.AfterFunc(ctx, func() { s.unfollow(f) })
	return s.listUntilDone(gce.WithCaller(ctx, "cache-miss", gce.Urgent))
}

// ListOnce returns the resources under a name prefix, and does not keep them fresh.
// The list also answers the readers of the same kind and scope.
func (c *Cache) ListOnce(ctx context.Context, kind gce.Kind, scope gce.Scope, prefix string) ([]gce.Resource, error) {
	found := map[string]gce.Resource{}
	s := c.resources[kind].shard(scope)
	f := &follower[gce.Resource]{prefix, func(name string, resource gce.Resource) { found[name] = resource }}
	s.follow(f)
	err := s.listAll(ctx)
	s.unfollow(f)
	maps.DeleteFunc(found, func(_ string, resource gce.Resource) bool { return resource == nil })
	return slices.Collect(maps.Values(found)), err
}

func (s *shard[V]) listUntilDone(ctx context.Context) error {
	backoff := retryBackoff
	for ctx.Err() == nil {
		err := s.listAll(ctx)
		if err == nil {
			break
		}
		if ctx.Err() == nil {
			s.log.Warn("Listing resources failed; will retry", zap.Error(err))
			sleep(ctx, backoff.Step())
		}
	}
	return ctx.Err()
}

func (s *shard[V]) follow(f *follower[V]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.followers = append(s.followers, f)
	for name, e := range s.entries {
		if e.state == Present && f.covers(name) {
			f.onChange(name, e.value)
		}
	}
}

func (s *shard[V]) unfollow(f *follower[V]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.followers = slices.DeleteFunc(s.followers, func(other *follower[V]) bool { return other == f })
}

func (f *follower[V]) covers(name string) bool { return strings.HasPrefix(name, f.prefix) }

// The methods below need the lock.

func (s *shard[V]) followed(name string) bool {
	return slices.ContainsFunc(s.followers, func(f *follower[V]) bool { return f.covers(name) })
}

func (s *shard[V]) notifyFollowers(name string, e *entry[V]) {
	for _, f := range s.followers {
		if e.state != Unknown && f.covers(name) {
			f.onChange(name, e.value)
		}
	}
}
