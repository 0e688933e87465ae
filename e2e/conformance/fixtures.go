package main

import (
	"cmp"
	"fmt"
	"path"

	compute "google.golang.org/api/compute/v1"
)

// What the questions are asked about. A method named after a resource makes one, and
// returns its link. One that starts with "new" only describes it, for a question to change first.

const (
	external, internal            = "EXTERNAL", "INTERNAL"
	ipv4Only, dualStack, ipv6Only = "IPV4_ONLY", "IPV4_IPV6", "IPV6_ONLY"
	machineType                   = "e2-micro"
	// These ranges are set aside for documentation, so no client has an address in them.
	noClients, noClientsIPv6 = "192.0.2.0/24", "2001:db8::/32"
)

func (s *scratch) name(role string) string { return s.prefix + "-" + role }

func base(link string) string { return path.Base(link) }

func (s *scratch) makeNetwork() {
	// Without the field, GCE makes a legacy network.
	network := &compute.Network{Name: s.name("network"), ForceSendFields: []string{"AutoCreateSubnetworks"}}
	s.network = s.do(s.Networks.Insert(s.id, network))
	s.subnet = s.do(s.Subnetworks.Insert(s.id, s.region, &compute.Subnetwork{
		Name: s.name("subnet"), Network: s.network, IpCidrRange: "10.200.0.0/24", StackType: dualStack, Ipv6AccessType: external,
	}))
}

func bootDisk(name string) []*compute.AttachedDisk {
	return []*compute.AttachedDisk{{Boot: true, AutoDelete: true, InitializeParams: &compute.AttachedDiskInitializeParams{
		DiskName: name, SourceImage: "projects/debian-cloud/global/images/family/debian-12",
	}}}
}

// newVM has no service account and no external IPv4 address.
func (s *scratch) newVM(role, stack string) *compute.Instance {
	nic := &compute.NetworkInterface{Network: s.network, Subnetwork: s.subnet, StackType: stack}
	if stack != ipv4Only {
		nic.Ipv6AccessConfigs = []*compute.AccessConfig{{Name: "external-ipv6", Type: "DIRECT_IPV6", NetworkTier: "PREMIUM"}}
	}
	return &compute.Instance{
		Name: s.name(role), MachineType: "zones/" + s.zone + "/machineTypes/" + machineType, CanIpForward: true,
		Disks: bootDisk(s.name(role + "-boot")), NetworkInterfaces: []*compute.NetworkInterface{nic},
		Tags: &compute.Tags{Items: []string{s.prefix}},
	}
}

func (s *scratch) vmWith(role, stack string) string {
	return s.do(s.Instances.Insert(s.id, s.zone, s.newVM(role, stack)))
}

func (s *scratch) vm(role string) string { return s.vmWith(role, ipv4Only) }

// absentVMs returns the links of n VMs that do not exist.
func (s *scratch) absentVMs(n int) (links []string) {
	for i := range n {
		links = append(links, s.vmLink(fmt.Sprint("absent-", i)))
	}
	return links
}

func (s *scratch) vmLink(role string) string {
	return fmt.Sprintf("https://www.googleapis.com/compute/v1/projects/%s/zones/%s/instances/%s", s.id, s.zone, s.name(role))
}

func references(vms []string) (refs []*compute.InstanceReference) {
	for _, vm := range vms {
		refs = append(refs, &compute.InstanceReference{Instance: vm})
	}
	return refs
}

func (s *scratch) pool(vms ...string) string {
	return s.do(s.TargetPools.Insert(s.id, s.region, &compute.TargetPool{Name: s.name("pool"), Instances: vms}))
}

func (s *scratch) addToPool(pool string, vms ...string) write {
	return s.TargetPools.AddInstance(s.id, s.region, base(pool), &compute.TargetPoolsAddInstanceRequest{Instances: references(vms)})
}

func (s *scratch) group(vms ...string) string {
	group := s.do(s.InstanceGroups.Insert(s.id, s.zone, &compute.InstanceGroup{Name: s.name("group")}))
	if len(vms) > 0 {
		s.do(s.addToGroup(group, vms...))
	}
	return group
}

func (s *scratch) addToGroup(group string, vms ...string) write {
	request := &compute.InstanceGroupsAddInstancesRequest{Instances: references(vms)}
	return s.InstanceGroups.AddInstances(s.id, s.zone, base(group), request)
}

