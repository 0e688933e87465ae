package emulator

import (
	"cmp"
	"net/netip"

	compute "google.golang.org/api/compute/v1"
)

const maxRulesPerInternalIP = 10

// checkRuleIP decides whether a new rule may have the IP that it names.
func (e *Emulator) checkRuleIP(k key, rule *compute.ForwardingRule) error {
	if rule.IPAddress == "" {
		return e.checkAvailable("resource.IPAddress", "", e.rangeFor(rule.LoadBalancingScheme, rule.Subnetwork))
	}
	if err := e.makeIPLiteral(k, rule); err != nil {
		return err
	}
	if err := e.checkNotReserving(rule.IPAddress); err != nil {
		return err
	}
	ip, address := rule.IPAddress, e.addressOf(rule.IPAddress)
	switch {
	case len(e.vmsOn(ip)) > 0:
		return ipInUse(ip)
	case address != nil:
		return cmp.Or(checkReservation(k, rule, address), checkSharing(rule, address, e.rulesOn(ip)))
	case rule.LoadBalancingScheme == external:
		return invalid("resource.IPAddress", ip, "The specified external IP address was not found in region '"+k.location+"'.")
	case len(e.rulesOn(ip)) > 0:
		return ipInUse(ip)
	}
	return e.checkAvailable("resource.IPAddress", ip, e.internalRange(rule.Subnetwork))
}

// makeIPLiteral replaces an address's name or URL with its IP.
func (e *Emulator) makeIPLiteral(k key, rule *compute.ForwardingRule) error {
	if _, err := netip.ParseAddr(rule.IPAddress); err == nil {
		return nil
	}
	ref := expandReference(rule.IPAddress, k.place, "addresses")
	address, err := e.Addresses.store.resolveBeside("resource.IPAddress", ref, k)
	if err == nil {
		rule.IPAddress = address.Address
	}
	return err
}

func checkReservation(k key, rule *compute.ForwardingRule, address *compute.Address) error {
	switch {
	case address.Region != k.place.link():
		return invalid("resource.IPAddress", rule.IPAddress, "The address is reserved in another project or region.")
	case address.AddressType != rule.LoadBalancingScheme:
		return invalid("resource.IPAddress", rule.IPAddress, "The address is "+address.AddressType+".")
	case address.Subnetwork != rule.Subnetwork:
		return invalid("resource.IPAddress", rule.IPAddress, "The address is in another subnetwork.")
	case address.Status == "RESERVING":
		return notReady(k.key("addresses", address.Name))
	}
	return checkSameTier(rule.NetworkTier, address.NetworkTier)
}

// checkSharing decides whether a rule may join others on a reserved IP.
func checkSharing(rule *compute.ForwardingRule, address *compute.Address, others []*compute.ForwardingRule) error {
	if address.AddressType == internal && len(others) > 0 && address.Purpose != sharedVIP {
		return ipInUse(rule.IPAddress)
	}
	if address.AddressType == internal && len(others) >= maxRulesPerInternalIP {
		return limitExceeded("MAX_FORWARDING_RULES_PER_INTERNAL_IP", pathOf(address.SelfLink), maxRulesPerInternalIP)
	}
	for _, other := range others {
		if other.IPProtocol == rule.IPProtocol && overlap(portsOf(rule), portsOf(other)) {
			return invalid("resource.IPAddress", rule.IPAddress, "Specified IP address is in-use and would result in a conflict.")
		}
	}
	return nil
}
