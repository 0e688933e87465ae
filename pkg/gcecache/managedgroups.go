package gcecache

import (
	"context"
	"errors"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// longestResize takes the place of LongestWrite for managed groups. It is as long as the client waits for any
// operation, because giving up on one too early could add a thousand VMs twice.
const longestResize = 15 * time.Minute

// ManagedGroup returns a managed instance group with its members. The answer also says
// whether an operation that no caller awaits is changing the group, or may be.
func (v *View) ManagedGroup(key gce.Key, since time.Time) Answer[*gce.ManagedGroup] {
	return v.cache.managedGroups.readWithOperations(v, gce.ManagedGroupRef(key), since, longestResize)
}

// CreateInstances adds members to a managed group. The group is then unknown until it has been read again.
func (c *Cache) CreateInstances(ctx context.Context, group gce.Key, names []string) error {
	return c.storeResize(group, c.client.CreateInstances(ctx, group, names))
}

// DeleteInstances deletes members of a managed group. The group is then unknown until it has been read again.
func (c *Cache) DeleteInstances(ctx context.Context, group gce.Key, members []gce.Key) error {
	return c.storeResize(group, c.client.DeleteInstances(ctx, group, members))
}

// AbandonInstances takes members out of a managed group. The group is then unknown until it has been read again.
func (c *Cache) AbandonInstances(ctx context.Context, group gce.Key, members []gce.Key) error {
	return c.storeResize(group, c.client.AbandonInstances(ctx, group, members))
}

// storeResize records the outcome of a write to a managed group, and returns its error.
func (c *Cache) storeResize(group gce.Key, err error) error {
	s := c.managedGroups.shard(group.Scope)
	s.storeWrite(group.Name, func(e *entry[*gce.ManagedGroup]) {
		e.forget()
		// A plain ErrAlreadyExists is about a VM's name, and does not suggest that an operation is running.
		if _, unknown := errors.AsType[*gce.UnknownOutcome](err); unknown {
			s.noteUnknownOutcome(group.Name, err)
		}
	})
	return err
}
