package emulator

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
)

const (
	endpointGroups                    = "networkEndpointGroups"
	maxEndpoints, maxEndpointsPerCall = 10_000, 500
)

// endpoint is a member of a GCE_VM_IP group, the only type that is modelled.
type endpoint struct {
	vm, ip string
	// attachment changes with each attach. A detach removes only the attachment that it began with.
	attachment uint64
	draining   bool
}

func isEndpointGroup(link string) bool { return strings.Contains(link, "/"+endpointGroups+"/") }

func (e *Emulator) serveEndpointGroups() {
	e.EndpointGroups = newCollection(e, kind[compute.NetworkEndpointGroup]{
		api: endpointGroups, name: "compute#networkEndpointGroup", scope: zonal,
		validate: e.validateEndpointGroup, complete: e.completeEndpointGroup, inUse: e.groupInUse,
		removed: func(k key) { delete(e.endpoints, k) },
	})
	s := e.EndpointGroups.store
	s.serveLifecycle()
	serveAction(s, s.action("attachNetworkEndpoints"), e.planAttach)
	serveAction(s, s.action("detachNetworkEndpoints"), e.planDetach)
	e.serve(listRoute[compute.NetworkEndpointWithHealthStatus](s.action("listNetworkEndpoints")), e.listEndpoints)
}

// Endpoints returns the names of an endpoint group's VMs, sorted. Those that are being drained are among them.
func (e *Emulator) Endpoints(zone, group string) (names []string, err error) {
	defer e.EndpointGroups.lock()()
	k := e.EndpointGroups.key(zone, group)
	_, err = e.EndpointGroups.store.get(k)
	for _, member := range e.endpoints[k] {
		names = append(names, member.vm)
	}
	return names, err
}

// SetEndpoints replaces an endpoint group's members with the named VMs, which must exist in its zone and subnetwork.
func (e *Emulator) SetEndpoints(zone, group string, names ...string) error {
	defer e.EndpointGroups.lock()()
	k := e.EndpointGroups.key(zone, group)
	stored, err := e.EndpointGroups.store.get(k)
	if err != nil {
		return err
	}
	members := make([]endpoint, len(names))
	for i, name := range names {
		if members[i], err = e.newEndpoint(k, stored, &compute.NetworkEndpoint{Instance: name}); err != nil {
			return err
		}
	}
	e.storeEndpoints(k, members)
	e.logOutsideEdit(k, "attachNetworkEndpoints")
	return nil
}

func (e *Emulator) storeEndpoints(k key, members []endpoint) {
	slices.SortFunc(members, func(a, b endpoint) int { return cmp.Compare(a.vm, b.vm) })
	e.endpoints[k] = members
	_ = e.EndpointGroups.store.edit(k, func(*compute.NetworkEndpointGroup) {})
}

func (e *Emulator) leaveEndpointGroups(vm key) {
	for k, members := range e.endpoints {
		if i := indexOfVM(members, vm.name); i >= 0 && k.place == vm.place {
			e.storeEndpoints(k, slices.Delete(members, i, i+1))
		}
	}
}

func indexOfVM(members []endpoint, vm string) int {
	return slices.IndexFunc(members, func(member endpoint) bool { return member.vm == vm })
}

func (e *Emulator) completeEndpointGroup(k key, group, _ *compute.NetworkEndpointGroup) {
	group.NetworkEndpointType = cmp.Or(group.NetworkEndpointType, "GCE_VM_IP")
	group.Network = expandReference(cmp.Or(group.Network, e.cfg.Network), e.cfg.network().place, "networks")
	group.Subnetwork = e.subnetworkLink(k, group.Subnetwork)
	group.Size, group.ForceSendFields = int64(len(e.endpoints[k])), []string{"Size"}
}

