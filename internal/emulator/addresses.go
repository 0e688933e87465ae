package emulator

import (
	"cmp"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

const (
	// An address's type, and the scheme of a rule or a backend service.
	external = "EXTERNAL"
	internal = "INTERNAL"

	premium   = "PREMIUM"
	sharedVIP = "SHARED_LOADBALANCER_VIP"
)

func (e *Emulator) serveAddresses() {
	e.Addresses = newCollection(e, kind[compute.Address]{
		api: "addresses", name: "compute#address", scope: regional,
		validate: e.validateAddress, quota: e.checkAddressQuota, inUse: e.addressInUse,
		complete: e.completeAddress, completeUnready: completeUnreadyAddress,
	})
	e.Addresses.store.serveLifecycle()
	e.Addresses.store.serveSetLabels()
}

func defaultAddress(address *compute.Address) {
	address.AddressType = cmp.Or(address.AddressType, external)
	address.NetworkTier = cmp.Or(address.NetworkTier, premium)
	if address.AddressType == internal {
		address.Purpose = cmp.Or(address.Purpose, "GCE_ENDPOINT")
	}
}

func (e *Emulator) completeAddress(k key, address, old *compute.Address) {
	defaultAddress(address)
	if address.AddressType == internal {
		address.Subnetwork = e.subnetworkLink(k, address.Subnetwork)
	}
	if old != nil {
		address.Address = cmp.Or(address.Address, old.Address)
	}
	if addressIsIPv6(address) {
		e.completeIPv6Address(k, address)
	} else {
		address.Address = e.takeIP(address.Address, e.rangeFor(address.AddressType, address.Subnetwork))
	}
	address.LabelFingerprint, address.ForceSendFields = labelFingerprint(address.Labels), nil
	if address.Users = e.usersOf(address.Address); len(address.Users) > 0 {
		address.Status = "IN_USE"
	} else if address.Status != "RESERVING" {
		address.Status = "RESERVED"
	}
}

// completeUnreadyAddress shows no IP unless the insert named one.
func completeUnreadyAddress(_ key, address *compute.Address) { address.Status = "RESERVING" }

// refreshAddresses recomputes the status and users of the IPs' reservations.
func (e *Emulator) refreshAddresses(ips ...string) {
	for _, ip := range ips {
		if address := e.addressOf(ip); address != nil {
			e.Addresses.store.refresh(address.SelfLink)
		}
	}
}

func (e *Emulator) validateAddress(k key, address, _ *compute.Address) error {
	defaultAddress(address)
	address.Status, address.Labels = "", nil // An insert sets neither.
	if err := cmp.Or(
		checkOneOf("resource.addressType", address.AddressType, external, internal),
		checkOneOf("resource.ipVersion", address.IpVersion, "", "IPV4", ipv6Version),
		checkOneOf("resource.network", address.Network, ""),
		checkTier(address.AddressType, address.NetworkTier),
	); err != nil {
		return err
	}
	if addressIsIPv6(address) {
		return e.validateIPv6Address(k, address)
	}
	if address.Address != "" && (e.addressOf(address.Address) != nil || e.checkNotReserving(address.Address) != nil) {
		return alreadyReserved(address)
	}
	if address.AddressType == internal {
		return e.validateInternalAddress(k, address)
	}
	return cmp.Or(
		checkOneOf("resource.purpose", address.Purpose, ""),
		checkOneOf("resource.subnetwork", address.Subnetwork, ""),
		e.checkExternalPromotion(k, address))
}

func alreadyReserved(address *compute.Address) error {
	if address.AddressType == internal {
		return ipInUse(address.Address)
	}
	return invalid("resource.address", address.Address, "Specified IP address is already reserved.")
}

func (e *Emulator) validateInternalAddress(k key, address *compute.Address) error {
	subnet, err := e.findSubnetwork(k, cmp.Or(address.Subnetwork, "regions/"+k.location+"/subnetworks/default"))
	if err != nil {
		return err
	}
	address.Subnetwork = subnet.SelfLink
	for _, rule := range e.rulesOn(address.Address) {
		// A live IP can be promoted, but not to one that rules share.
		if rule.Region != k.place.link() || address.Purpose == sharedVIP {
			return ipInUse(address.Address)
		}
	}
	return cmp.Or(
		checkOneOf("resource.purpose", address.Purpose, "GCE_ENDPOINT", sharedVIP),
		e.checkAvailable("resource.address", address.Address, e.internalRange(subnet.SelfLink)))
}

// checkExternalPromotion lets an address name only an IP that is live in its
// project and region, in its tier.
func (e *Emulator) checkExternalPromotion(k key, address *compute.Address) error {
	if address.Address == "" {
		return e.checkAvailable("resource.address", "", lbExternalRange)
	}
	for _, rule := range e.rulesOn(address.Address) {
		if rule.Region == k.place.link() && rule.LoadBalancingScheme == external {
			return checkSameTier(address.NetworkTier, rule.NetworkTier)
		}
	}
	return invalid("resource.address", address.Address, "Specified IP address is not allocated to the project or does not belong to the specified scope.")
}

// addressInUse lets an IP be demoted if a single rule holds it, since an
// ephemeral IP cannot be shared.
func (e *Emulator) addressInUse(k key) error {
	address, _ := e.Addresses.store.get(k)
	onlyRules := !slices.ContainsFunc(address.Users, func(user string) bool {
		return !strings.Contains(user, "/forwardingRules/")
	})
	switch rules := len(address.Users); {
	case onlyRules && rules == 1 && !e.answers.HeldAddressesStay:
		return nil
	case onlyRules && rules > 1 && e.answers.SharedAddressesGo:
		return nil
	}
	return inUseByAny(k, address.Users)
}

func checkTier(scheme, tier string) error {
	if scheme == internal {
		return checkOneOf("resource.networkTier", tier, premium)
	}
	return checkOneOf("resource.networkTier", tier, premium, "STANDARD")
}

func checkSameTier(tier, ofIP string) error {
	if tier != ofIP {
		return invalid("resource.networkTier", tier, "The network tier of the specified IP address is "+ofIP+".")
	}
	return nil
}
