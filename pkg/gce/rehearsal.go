package gce

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
)

// Rehearsal is a dry-run Client. It records each write instead of sending it, and its reads show GCE as the
// recorded writes would have left it. A write that it cannot simulate is refused.
type Rehearsal struct {
	*Client

	mu     sync.Mutex
	writes []Write
	// read holds the resources as GCE has them. written overrides it, with nil for a deleted one.
	read, written map[Ref]Resource
	resized       map[Key][]Write
	lastIP        netip.Addr
}

// Write is a write that was not sent.
type Write struct {
	Ref
	// Before is nil for an insert, and After for a deletion. Both are nil for a managed group.
	Before, After Resource
	// Created, Deleted and Abandoned are VMs of a managed group.
	Created, Deleted, Abandoned []string
}

// NewRehearsal returns a Rehearsal on a read-only Client.
func NewRehearsal(ctx context.Context, opts Options) (*Rehearsal, error) {
	client, err := NewReadOnly(ctx, opts)
	if err != nil {
		return nil, err
	}
	return &Rehearsal{
		Client: client, read: map[Ref]Resource{}, written: map[Ref]Resource{}, resized: map[Key][]Write{},
		lastIP: netip.IPv4Unspecified(),
	}, nil
}

// Writes returns the writes so far, oldest first.
func (r *Rehearsal) Writes() []Write {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.writes)
}