func (e *Emulator) validateEndpointGroup(k key, group, _ *compute.NetworkEndpointGroup) error {
	switch {
	case group.NetworkEndpointType != "GCE_VM_IP":
		return invalid("resource.networkEndpointType", group.NetworkEndpointType, "Only GCE_VM_IP is modelled.")
	case group.DefaultPort != 0:
		return invalid("resource.defaultPort", strconv.FormatInt(group.DefaultPort, 10), "A GCE_VM_IP group has no port.")
	case group.Subnetwork == "":
		return required("resource.subnetwork")
	}
	// A group is placed in its network by the same rules as an internal forwarding rule.
	placed := &compute.ForwardingRule{Network: cmp.Or(group.Network, "global/networks/default"), Subnetwork: group.Subnetwork}
	err := e.placeInNetwork(place{k.project, regional, k.region()}.key(k.collection, k.name), placed)
	group.Network, group.Subnetwork = placed.Network, placed.Subnetwork
	return err
}

func checkEndpointBatch(batch []*compute.NetworkEndpoint) error {
	if len(batch) == 0 || slices.Contains(batch, nil) {
		return required("resource.networkEndpoints")
	}
	return checkSize("resource.networkEndpoints", len(batch), maxEndpointsPerCall)
}

func (e *Emulator) newEndpoint(k key, group *compute.NetworkEndpointGroup, sent *compute.NetworkEndpoint) (endpoint, error) {
	name := lastSegment(sent.Instance)
	vm, err := e.Instances.store.get(k.key("instances", name))
	if err != nil {
		return endpoint{}, err
	}
	nic, ip := primaryNIC(vm), cmp.Or(sent.IpAddress, sent.Ipv6Address)
	switch {
	case strings.Contains(sent.Instance, "/") && !strings.Contains(sent.Instance, "zones/"+k.location+"/"):
		return endpoint{}, invalid("resource.instance", sent.Instance, "The instance must be in the group's zone.")
	case sent.Port != 0 || (sent.IpAddress != "" && sent.Ipv6Address != ""):
		return endpoint{}, invalid("resource.networkEndpoints", name, "A GCE_VM_IP endpoint has one IP, and no port.")
	case nic.Subnetwork != group.Subnetwork:
		return endpoint{}, invalid("resource.instance", name, "The instance is expected to be in the subnetwork "+pathOf(group.Subnetwork)+".")
	case ip != "" && ip != nic.NetworkIP && !sameIP(ip, ipv6Of(nic)):
		return endpoint{}, invalid("resource.ipAddress", ip, "Specified IP address doesn't belong to the (sub)network or to the instance.")
	case ip == "" && nic.NetworkIP == "" && ipv6Of(nic) == "":
		return endpoint{}, notReady(k.key("instances", name))
	}
	e.serial++
	return endpoint{vm: name, ip: cmp.Or(ip, nic.NetworkIP, ipv6Of(nic)), attachment: e.serial}, nil
}

func (e *Emulator) planAttach(
	c *call, group *compute.NetworkEndpointGroup, request *compute.NetworkEndpointGroupsAttachEndpointsRequest,
) (func(), error) {
	if err := checkEndpointBatch(request.NetworkEndpoints); err != nil {
		return nil, err
	}
	members := slices.Clone(e.endpoints[c.key])
	isExternal := slices.ContainsFunc(e.BackendServices.store.where(hasBackend(c.key)), func(service *compute.BackendService) bool {
		return service.LoadBalancingScheme == external
	})
	err := eachInBatch(e, c, request.NetworkEndpoints, func(sent *compute.NetworkEndpoint) error {
		added, err := e.newEndpoint(c.key, group, sent)
		switch i := indexOfVM(members, added.vm); {
		case err != nil:
			return err
		case isExternal && e.refusedExternally(added):
			return errIPv6Only(added)
		case i < 0:
			members = append(members, added)
		case members[i].draining && sameIP(members[i].ip, added.ip):
			members[i] = added // That cancels the detach.
		default:
			return e.redundant(alreadyMember(c.key.key("instances", added.vm), c.key))
		}
		return nil
	})
	if len(members) > maxEndpoints {
		err = limitExceeded("MAX_ENDPOINTS_PER_NEG", c.key.path(), maxEndpoints)
	}
	return func() { e.storeEndpoints(c.key, members) }, err
}

