package model

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// A Service has one endpoint group for each pair of zone and subnet that holds a host. The planner makes
// and deletes the groups, and lbhosts fills them. A zone that does not answer holds up only its own groups.

// observeEndpointGroups adds to the Service's parts its groups in each zone that has answered.
func (p *servicePlanner) observeEndpointGroups() {
	zones, zonesErr := p.zones()
	groupNames := append(mapEach(p.Hosts.Subnets(), func(subnet gce.Key) string { return p.name.Backend.EndpointGroup(subnet.Name) }),
		p.name.Backend.Name())
	// Groups for a subnet that has lost its last Node could not be found otherwise.
	groupNames = append(groupNames, filter(p.Memory.notes.Groups, p.ClusterUID.Names)...)
	zones = slices.Concat(zones, p.Hosts.Zones())
	for _, group := range p.attachedEndpointGroups() {
		zones, groupNames = append(zones, group.Zone), append(groupNames, group.Name)
	}
	p.unreadZones, p.groupsErr = map[string]error{}, zonesErr
	for _, zone := range sortedSet(zones) {
		found, err := p.read(mapEach(sortedSet(groupNames), func(name string) gce.Ref { return p.endpointGroupRef(zone, name) })...)
		if err != nil {
			p.unreadZones[zone], p.groupsErr = err, cmp.Or(p.groupsErr, err)
			continue
		}
		p.sortByOwner(found, p.owns)
	}
	noted := mapEach(every[*gce.EndpointGroup](p.have), func(group *gce.EndpointGroup) string { return group.Name })
	if p.groupsErr != nil {
		noted = append(noted, p.Memory.notes.Groups...)
	}
	p.Memory.notes.Groups = filter(sortedSet(noted), func(name string) bool { return name != p.name.Backend.Name() })
}

func (c *Cluster) endpointGroupRef(zone, name string) gce.Ref {
	return gce.Ref{Kind: gce.KindEndpointGroup, Key: gce.Zonal(c.Region.Project, zone).Key(name)}
}

func (p *servicePlanner) attachedEndpointGroups() (groups []gce.Key) {
	for _, service := range every[*gce.BackendService](p.have) {
		groups = append(groups, service.EndpointGroups...)
	}
	return groups
}

func (p *servicePlanner) chooseEndpointGroups() backends {
	b := backends{kind: gce.KindEndpointGroup, partial: p.Hosts.Partial(), waitExpired: p.hostWaitExpired()}
	existing, attached := every[*gce.EndpointGroup](p.have), p.attachedEndpointGroups()
	for _, zone := range sortedSet(append(p.Hosts.Zones(), mapEach(attached, func(group gce.Key) string { return group.Zone })...)) {
		if err := p.unreadZones[zone]; err != nil {
			b.unread, b.readErr = append(b.unread, p.endpointGroupRef(zone, p.name.Backend.Name()).Key), cmp.Or(b.readErr, readErrOf(err))
			continue
		}
		for _, subnet := range p.Hosts.SubnetsIn(zone) {
			i := slices.IndexFunc(existing, func(group *gce.EndpointGroup) bool { return group.Zone == zone && group.Subnet.Name == subnet.Name })
			if i >= 0 {
				b.present = append(b.present, existing[i])
			} else if subnet != (gce.Key{}) {
				b.toCreate = append(b.toCreate, p.newEndpointGroup(zone, subnet))
			}
		}
	}
	// lbhosts drains such a group first. To drop it from the backend service would cut its connections.
	for _, group := range existing {
		if slices.Contains(attached, group.Key) && len(group.Endpoints) > 0 && !b.has(group.Ref()) {
			b.emptying = append(b.emptying, group.Key)
		}
	}
	if room := max(gce.MaxBackends-len(b.present)-len(b.emptying), 0); len(b.toCreate) > room {
		b.toCreate, b.tooMany = b.toCreate[:room], true
	}
	for _, group := range b.toCreate {
		// The other zones need not wait for a group that GCE keeps refusing.
		if len(b.present) == 0 || p.lastingFailure([]Step{p.newStep(Create, nil, group)}) == nil {
			b.absent = append(b.absent, group.Key)
		}
	}
	return b
}

// awaitZones keeps a load balancer from counting as converged while a zone's groups are being read. A failing read is a notice instead.
func (p *servicePlanner) awaitZones() error {
	for _, group := range p.backends.unread {
		if err := p.unreadZones[group.Zone]; p.backends.kind == gce.KindEndpointGroup && readErrOf(err) == nil {
			return err
		}
	}
	return nil
}

// readErrOf returns the failure behind the end of a pass, or nil if that only waits for an answer.
func readErrOf(err error) error {
	if w, waits := errors.AsType[waiting](err); waits {
		return w.readErr
	}
	return err
}

func (p *servicePlanner) newEndpointGroup(zone string, subnet gce.Key) *gce.EndpointGroup {
	ref := p.endpointGroupRef(zone, p.name.Backend.Name())
	if subnet.Name != p.mainSubnet().Name || p.have.has(ref) {
		ref.Name = p.name.Backend.EndpointGroup(subnet.Name)
	}
	return &gce.EndpointGroup{
		Key: ref.Key, Description: p.ClusterUID.EndpointGroupDescription(p.service), Network: p.Network, Subnet: subnet,
	}
}

// mainSubnet is the configured subnet, unless it holds no Node. Gardener's, for one, is only for internal IPs.
func (p *servicePlanner) mainSubnet() gce.Key {
	subnets := p.Hosts.Subnets()
	if len(subnets) == 0 || slices.ContainsFunc(subnets, func(subnet gce.Key) bool { return subnet.Name == p.Subnet.Name }) {
		return p.Subnet
	}
	return subnets[0]
}

// addEndpointGroups adds to the wanted parts the groups that a backend service has, or is to get.
func (p *servicePlanner) addEndpointGroups(service *gce.BackendService) {
	for _, group := range every[*gce.EndpointGroup](p.have) {
		if slices.Contains(service.EndpointGroups, group.Key) {
			p.want.add(group)
		}
	}
	for _, group := range p.backends.toCreate {
		p.want.add(group)
	}
}

// endpointsBehind takes lbhosts' word for which groups have their share of the hosts.
func (p *servicePlanner) endpointsBehind() (some, all bool) {
	present := p.backends.present
	all = len(present) > 0 && !slices.ContainsFunc(present, func(group gce.Resource) bool {
		return !slices.Contains(p.in.FilledGroups, group.Ref().Key)
	})
	// Under the Local policy a Service without Pods has no hosts, and that is all it needs.
	return slices.ContainsFunc(present, hasMembers) || (all && p.spec.localPort != 0), all
}