func (s *scratch) removeFromGroup(group string, vms ...string) write {
	request := &compute.InstanceGroupsRemoveInstancesRequest{Instances: references(vms)}
	return s.InstanceGroups.RemoveInstances(s.id, s.zone, base(group), request)
}

func (s *scratch) endpointGroup(vms ...string) string {
	group := s.do(s.NetworkEndpointGroups.Insert(s.id, s.zone, &compute.NetworkEndpointGroup{
		Name: s.name("endpoints"), NetworkEndpointType: "GCE_VM_IP", Network: s.network, Subnetwork: s.subnet,
	}))
	if len(vms) > 0 {
		s.do(s.attach(group, vms...))
	}
	return group
}

func (s *scratch) attach(group string, vms ...string) write {
	request := &compute.NetworkEndpointGroupsAttachEndpointsRequest{}
	for _, vm := range vms {
		request.NetworkEndpoints = append(request.NetworkEndpoints, &compute.NetworkEndpoint{Instance: base(vm)})
	}
	return s.NetworkEndpointGroups.AttachNetworkEndpoints(s.id, s.zone, base(group), request)
}

func (s *scratch) newCheck(role string) *compute.HealthCheck {
	return &compute.HealthCheck{Name: s.name(role), Type: "TCP", TcpHealthCheck: &compute.TCPHealthCheck{Port: 80}}
}

func (s *scratch) check(role string) string {
	return s.do(s.RegionHealthChecks.Insert(s.id, s.region, s.newCheck(role)))
}

// newService makes the health check that the backend service needs.
func (s *scratch) newService(scheme, protocol string, groups ...string) *compute.BackendService {
	service := &compute.BackendService{
		Name: s.name("service"), LoadBalancingScheme: scheme, Protocol: protocol, HealthChecks: []string{s.check("check")},
	}
	if scheme == internal {
		service.Network = s.network
	}
	for _, group := range groups {
		service.Backends = append(service.Backends, &compute.Backend{Group: group, BalancingMode: "CONNECTION"})
	}
	return service
}

func (s *scratch) insertService(service *compute.BackendService) write {
	return s.RegionBackendServices.Insert(s.id, s.region, service)
}

func (s *scratch) service(scheme, protocol string, groups ...string) string {
	return s.do(s.insertService(s.newService(scheme, protocol, groups...)))
}

func (s *scratch) newPoolRule(pool, port string) *compute.ForwardingRule {
	return &compute.ForwardingRule{Name: s.name("rule-" + port), Target: pool, IPProtocol: "TCP", PortRange: port, NetworkTier: "PREMIUM"}
}

func (s *scratch) newInternalRule(service string, ports ...string) *compute.ForwardingRule {
	return &compute.ForwardingRule{
		Name: s.name("rule"), LoadBalancingScheme: internal, BackendService: service,
		IPProtocol: "TCP", Ports: ports, AllPorts: len(ports) == 0, Network: s.network, Subnetwork: s.subnet,
	}
}

func (s *scratch) insertRule(rule *compute.ForwardingRule) write {
	return s.ForwardingRules.Insert(s.id, s.region, rule)
}

// rule returns the forwarding rule as GCE then has it.
func (s *scratch) rule(rule *compute.ForwardingRule) *compute.ForwardingRule {
	s.do(s.insertRule(rule))
	return read(s, s.ForwardingRules.Get(s.id, s.region, rule.Name))
}

// address returns the address as GCE then has it.
func (s *scratch) address(address *compute.Address) *compute.Address {
	address.Name = cmp.Or(address.Name, s.name("address"))
	if address.AddressType != internal {
		address.NetworkTier = "PREMIUM" // The project's default may be another.
	}
	s.do(s.Addresses.Insert(s.id, s.region, address))
	return read(s, s.Addresses.Get(s.id, s.region, address.Name))
}

func (s *scratch) newFirewall(role string) *compute.Firewall {
	return &compute.Firewall{
		Name: s.name(role), Network: s.network, SourceRanges: []string{noClients}, TargetTags: []string{s.prefix},
		Allowed: []*compute.FirewallAllowed{{IPProtocol: "tcp", Ports: []string{"80"}}},
	}
}

func (s *scratch) insertRoute(destination, vm string) write {
	return s.Routes.Insert(s.id, &compute.Route{Name: s.name("route"), Network: s.network, DestRange: destination, NextHopInstance: vm})
}
