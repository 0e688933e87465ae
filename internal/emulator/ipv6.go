package emulator

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// A subnetwork has a /64, of which each VM, address and forwarding rule takes a /96.

const (
	ipv4Only, dualStack, ipv6Only = "IPV4_ONLY", "IPV4_IPV6", "IPV6_ONLY"
	ipv6Version                   = "IPV6"
	blockSuffix                   = "/96"
)

func isIPv6(ip string) bool { return strings.Contains(ip, ":") }

// sameIP ignores how an IPv6 address is spelt, and its "/96".
func sameIP(a, b string) bool { return a == b || (isIPv6(a) && isIPv6(b) && spell(a) == spell(b)) }

// spell writes an IPv6 address as GCE does, without "::". It drops a "/96".
func spell(ip string) string {
	parsed, _ := netip.ParseAddr(strings.TrimSuffix(ip, blockSuffix))
	bytes, groups := parsed.As16(), make([]string, 8)
	for i := range groups {
		groups[i] = fmt.Sprintf("%x", binary.BigEndian.Uint16(bytes[2*i:]))
	}
	return strings.Join(groups, ":")
}

func (e *Emulator) completeSubnetworkIPv6(subnet, old *compute.Subnetwork) {
	if subnet.Ipv6AccessType == "" {
		subnet.StackType = cmp.Or(subnet.StackType, ipv4Only)
		return
	}
	if subnet.StackType != ipv6Only {
		subnet.StackType = dualStack
	}
	old = cmp.Or(old, &compute.Subnetwork{})
	if number := uint16(subnet.Id); subnet.Ipv6AccessType == external {
		subnet.ExternalIpv6Prefix = cmp.Or(subnet.ExternalIpv6Prefix, old.ExternalIpv6Prefix, fmt.Sprintf("2001:db8:1:%x::/64", number))
	} else {
		subnet.InternalIpv6Prefix = cmp.Or(subnet.InternalIpv6Prefix, old.InternalIpv6Prefix, fmt.Sprintf("fd20:0:1:%x::/64", number))
	}
}

func (e *Emulator) stackOf(subnetwork string) string {
	if subnet := e.Subnetworks.store.linked(subnetwork); subnet != nil {
		return subnet.StackType
	}
	return ipv4Only
}

// ipv6Range is the zero Prefix for a subnetwork that has none.
func (e *Emulator) ipv6Range(subnetwork string) netip.Prefix {
	subnet := cmp.Or(e.Subnetworks.store.linked(subnetwork), &compute.Subnetwork{})
	prefix, _ := netip.ParsePrefix(cmp.Or(subnet.ExternalIpv6Prefix, subnet.InternalIpv6Prefix))
	return prefix
}

// takeIPv6 spells an address or, for "", returns the start of a /96 that nothing has had.
func (e *Emulator) takeIPv6(ip, subnetwork string) string {
	if ip != "" {
		return spell(ip)
	}
	e.ips.blocks++
	bytes := e.ipv6Range(subnetwork).Addr().As16()
	binary.BigEndian.PutUint32(bytes[8:], 1<<31+e.ips.blocks)
	return spell(netip.AddrFrom16(bytes).String())
}

func ipv6Of(nic *compute.NetworkInterface) string {
	if nic.Ipv6Address == "" && len(nic.Ipv6AccessConfigs) > 0 {
		return nic.Ipv6AccessConfigs[0].ExternalIpv6
	}
	return nic.Ipv6Address
}

func (e *Emulator) assignIPv6(nic *compute.NetworkInterface) {
	if nic.StackType == ipv4Only || ipv6Of(nic) != "" || !e.ipv6Range(nic.Subnetwork).IsValid() {
		return
	}
	ip := e.takeIPv6("", nic.Subnetwork)
	if nic.Ipv6AccessType = e.Subnetworks.store.linked(nic.Subnetwork).Ipv6AccessType; nic.Ipv6AccessType == internal {
		nic.Ipv6Address, nic.InternalIpv6PrefixLength = ip, 96
		return
	}
	nic.Ipv6AccessConfigs = []*compute.AccessConfig{{
		Name: "external-ipv6", Type: "DIRECT_IPV6", NetworkTier: premium, ExternalIpv6: ip, ExternalIpv6PrefixLength: 96,
	}}
}

// findIPv6Subnetwork resolves the subnetwork of an IPv6 address or rule, and checks that it can give the IP, if any.
func (e *Emulator) findIPv6Subnetwork(k key, ref, scheme, ip string) (link string, err error) {
	if ref == "" {
		return "", required("resource.subnetwork")
	}
	subnet, err := e.findSubnetwork(k, ref)
	if err != nil {
		return "", err
	}
	if subnet.Ipv6AccessType != scheme {
		return "", invalid("resource.subnetwork", ref, "The subnetwork must have the IPv6 access type "+scheme+".")
	}
	if parsed, _ := netip.ParseAddr(spell(ip)); ip != "" && !e.ipv6Range(subnet.SelfLink).Contains(parsed) {
		return "", invalid("resource.address", ip, "Requested IP is outside the network/subnetwork range.")
	}
	return subnet.SelfLink, nil
}

