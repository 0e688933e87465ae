package loadbalancers

import (
	"slices"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// backends are the instance groups that internal load balancers should use.
type backends struct {
	present []*gce.InstanceGroup
	// absent are our groups that have yet to be made, and unread those of zones that have not answered.
	absent, unread []gce.Key
	// emptying groups stay with the backend services that have them, and join no other.
	emptying []gce.Key
	// partial means that some Node's zone is not known.
	partial bool
	// impatient lets a new backend service start without the groups that are late.
	impatient bool
}

func (j *job) readBackends(have parts) backends {
	b := backends{partial: j.site.hosts.Partial(), impatient: j.memory.impatient()}
	for _, zone := range j.site.hosts.Zones() {
		own := j.site.groupRef(zone)
		others, known := j.othersGroups(own.Scope)
		b.present = append(b.present, others...)
		if !known {
			b.unread = append(b.unread, own.Key)
		} else if j.needsOwnGroup(zone, others) {
			b.file(own.Key, gcecache.Read[*gce.InstanceGroup](j.view, own, anyAge))
		}
	}
	b.emptying = j.emptyingGroups(have)
	return b
}

// emptyingGroups returns our groups that are backends in a zone without hosts, and may still have members.
// lbhosts takes those out at its own pace, and dropping the group would take them all at once.
func (j *job) emptyingGroups(have parts) (groups []gce.Key) {
	for _, service := range every[*gce.BackendService](have) {
		for _, key := range service.Groups {
			if j.opts.SkipGroups || key != j.site.groupRef(key.Zone).Key || len(j.site.hosts.InZone(key.Zone)) > 0 {
				continue
			}
			group := gcecache.Read[*gce.InstanceGroup](j.view, j.site.groupRef(key.Zone), anyAge)
			if group.State == gcecache.Unknown || (group.State == gcecache.Present && group.Value.Members.Len() > 0) {
				groups = append(groups, key)
			}
		}
	}
	return groups
}

func (b *backends) file(key gce.Key, group gcecache.Answer[*gce.InstanceGroup]) {
	switch group.State {
	case gcecache.Present:
		b.present = append(b.present, group.Value)
	case gcecache.Absent:
		b.absent = append(b.absent, key)
	default:
		b.unread = append(b.unread, key)
	}
}

// othersGroups returns the zone's groups that we use but never write.
func (j *job) othersGroups(zone gce.Scope) (groups []*gce.InstanceGroup, known bool) {
	switch {
	case j.opts.SkipGroups:
		family := j.view.GroupsByPrefix(zone, j.site.id.InstanceGroup())
		return family.Value, family.State != gcecache.Unknown
	case j.opts.BorrowedGroupPrefix != "":
		family := j.view.GroupsByPrefix(zone, j.opts.BorrowedGroupPrefix)
		borrowed := slices.DeleteFunc(j.site.hosts.Borrow(family.Value), func(g *gce.InstanceGroup) bool { return g.Name == j.site.id.InstanceGroup() })
		return borrowed, family.State != gcecache.Unknown
	default:
		return nil, true
	}
}

func (j *job) needsOwnGroup(zone string, others []*gce.InstanceGroup) bool {
	homeless := len(j.site.hosts.InZone(zone))
	for _, group := range others {
		homeless -= j.site.hosts.Count(group.Members)
	}
	return homeless > 0 && !j.opts.SkipGroups
}

// groupsFor returns the sorted groups for a backend service, which is nil if it is yet to be made.
func (b backends) groupsFor(current *gce.BackendService) []gce.Key {
	var groups, unusable []gce.Key
	for _, group := range b.present {
		if usable(group) {
			groups = append(groups, group.Key)
		} else {
			unusable = append(unusable, group.Key)
		}
	}
	late := slices.Concat(b.absent, b.unread)
	if current == nil && !b.impatient {
		groups = slices.Concat(groups, late, unusable)
	}
	// A group leaves only when we are sure of all those that take its place.
	if current != nil && (b.partial || len(late) > 0 || len(groups) == 0) {
		groups = append(groups, current.Groups...)
	}
	for _, group := range b.emptying {
		if current != nil && slices.Contains(current.Groups, group) {
			groups = append(groups, group)
		}
	}
	return slices.Compact(slices.SortedFunc(slices.Values(groups), gce.Key.Compare))
}

// usable reports whether GCE takes a group as a backend. It needs a network, which
// it may have only from its first member.
func usable(group *gce.InstanceGroup) bool {
	return group.Network != (gce.Key{}) || group.Members.Len() > 0
}

func (b backends) has(ref gce.Ref) bool {
	return slices.ContainsFunc(b.present, func(group *gce.InstanceGroup) bool {
		return group.Ref() == ref && usable(group)
	})
}
