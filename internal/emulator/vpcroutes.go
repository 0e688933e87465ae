package emulator

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// autoModeRange is set aside for the subnetworks of an auto-mode network, in
// present regions and future ones.
var autoModeRange = netip.MustParsePrefix("10.128.0.0/9")

func (e *Emulator) serveRoutes() {
	e.Routes = newCollection(e, kind[compute.Route]{
		api: "routes", name: "compute#route", scope: global,
		validate: e.validateRoute, complete: e.completeRoute,
	})
	e.Routes.store.serveLifecycle()
}

// SetPeeringInProgress says whether a peering of the network is changing.
// While one is, a write to a route gets a 400 that asks to try again later.
func (e *Emulator) SetPeeringInProgress(inProgress bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.peering = inProgress
}

func (e *Emulator) checkNoPeering(c *call) error {
	if !e.peering || c.route.collection != "routes" {
		return nil
	}
	return badRequest("badRequest", "BAD_REQUEST",
		"There is a peering operation in progress on the local or peer network. Try again later.")
}

func (e *Emulator) completeRoute(k key, r, _ *compute.Route) {
	r.Network = expandReference(cmp.Or(r.Network, e.cfg.Network), k.place, "networks")
	if vm, err := parseReference("", r.NextHopInstance, k.project, zonal, "instances"); err == nil {
		r.NextHopInstance = vm.link()
	}
	if !slices.Contains(r.ForceSendFields, "Priority") {
		r.Priority = cmp.Or(r.Priority, 1000)
	}
	r.ForceSendFields, r.NullFields = []string{"Priority"}, nil
	r.Warnings = e.routeWarnings(r)
}

// routeWarnings describes a next hop that GCE accepts, but that drops the
// traffic. They are those of the moment at which the route is written.
func (e *Emulator) routeWarnings(r *compute.Route) []*compute.RouteWarnings {
	link := r.NextHopInstance
	if r.NextHopIp != "" {
		holders := e.vmsOn(r.NextHopIp)
		if len(holders) == 0 {
			message := "Next hop ip address '" + r.NextHopIp + "' is not assigned to an instance on the network."
			return []*compute.RouteWarnings{{Code: "NEXT_HOP_ADDRESS_NOT_ASSIGNED", Message: message}}
		}
		link = holders[0]
	}
	if vm := e.Instances.store.linked(link); vm != nil && !vm.CanIpForward {
		message := "Next hop instance '" + link + "' cannot forward ip traffic."
		return []*compute.RouteWarnings{{Code: "NEXT_HOP_CANNOT_IP_FORWARD", Message: message}}
	}
	return nil
}

func (e *Emulator) validateRoute(k key, r, _ *compute.Route) error {
	destination, err := netip.ParsePrefix(r.DestRange)
	switch {
	case r.DestRange == "":
		return required("resource.destRange")
	case err != nil || destination != destination.Masked():
		return invalid("resource.destRange", r.DestRange, "Must be a CIDR range with no host bits set.")
	case r.Priority < 0 || r.Priority > 65535:
		return invalid("resource.priority", strconv.FormatInt(r.Priority, 10), "Must be from 0 to 65535.")
	}
	network, err := e.Networks.store.resolveBeside("resource.network", cmp.Or(r.Network, "global/networks/default"), k)
	if err != nil {
		return err
	}
	r.Network = network.SelfLink
	return cmp.Or(e.checkOutsideSubnetworks(destination, network), e.checkNextHop(k, r, network))
}

// checkOutsideSubnetworks allows a destination that is broader than a subnetwork's range.
func (e *Emulator) checkOutsideSubnetworks(destination netip.Prefix, network *compute.Network) error {
	for _, text := range e.rangesOf(network) {
		if local, err := netip.ParsePrefix(text); err == nil && local.Bits() <= destination.Bits() && local.Overlaps(destination) {
			return invalid("resource.destRange", destination.String(), "It lies within "+text+", a range of the network.")
		}
	}
	return nil
}

func (e *Emulator) rangesOf(network *compute.Network) []string {
	ranges := []string{network.IPv4Range}
	if network.AutoCreateSubnetworks {
		ranges = append(ranges, autoModeRange.String())
	}
	for _, subnet := range e.Subnetworks.store.where(func(s *compute.Subnetwork) bool { return s.Network == network.SelfLink }) {
		ranges = append(ranges, subnet.IpCidrRange)
		for _, secondary := range subnet.SecondaryIpRanges {
			ranges = append(ranges, secondary.IpCidrRange)
		}
	}
	return ranges
}

func (e *Emulator) checkNextHop(k key, r *compute.Route, network *compute.Network) error {
	const field = "resource.nextHopInstance"
	if (r.NextHopInstance == "") == (r.NextHopIp == "") || r.NextHopGateway+r.NextHopIlb+r.NextHopVpnTunnel != "" {
		return invalid(field, r.NextHopInstance, "The emulator takes an instance or an IP as the one next hop.")
	}
	if r.NextHopIp != "" {
		return e.checkNextHopIP(r, network)
	}
	vm, err := e.Instances.store.resolve(field, r.NextHopInstance, k)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(pathOf(vm.SelfLink), "projects/"+k.project+"/") {
		return invalid(field, r.NextHopInstance, "The instance must be in the route's project.")
	}
	inNetwork := func(nic *compute.NetworkInterface) bool { return nic.Network == r.Network }
	if !slices.ContainsFunc(vm.NetworkInterfaces, inNetwork) {
		return invalid(field, r.NextHopInstance, "The instance has no interface in the route's network.")
	}
	return nil
}

// checkNextHopIP wants an IP of the destination's family, in one of the
// network's subnetworks. No VM needs to have it.
func (e *Emulator) checkNextHopIP(r *compute.Route, network *compute.Network) error {
	const field = "resource.nextHopIp"
	ip, err := netip.ParseAddr(r.NextHopIp)
	if err != nil || ip.Is4In6() || ip.Is4() != netip.MustParsePrefix(r.DestRange).Addr().Is4() {
		return invalid(field, r.NextHopIp, "Must be an IP address of the destination's family.")
	}
	ranges := []string{network.IPv4Range}
	for _, link := range network.Subnetworks {
		subnet := e.Subnetworks.store.linked(link)
		ranges = append(ranges, subnet.IpCidrRange, subnet.InternalIpv6Prefix, subnet.ExternalIpv6Prefix)
	}
	for _, text := range ranges {
		if prefix, err := netip.ParsePrefix(text); err == nil && prefix.Contains(ip) {
			return nil
		}
	}
	return invalid(field, r.NextHopIp, "Must be within a subnetwork of the route's network.")
}