// List returns the selected resources as the writes would have left them.
func (r *Rehearsal) List(ctx context.Context, kind Kind, scope Scope, selector Selector) (Listing[Resource], error) {
	listing, err := r.Client.List(ctx, kind, scope, selector)
	if err != nil {
		return listing, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, resource := range listing.Items {
		r.read[resource.Ref()] = resource
	}
	for ref, resource := range r.written {
		switch {
		case ref.Kind != kind || ref.Scope != scope || !selector.Matches(ref.Name):
		case resource == nil:
			delete(listing.Items, ref.Name)
		default:
			listing.Items[ref.Name] = resource
		}
	}
	return listing, nil
}

// ListRecentOperations finds none. A rehearsal shows what would follow from GCE as it is now.
func (r *Rehearsal) ListRecentOperations(context.Context, Scope) ([]Operation, error) {
	return nil, nil
}

// Insert records a creation. An IP that GCE would choose is one of 0.0.0.1, 0.0.0.2 and so on.
func (r *Rehearsal) Insert(_ context.Context, resource Resource) (made Resource, err error) {
	err = r.change(resource.Ref(), func(current Resource) (Resource, error) {
		if current != nil {
			return nil, &failure{ErrAlreadyExists, fmt.Sprintf("%s exists already", resource.Ref())}
		}
		made = resource
		if descriptor, _ := resource.Ref().Kind.Descriptor(); descriptor.simulateInsert != nil {
			made = descriptor.simulateInsert(r, resource)
		}
		return made, nil
	})
	return made, err
}

// Delete records a deletion. It is no error if there is nothing to delete.
func (r *Rehearsal) Delete(_ context.Context, ref Ref) error {
	return r.change(ref, func(Resource) (Resource, error) { return nil, nil })
}

func (r *Rehearsal) change(ref Ref, next func(current Resource) (Resource, error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	before, overridden := r.written[ref]
	if !overridden {
		before = r.read[ref]
	}
	after, err := next(before)
	if err != nil || (before == nil && after == nil) {
		return err
	}
	if after != nil {
		if err := validate(after); err != nil {
			return err
		}
	}
	r.written[ref] = after
	r.writes = append(r.writes, Write{Ref: ref, Before: before, After: after})
	return nil
}

// orPlaceholder returns ip or, if that is empty, the next IP of 0.0.0.0/8 or 100::/64, which no VPC may use.
func (r *Rehearsal) orPlaceholder(ip string, ipv6 bool) string {
	if ip != "" {
		return ip
	}
	r.lastIP = r.lastIP.Next()
	if ipv6 {
		block := [16]byte{0: 1}
		copy(block[8:], r.lastIP.AsSlice())
		return netip.AddrFrom16(block).String()
	}
	return r.lastIP.String()
}

// Update records a change in place.
func (r *Rehearsal) Update(_ context.Context, _, changed Resource) error {
	return r.change(changed.Ref(), func(current Resource) (Resource, error) {
		return AfterUpdate(current, changed), mustExist(changed.Ref(), current)
	})
}

// AddPoolMembers records that VMs join a pool.
func (r *Rehearsal) AddPoolMembers(_ context.Context, pool Key, vms []Key) error {
	return recordEdit(r, Ref{KindTargetPool, pool}, func(p *TargetPool) { p.Members = p.Members.With(vms) })
}

// RemovePoolMembers records that VMs leave a pool.
func (r *Rehearsal) RemovePoolMembers(_ context.Context, pool Key, vms []Key) error {
	return recordEdit(r, Ref{KindTargetPool, pool}, func(p *TargetPool) { p.Members = p.Members.Without(vms) })
}

// AddGroupMembers records that VMs join a group.
func (r *Rehearsal) AddGroupMembers(_ context.Context, group Key, vms []Key) error {
	return recordEdit(r, Ref{KindInstanceGroup, group}, func(g *InstanceGroup) { g.Members = g.Members.With(vms) })
}

// RemoveGroupMembers records that VMs leave a group.
func (r *Rehearsal) RemoveGroupMembers(_ context.Context, group Key, vms []Key) error {
	return recordEdit(r, Ref{KindInstanceGroup, group}, func(g *InstanceGroup) { g.Members = g.Members.Without(vms) })
}

// AttachEndpoints records that VMs join an endpoint group.
func (r *Rehearsal) AttachEndpoints(_ context.Context, group Key, endpoints []Endpoint) error {
	return recordEdit(r, Ref{KindEndpointGroup, group}, func(g *EndpointGroup) { *g = *g.With(endpoints) })
}

// DetachEndpoints records that VMs leave an endpoint group.
func (r *Rehearsal) DetachEndpoints(_ context.Context, group Key, endpoints []Endpoint) error {
	return recordEdit(r, Ref{KindEndpointGroup, group}, func(g *EndpointGroup) { *g = *g.Without(endpoints) })
}

// SetFirewallTags records a rule's new target tags.
func (r *Rehearsal) SetFirewallTags(_ context.Context, rule Key, tags []string) error {
	return recordEdit(r, Ref{KindFirewall, rule}, func(f *Firewall) { f.TargetTags = sortedSet(tags) })
}

func recordEdit[T any, R interface {
	*T
	Resource
}](r *Rehearsal, ref Ref, edit func(R)) error {
	return r.change(ref, func(current Resource) (Resource, error) {
		if err := mustExist(ref, current); err != nil {
			return nil, err
		}
		return copyWith(current.(R), edit), nil
	})
}

func mustExist(ref Ref, current Resource) error {
	if current == nil {
		return &failure{ErrNotFound, fmt.Sprintf("%s does not exist", ref)}
	}
	return nil
}

func copyWith[T any, P ~*T](value P, edit func(P)) P {
	changed := P(new(*value))
	edit(changed)
	return changed
}

// CreateInstances records new members of a managed group, whose VMs then exist at once.
func (r *Rehearsal) CreateInstances(_ context.Context, group Key, names []string) error {
	r.resize(Write{Ref: Ref{KindManagedGroup, group}, Created: names})
	return nil
}

// DeleteInstances records that members leave a managed group. Their VMs can still be read.
func (r *Rehearsal) DeleteInstances(_ context.Context, group Key, members []Key) error {
	r.resize(Write{Ref: Ref{KindManagedGroup, group}, Deleted: mapEach(members, memberName)})
	return nil
}

// AbandonInstances records that members leave a managed group, and that their VMs stay.
func (r *Rehearsal) AbandonInstances(_ context.Context, group Key, members []Key) error {
	r.resize(Write{Ref: Ref{KindManagedGroup, group}, Abandoned: mapEach(members, memberName)})
	return nil
}

func memberName(member Key) string { return member.Name }

// GetManagedGroup returns a group as the writes would have left it.
func (r *Rehearsal) GetManagedGroup(ctx context.Context, key Key) (*ManagedGroup, error) {
	group, err := r.Client.GetManagedGroup(ctx, key)
	if err == nil {
		r.overlay(group)
	}
	return group, err
}

// ListManagedGroups returns the selected groups as the writes would have left them.
func (r *Rehearsal) ListManagedGroups(
	ctx context.Context, scope Scope, selector Selector,
) (Listing[*ManagedGroup], error) {
	groups, err := r.Client.ListManagedGroups(ctx, scope, selector)
	for _, group := range groups.Items {
		r.overlay(group)
	}
	return groups, err
}

func (r *Rehearsal) resize(write Write) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writes = append(r.writes, write)
	r.resized[write.Key] = append(r.resized[write.Key], write)
}

// overlay applies the recorded writes to a group. It edits in place, so the group must not be shared yet.
func (r *Rehearsal) overlay(group *ManagedGroup) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := len(group.Members)
	for _, write := range r.resized[group.Key] {
		gone := slices.Concat(write.Deleted, write.Abandoned)
		group.Members = slices.DeleteFunc(group.Members, func(m ManagedInstance) bool { return slices.Contains(gone, m.Name) })
		for _, name := range write.Created {
			group.Members = append(group.Members, ManagedInstance{Key: group.Scope.Key(name), Exists: true})
		}
	}
	group.TargetSize += len(group.Members) - before
	slices.SortFunc(group.Members, func(a, b ManagedInstance) int { return a.Compare(b.Key) })
}