func addressIsIPv6(address *compute.Address) bool {
	return address.IpVersion == ipv6Version || isIPv6(address.Address)
}

func (e *Emulator) completeIPv6Address(k key, address *compute.Address) {
	if rules := e.rulesOn(address.Address); address.Subnetwork == "" && len(rules) > 0 && !e.answers.PromotedIPv6LacksSubnet {
		address.Subnetwork = rules[0].Subnetwork
	}
	if address.Subnetwork != "" || address.Address == "" {
		address.Subnetwork = e.subnetworkLink(k, address.Subnetwork)
	}
	address.Address, address.IpVersion, address.PrefixLength = e.takeIPv6(address.Address, address.Subnetwork), ipv6Version, 96
	if address.AddressType == external {
		address.Ipv6EndpointType = cmp.Or(address.Ipv6EndpointType, "NETLB")
	}
}

func (e *Emulator) validateIPv6Address(k key, address *compute.Address) (err error) {
	ip, isExternal := address.Address, address.AddressType == external
	switch rules := e.rulesOn(ip); {
	case address.NetworkTier != premium:
		return invalid("resource.networkTier", address.NetworkTier, "IPv6 needs the PREMIUM tier.")
	case address.Purpose == sharedVIP:
		return invalid("resource.purpose", sharedVIP, "An IPv6 address cannot be shared.")
	case ip == "" && isExternal && address.Ipv6EndpointType == "":
		return required("resource.ipv6EndpointType")
	case ip == "":
	case strings.Contains(ip, "/") || address.PrefixLength != 96 || address.IpVersion != "":
		return invalid("resource.address", ip, "An IPv6 address is given bare, with prefixLength 96 and no ipVersion.")
	case isExternal && e.addressOf(ip) != nil:
		return refuse(http.StatusPreconditionFailed, "conditionNotMet", "CONDITION_NOT_MET", "Specified IP address is already reserved.")
	case e.addressOf(ip) != nil || e.checkNotReserving(ip) != nil:
		return alreadyReserved(address)
	case isExternal && address.Subnetwork != "":
		return invalid("resource.subnetwork", address.Subnetwork, "Must not be set when an external IPv6 address is promoted.")
	case isExternal && (len(rules) == 0 || rules[0].Region != k.place.link() || rules[0].LoadBalancingScheme != external):
		return invalid("resource.address", ip, "Specified IP address is not allocated to the project or does not belong to the specified scope.")
	case isExternal:
		return nil
	}
	address.Subnetwork, err = e.findIPv6Subnetwork(k, address.Subnetwork, address.AddressType, ip)
	return err
}

func (e *Emulator) validateIPv6Rule(k key, rule *compute.ForwardingRule) (err error) {
	ip := rule.IPAddress
	switch {
	case rule.Target != "":
		return invalid("resource.ipVersion", ipv6Version, "A target pool takes only IPv4.")
	case rule.NetworkTier != premium:
		return invalid("resource.networkTier", rule.NetworkTier, "IPv6 needs the PREMIUM tier.")
	case ip != "" && !isIPv6(ip):
		return invalid("resource.IPAddress", ip, "Must be an IPv6 address.")
	case ip != "" && rule.LoadBalancingScheme == external && !strings.HasSuffix(ip, blockSuffix):
		return invalid("resource.IPAddress", ip, "The IPv6 address must be in the form of a /96 range.")
	}
	if rule.Subnetwork, err = e.findIPv6Subnetwork(k, rule.Subnetwork, rule.LoadBalancingScheme, ip); err != nil {
		return err
	}
	if err := e.checkBackendsHaveIPv6(k, rule); err != nil || ip == "" {
		return err
	}
	if err := e.checkNotReserving(ip); err != nil {
		return err
	}
	switch address := e.addressOf(ip); {
	case address != nil && address.Ipv6EndpointType == "VM":
		return invalid("resource.IPAddress", ip, "The address is reserved for VMs.")
	case address == nil && rule.LoadBalancingScheme == external:
		return invalid("resource.IPAddress", ip, "The specified external IP address was not found in region '"+k.location+"'.")
	case address == nil && len(e.rulesOn(ip)) > 0:
		return ipInUse(ip)
	case address == nil:
		return nil
	default:
		return checkSharing(rule, address, e.rulesOn(ip))
	}
}

func (e *Emulator) checkBackendsHaveIPv6(k key, rule *compute.ForwardingRule) error {
	service, err := e.BackendServices.store.resolveBeside("resource.backendService", rule.BackendService, k)
	if err != nil || !e.answers.IPv4OnlyVMsBlockIPv6 {
		return err
	}
	for _, backend := range service.Backends {
		for _, member := range e.vmsBehind(backend.Group) {
			if vm, err := e.Instances.store.get(member); err == nil && ipv6Of(primaryNIC(vm)) == "" {
				return invalid("resource.backendService", rule.BackendService, "Backend '"+member.path()+"' has no IPv6 address.")
			}
		}
	}
	return nil
}

func primaryNIC(vm *compute.Instance) *compute.NetworkInterface {
	if len(vm.NetworkInterfaces) == 0 {
		return &compute.NetworkInterface{}
	}
	return vm.NetworkInterfaces[0]
}
