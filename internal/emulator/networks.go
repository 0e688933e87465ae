package emulator

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

// defaultRange is that of the configured subnetwork, or of a legacy network.
const defaultRange = "10.0.0.0/12"

func (e *Emulator) serveNetworks() {
	e.Networks = newCollection(e, kind[compute.Network]{
		api: "networks", name: "compute#network", scope: global,
		validate: validateNetwork, complete: e.completeNetwork, inUse: e.networkInUse,
	})
	e.Subnetworks = newCollection(e, kind[compute.Subnetwork]{
		api: "subnetworks", name: "compute#subnetwork", scope: regional, fingerprinted: true,
		validate: e.validateSubnetwork, complete: e.completeSubnetwork, inUse: e.subnetworkInUse,
		changed: func(subnet *compute.Subnetwork) { e.Networks.store.refresh(subnet.Network) },
	})
	e.Networks.store.serveLifecycle()
	e.Subnetworks.store.serveLifecycle()
	e.createNetwork()
}

func validateNetwork(_ key, network, _ *compute.Network) error {
	if network.AutoCreateSubnetworks || network.IPv4Range != "" {
		return invalid("resource.autoCreateSubnetworks", "true", "The emulator inserts only custom-mode networks.")
	}
	return nil
}

func (e *Emulator) validateSubnetwork(k key, subnet, _ *compute.Subnetwork) error {
	network, err := e.Networks.store.resolveBeside("resource.network", subnet.Network, k)
	if err != nil {
		return err
	}
	subnet.Network = network.SelfLink
	wanted, err := netip.ParsePrefix(subnet.IpCidrRange)
	overlaps := func(text string) bool {
		taken, _ := netip.ParsePrefix(text)
		return taken.Overlaps(wanted)
	}
	if err != nil || slices.ContainsFunc(e.rangesOf(network), overlaps) {
		return invalid("resource.ipCidrRange", subnet.IpCidrRange, "Must be a range that overlaps no other of the network.")
	}
	return nil
}

func (e *Emulator) networkInUse(k key) error {
	link := k.link()
	return inUseByAny(k, slices.Concat(
		e.Subnetworks.store.links(func(subnet *compute.Subnetwork) bool { return subnet.Network == link }),
		e.Firewalls.store.links(func(rule *compute.Firewall) bool { return rule.Network == link }),
		e.Routes.store.links(func(route *compute.Route) bool { return route.Network == link }),
		e.InstanceGroups.store.links(func(group *compute.InstanceGroup) bool { return group.Network == link })))
}

func (e *Emulator) subnetworkInUse(k key) error {
	link := k.link()
	return inUseByAny(k, slices.Concat(
		e.Instances.store.links(func(vm *compute.Instance) bool { return primaryNIC(vm).Subnetwork == link }),
		e.Addresses.store.links(func(address *compute.Address) bool { return address.Subnetwork == link }),
		e.ForwardingRules.store.links(func(rule *compute.ForwardingRule) bool { return rule.Subnetwork == link }),
		e.EndpointGroups.store.links(func(group *compute.NetworkEndpointGroup) bool { return group.Subnetwork == link })))
}

// createNetwork makes the configured network, with a subnetwork in each region.
func (e *Emulator) createNetwork() {
	if e.cfg.LegacyNetwork {
		e.Networks.store.put(e.cfg.network(), &compute.Network{Name: e.cfg.Network, IPv4Range: defaultRange})
		return
	}
	e.Networks.store.put(e.cfg.network(), &compute.Network{Name: e.cfg.Network, AutoCreateSubnetworks: e.cfg.AutoNetwork})
	for i, region := range e.cfg.regions() {
		k := place{e.cfg.NetworkProject, regional, region}.key("subnetworks", e.cfg.Subnetwork)
		cidr := fmt.Sprintf("10.%d.0.0/12", byte(16*i))
		if e.cfg.AutoNetwork {
			cidr = fmt.Sprintf("10.%d.0.0/20", 128+2*i%128)
		}
		e.Subnetworks.store.put(k, &compute.Subnetwork{Name: k.name, IpCidrRange: cidr, Ipv6AccessType: e.cfg.IPv6})
	}
}

