package gcecache

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Insert creates a resource.
func (c *Cache) Insert(ctx context.Context, resource gce.Resource) error {
	made, err := c.client.Insert(ctx, resource)
	ref := resource.Ref()
	// A name that is taken may be that of an earlier attempt, which lists do not show yet.
	if err == nil || errors.Is(err, gce.ErrAlreadyExists) {
		c.resources[ref.Kind].shard(ref.Scope).noteCreated(ref.Name)
	}
	return c.store(ref, err, func(gce.Resource) (gce.Resource, State) { return made, Present })
}

// Update turns old into changed, in place.
func (c *Cache) Update(ctx context.Context, old, changed gce.Resource) error {
	err := c.client.Update(ctx, old, changed)
	return c.store(changed.Ref(), err, func(cached gce.Resource) (gce.Resource, State) {
		if updated := gce.AfterUpdate(cached, changed); updated != nil {
			return updated, Present
		}
		return nil, Unknown
	})
}

// Delete removes a resource. It is no error if there is none.
func (c *Cache) Delete(ctx context.Context, ref gce.Ref) error {
	err := c.client.Delete(ctx, ref)
	return c.store(ref, err, func(gce.Resource) (gce.Resource, State) { return nil, Absent })
}

// AddPoolMembers adds VMs to a pool, at most gce.MaxMembersPerCall.
func (c *Cache) AddPoolMembers(ctx context.Context, key gce.Key, vms []gce.Key) error {
	err := c.client.AddPoolMembers(ctx, key, vms)
	c.recheckInstances(vms, err)
	return storeEdit(c, gce.Ref{Kind: gce.KindTargetPool, Key: key}, err, func(pool *gce.TargetPool) {
		pool.Members = pool.Members.With(vms)
	})
}

// RemovePoolMembers removes VMs from a pool, at most gce.MaxMembersPerCall.
func (c *Cache) RemovePoolMembers(ctx context.Context, key gce.Key, vms []gce.Key) error {
	err := c.client.RemovePoolMembers(ctx, key, vms)
	return storeEdit(c, gce.Ref{Kind: gce.KindTargetPool, Key: key}, err, func(pool *gce.TargetPool) {
		pool.Members = pool.Members.Without(vms)
	})
}

// AddGroupMembers adds VMs to a group, at most gce.MaxMembersPerCall.
func (c *Cache) AddGroupMembers(ctx context.Context, key gce.Key, vms []gce.Key) error {
	err := c.client.AddGroupMembers(ctx, key, vms)
	c.recheckInstances(vms, err)
	return storeEdit(c, gce.Ref{Kind: gce.KindInstanceGroup, Key: key}, err, func(group *gce.InstanceGroup) {
		group.Members = group.Members.With(vms)
	})
}

// RemoveGroupMembers removes VMs from a group, at most gce.MaxMembersPerCall.
func (c *Cache) RemoveGroupMembers(ctx context.Context, key gce.Key, vms []gce.Key) error {
	err := c.client.RemoveGroupMembers(ctx, key, vms)
	return storeEdit(c, gce.Ref{Kind: gce.KindInstanceGroup, Key: key}, err, func(group *gce.InstanceGroup) {
		group.Members = group.Members.Without(vms)
	})
}

// AttachEndpoints adds endpoints to a group, at most gce.MaxEndpointsPerCall.
func (c *Cache) AttachEndpoints(ctx context.Context, key gce.Key, endpoints []gce.Endpoint) error {
	err := c.client.AttachEndpoints(ctx, key, endpoints)
	// GCE refuses the IP of a VM that has been replaced since we read it.
	if errors.Is(err, gce.ErrNotFound) || errors.Is(err, gce.ErrInvalid) {
		for _, endpoint := range endpoints {
			c.instances.shard(endpoint.VM.Scope).recheck(endpoint.VM.Name)
		}
	}
	return storeEdit(c, gce.Ref{Kind: gce.KindEndpointGroup, Key: key}, err, func(group *gce.EndpointGroup) {
		*group = *group.With(endpoints)
	})
}

// DetachEndpoints removes endpoints from a group, at most gce.MaxEndpointsPerCall. The group
// is then read again, since an attach may have cancelled the detach while its connections were drained.
func (c *Cache) DetachEndpoints(ctx context.Context, key gce.Key, endpoints []gce.Endpoint) error {
	err := c.client.DetachEndpoints(ctx, key, endpoints)
	return c.store(gce.Ref{Kind: gce.KindEndpointGroup, Key: key}, err, func(gce.Resource) (gce.Resource, State) { return nil, Unknown })
}

// SetFirewallTags replaces a rule's target tags with these.
func (c *Cache) SetFirewallTags(ctx context.Context, key gce.Key, tags []string) error {
	err := c.client.SetFirewallTags(ctx, key, tags)
	return storeEdit(c, gce.Ref{Kind: gce.KindFirewall, Key: key}, err, func(rule *gce.Firewall) {
		rule.TargetTags = slices.Sorted(slices.Values(tags))
	})
}

// WitnessInstance gets a VM from GCE and waits for the reply. Call it just before deleting something because the
// VM is gone: a list can be out of date, so it is not proof enough.
func (c *Cache) WitnessInstance(ctx context.Context, key gce.Key) (Answer[*gce.Instance], error) {
	return c.instances.shard(key.Scope).getOne(ctx, key.Name)
}

// recheckInstances has VMs read again when GCE could not find one of them.
func (c *Cache) recheckInstances(vms []gce.Key, err error) {
	if !errors.Is(err, gce.ErrNotFound) {
		return
	}
	for _, vm := range vms {
		c.instances.shard(vm.Scope).recheck(vm.Name)
	}
}

// storeEdit stores a write that changed part of a resource. edit is given a copy of the cached value.
func storeEdit[T any, R interface {
	*T
	gce.Resource
}](c *Cache, ref gce.Ref, err error, edit func(R)) error {
	return c.store(ref, err, func(cached gce.Resource) (gce.Resource, State) {
		if cached == nil {
			return nil, Unknown
		}
		changed := R(new(*cached.(R)))
		edit(changed)
		return changed, Present
	})
}

// store records the outcome of a write that has ended, and returns its error.
func (c *Cache) store(ref gce.Ref, err error, result func(cached gce.Resource) (gce.Resource, State)) error {
	s := c.resources[ref.Kind].shard(ref.Scope)
	s.storeWrite(ref.Name, func(e *entry[gce.Resource]) {
		if err != nil {
			// A failed write may have been applied in part, or shows that we were out of date.
			e.forget()
			s.noteUnknownOutcome(ref.Name, err)
			return
		}
		e.value, e.state = result(e.value)
		if e.state == Absent {
			e.writes.createdAt = time.Time{}
		} else {
			// A deletion also succeeds when there was nothing to delete, and that may leave no audit entry.
			c.events.expect(subject{ref.Project, ref.Kind}, time.Now().Add(-earlyEcho))
		}
	})
	return err
}

func (s *shard[V]) storeWrite(name string, edit func(*entry[V])) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.change(name, edit)
}

// change edits an entry so that no read that began earlier can change it back. It needs the lock.
func (s *shard[V]) change(name string, edit func(*entry[V])) {
	e := s.entry(name)
	edit(e)
	s.revision++
	e.revision = s.revision
	s.notify(name, e, true)
}

// recheck puts a name in the next batch, and goes on serving it meanwhile.
func (s *shard[V]) recheck(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entry(name)
	e.recheckAfter = time.Now()
	s.schedule(name, e)
}