func (e *Emulator) refusedExternally(member endpoint) bool {
	return e.answers.IPv6OnlyVMsOnlyInternal && isIPv6(member.ip)
}

func errIPv6Only(member endpoint) error {
	return invalid("resource.instance", member.vm, "An external backend service takes no IPv6-only endpoint.")
}

// checkExternalEndpoints is for a group that is a backend of a service which is being written.
func (e *Emulator) checkExternalEndpoints(service *compute.BackendService, link string) error {
	group, _ := parseReference("", link, "", zonal, endpointGroups)
	if i := slices.IndexFunc(e.endpoints[group], e.refusedExternally); i >= 0 && service.LoadBalancingScheme == external {
		return errIPv6Only(e.endpoints[group][i])
	}
	return nil
}

// planDetach has the operation last for as long as the group's backend services drain connections.
func (e *Emulator) planDetach(
	c *call, _ *compute.NetworkEndpointGroup, request *compute.NetworkEndpointGroupsDetachEndpointsRequest,
) (func(), error) {
	if err := checkEndpointBatch(request.NetworkEndpoints); err != nil {
		return nil, err
	}
	members := slices.Clone(e.endpoints[c.key])
	var named []uint64
	err := eachInBatch(e, c, request.NetworkEndpoints, func(sent *compute.NetworkEndpoint) error {
		name, ip := lastSegment(sent.Instance), cmp.Or(sent.IpAddress, sent.Ipv6Address)
		i := indexOfVM(members, name)
		if i < 0 || (ip != "" && !sameIP(ip, members[i].ip)) {
			return e.redundant(notMember(c.key.key("instances", name), c.key))
		}
		named = append(named, members[i].attachment)
		return nil
	})
	if c.accepted {
		return func() {
			e.storeEndpoints(c.key, slices.DeleteFunc(members, func(m endpoint) bool { return slices.Contains(c.drained, m.attachment) }))
		}, nil
	}
	c.drained = named
	c.drain = func() (lasts time.Duration, end func()) {
		for _, service := range e.BackendServices.store.where(hasBackend(c.key)) {
			lasts = max(lasts, time.Duration(service.ConnectionDraining.DrainingTimeoutSec)*time.Second)
		}
		e.markDraining(c, true)
		return lasts, func() { e.markDraining(c, false) }
	}
	return nil, err
}

func (e *Emulator) markDraining(c *call, draining bool) {
	for i, member := range e.endpoints[c.key] {
		if slices.Contains(c.drained, member.attachment) {
			e.endpoints[c.key][i].draining = draining
		}
	}
}

func (e *Emulator) listEndpoints(c *call) ([]byte, error) {
	_, badBody := decode[compute.NetworkEndpointGroupsListEndpointsRequest](c.body)
	query, badQuery := parseListQuery[compute.NetworkEndpointWithHealthStatus](c)
	var records []*record[compute.NetworkEndpointWithHealthStatus]
	e.mu.Lock()
	_, missing := e.EndpointGroups.store.getReady(c.key)
	for _, member := range e.endpoints[c.key] {
		shown := &compute.NetworkEndpoint{Instance: member.vm, IpAddress: member.ip}
		if isIPv6(member.ip) {
			shown.IpAddress, shown.Ipv6Address = "", spell(member.ip)
		}
		value := &compute.NetworkEndpointWithHealthStatus{NetworkEndpoint: shown}
		records = append(records, &record[compute.NetworkEndpointWithHealthStatus]{name: member.vm, value: value})
	}
	e.mu.Unlock()
	if err := cmp.Or(badBody, badQuery, missing); err != nil {
		return nil, err
	}
	return listPage(e, c, query, "compute#networkEndpointGroupsListNetworkEndpoints", records)
}
