package model

import (
	"maps"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// backends are the instance groups, or the endpoint groups, that a backend service should use.
type backends struct {
	// kind is empty for a target pool, which has no groups.
	kind    gce.Kind
	present []gce.Resource
	// absent are our groups that have yet to be made, and unread those of zones that have not answered.
	absent, unread []gce.Key
	readErr        error
	// emptying groups stay with the backend services that have them, and join no other.
	emptying []gce.Key
	// partial means that some Node's zone is not known.
	partial bool
	// waitExpired lets a new backend service start without the groups that are late.
	waitExpired bool

	// toCreate holds the endpoint groups that do not exist yet. tooMany means that some Nodes can have none.
	toCreate []*gce.EndpointGroup
	tooMany  bool
}

func (p *servicePlanner) readBackends(kind names.Kind) backends {
	switch {
	case kind.OnInstanceGroups():
		return p.readInstanceGroups()
	case kind.OnEndpointGroups():
		return p.chooseEndpointGroups()
	default:
		return backends{}
	}
}

// assign gives a backend service its groups. old is nil if it is yet to be made.
func (b backends) assign(service, old *gce.BackendService) {
	if b.kind == gce.KindEndpointGroup {
		service.EndpointGroups = b.groupsFor(old)
	} else {
		service.Groups = b.groupsFor(old)
	}
}

func (b backends) groupsFor(old *gce.BackendService) []gce.Key {
	var groups, unusable []gce.Key
	for _, group := range b.present {
		if usable(group) {
			groups = append(groups, group.Ref().Key)
		} else {
			unusable = append(unusable, group.Ref().Key)
		}
	}
	late := slices.Concat(b.absent, b.unread)
	switch {
	case old == nil && !b.waitExpired:
		groups = slices.Concat(groups, late, unusable)
	case old == nil:
	case b.partial || len(late) > 0 || len(groups) == 0:
		// A group leaves only when we are sure of all those that take its place.
		groups = append(groups, b.groupsOf(old)...)
	default:
		groups = append(groups, filter(b.groupsOf(old), func(group gce.Key) bool { return slices.Contains(b.emptying, group) })...)
	}
	return slices.Compact(slices.SortedFunc(slices.Values(groups), gce.Key.Compare))
}

func (b backends) groupsOf(service *gce.BackendService) []gce.Key {
	if b.kind == gce.KindEndpointGroup {
		return service.EndpointGroups
	}
	return service.Groups
}

// fits reports whether a backend service has no group of the other kind.
func (b backends) fits(service *gce.BackendService) bool {
	return b.kind != "" && len(b.groupsOf(service)) == len(service.Backends())
}

// usable reports whether GCE takes a group as a backend. An instance
// group needs a network, which it may have only from its first member.
func usable(group gce.Resource) bool {
	instances, isInstanceGroup := group.(*gce.InstanceGroup)
	return !isInstanceGroup || instances.Network != (gce.Key{}) || instances.Members.Len() > 0
}

func hasMembers(group gce.Resource) bool {
	if instances, isInstanceGroup := group.(*gce.InstanceGroup); isInstanceGroup {
		return instances.Members.Len() > 0
	}
	return len(group.(*gce.EndpointGroup).Endpoints) > 0
}

func (b backends) has(ref gce.Ref) bool {
	return slices.ContainsFunc(b.present, func(group gce.Resource) bool { return group.Ref() == ref && usable(group) })
}

// following returns the parts as they are, except that backend services follow the Nodes into new zones.
func (b backends) following(have parts) parts {
	want := maps.Clone(have)
	for _, old := range filter(every[*gce.BackendService](have), b.fits) {
		service := *old
		b.assign(&service, old)
		want.add(&service)
	}
	return want
}

func (b backends) notices() (notices []Problem) {
	if b.readErr != nil {
		what := map[gce.Kind]string{gce.KindInstanceGroup: "an instance group", gce.KindEndpointGroup: "an endpoint group"}[b.kind]
		notices = append(notices, problemf(ReasonGCEError, "cannot read %s: %v", what, b.readErr))
	}
	if b.tooMany {
		notices = append(notices, problemf(ReasonBackendLimit, "the Nodes are in more pairs of zone and subnet than the %d groups "+
			"that a backend service takes, so some get no traffic", gce.MaxBackends))
	}
	return notices
}

// followHosts adds and removes the groups of the Service's backend service, and changes nothing else.
func (p *servicePlanner) followHosts() {
	for _, service := range every[*gce.BackendService](p.have) {
		kind := p.kindOf(service)
		if len(p.Steps) > 0 || (kind.OnInstanceGroups() && !p.HasID) {
			continue
		}
		p.backends = p.readBackends(kind)
		want := p.backends.following(parts{service.Ref(): service})
		for _, group := range p.backends.toCreate {
			if _, err := p.permitted([]Step{p.newStep(Create, nil, group)}); err == nil {
				want.add(group)
			}
		}
		_ = p.start(p.buildable(p.buildSteps(want), p.backends.has)...)
	}
}