func (e *Emulator) completeNetwork(k key, network, _ *compute.Network) {
	network.RoutingConfig = cmp.Or(network.RoutingConfig, &compute.NetworkRoutingConfig{RoutingMode: "REGIONAL"})
	network.GatewayIPv4 = gatewayOf(network.IPv4Range)
	network.Subnetworks = e.Subnetworks.store.links(func(subnet *compute.Subnetwork) bool { return subnet.Network == k.link() })
	if network.IPv4Range == "" {
		// Only a legacy network lacks this field.
		network.ForceSendFields = []string{"AutoCreateSubnetworks"}
	}
}

func (e *Emulator) completeSubnetwork(k key, subnet, old *compute.Subnetwork) {
	if old != nil {
		subnet.IpCidrRange = cmp.Or(subnet.IpCidrRange, old.IpCidrRange)
	}
	subnet.IpCidrRange = cmp.Or(subnet.IpCidrRange, fmt.Sprintf("10.%d.0.0/16", 128+len(e.Subnetworks.store.records[k.place])%128))
	subnet.Network = expandReference(cmp.Or(subnet.Network, e.cfg.network().link()), k.global(), "networks")
	subnet.GatewayAddress = gatewayOf(subnet.IpCidrRange)
	subnet.Purpose = cmp.Or(subnet.Purpose, "PRIVATE")
	e.completeSubnetworkIPv6(subnet, old)
}

func gatewayOf(cidr string) string {
	prefix, err := netip.ParsePrefix(cidr)
	if err != nil {
		return ""
	}
	return prefix.Masked().Addr().Next().String()
}

// subnetworkLink expands the subnetwork of the resource k, which defaults to the configured one.
func (e *Emulator) subnetworkLink(k key, ref string) string {
	if !e.cfg.LegacyNetwork {
		ref = cmp.Or(ref, e.cfg.Subnetwork)
	}
	return expandReference(ref, place{e.cfg.NetworkProject, regional, k.region()}, "subnetworks")
}

// internalRange is where the IPs of a subnetwork, given by its link, come from.
// A legacy network has none, and an outside edit may name one that is missing.
func (e *Emulator) internalRange(subnetwork string) netip.Prefix {
	cidr := defaultRange
	if subnet := e.Subnetworks.store.linked(subnetwork); subnet != nil {
		cidr = subnet.IpCidrRange
	}
	prefix, _ := netip.ParsePrefix(cidr)
	return prefix.Masked()
}

// findSubnetwork resolves the subnetwork that the resource k takes its IP from.
func (e *Emulator) findSubnetwork(k key, ref string) (*compute.Subnetwork, error) {
	subnet, err := e.Subnetworks.store.resolve("resource.subnetwork", ref, k)
	switch {
	case err != nil:
		return nil, err
	case lastSegment(subnet.Region) != k.location:
		return nil, invalid("resource.subnetwork", ref, "The subnetwork must be in the same region.")
	case !slices.Contains([]string{"PRIVATE", "PRIVATE_RFC_1918"}, subnet.Purpose):
		return nil, invalid("resource.subnetwork", ref, "The subnetwork's purpose must be PRIVATE.")
	}
	return subnet, nil
}

// placeInNetwork fills in an internal rule's network or subnetwork from the other.
func (e *Emulator) placeInNetwork(k key, rule *compute.ForwardingRule) error {
	if rule.Subnetwork == "" {
		return e.chooseSubnetwork(k, rule)
	}
	subnet, err := e.findSubnetwork(k, rule.Subnetwork)
	if err != nil {
		return err
	}
	network, err := e.Networks.store.resolve("resource.network", cmp.Or(rule.Network, subnet.Network), k)
	if err != nil {
		return err
	}
	if network.SelfLink != subnet.Network {
		return invalid("resource.subnetwork", rule.Subnetwork, "The subnetwork is not in the network.")
	}
	rule.Network, rule.Subnetwork = subnet.Network, subnet.SelfLink
	return nil
}

func (e *Emulator) chooseSubnetwork(k key, rule *compute.ForwardingRule) error {
	network, err := e.Networks.store.resolve("resource.network", cmp.Or(rule.Network, "global/networks/default"), k)
	if err != nil {
		return err
	}
	if rule.Network = network.SelfLink; network.IPv4Range != "" {
		return nil
	}
	for _, link := range network.Subnetworks {
		if network.AutoCreateSubnetworks && lastSegment(e.Subnetworks.store.linked(link).Region) == k.location {
			rule.Subnetwork = link
			return nil
		}
	}
	return invalid("resource.subnetwork", "", "A subnetwork must be specified for a network in custom subnet mode.")
}
