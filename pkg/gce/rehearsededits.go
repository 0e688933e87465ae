package gce

import (
	"context"
	"fmt"
)

// Update records a change in place.
func (r *Rehearsal) Update(_ context.Context, _, changed Resource) error {
	return r.change(changed.Ref(), func(current Resource) (Resource, error) {
		return AfterUpdate(current, changed), mustExist(changed.Ref(), current)
	})
}

// AddPoolMembers records that VMs join a pool.
func (r *Rehearsal) AddPoolMembers(_ context.Context, pool Key, vms []Key) error {
	return rehearseEdit(r, Ref{KindTargetPool, pool}, func(p *TargetPool) { p.Members = p.Members.With(vms) })
}

// RemovePoolMembers records that VMs leave a pool.
func (r *Rehearsal) RemovePoolMembers(_ context.Context, pool Key, vms []Key) error {
	return rehearseEdit(r, Ref{KindTargetPool, pool}, func(p *TargetPool) { p.Members = p.Members.Without(vms) })
}

// AddGroupMembers records that VMs join a group.
func (r *Rehearsal) AddGroupMembers(_ context.Context, group Key, vms []Key) error {
	return rehearseEdit(r, Ref{KindInstanceGroup, group}, func(g *InstanceGroup) { g.Members = g.Members.With(vms) })
}

// RemoveGroupMembers records that VMs leave a group.
func (r *Rehearsal) RemoveGroupMembers(_ context.Context, group Key, vms []Key) error {
	return rehearseEdit(r, Ref{KindInstanceGroup, group}, func(g *InstanceGroup) { g.Members = g.Members.Without(vms) })
}

// SetFirewallTags records a rule's new target tags.
func (r *Rehearsal) SetFirewallTags(_ context.Context, rule Key, tags []string) error {
	return rehearseEdit(r, Ref{KindFirewall, rule}, func(f *Firewall) { f.TargetTags = sortedSet(tags) })
}

func rehearseEdit[T any, R interface {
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
