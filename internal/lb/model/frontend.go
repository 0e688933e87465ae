package model

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// frontend is where the clients of one IP family reach a Service.
type frontend struct {
	pool gce.IPPool
	// ip is empty until GCE has chosen one.
	ip string
}

// legacyNetwork has no subnets, and so no reserved internal addresses.
func (f frontend) legacyNetwork() bool { return f.pool == gce.IPPool{Internal: true} }

func (f frontend) family() corev1.IPFamily {
	if f.pool.IPv6 {
		return corev1.IPv6Protocol
	}
	return corev1.IPv4Protocol
}

// isIn allows for the address of an external IPv6 range that does not say which subnet it is from.
func (f frontend) isIn(pool gce.IPPool) bool {
	if f.pool.IPv6 && !f.pool.Internal && f.pool.Subnet == (gce.Key{}) {
		pool.Subnet = gce.Key{}
	}
	return f.pool == pool
}

func frontendOf(address *gce.Address) frontend { return frontend{address.IPPool, address.IP} }

func familyOf(ip string) corev1.IPFamily {
	if strings.Contains(ip, ":") {
		return corev1.IPv6Protocol
	}
	return corev1.IPv4Protocol
}

// frontend keeps the IP that the Service has, unless it asks for something else. named may be nil.
func (p *servicePlanner) frontend(family corev1.IPFamily, named *gce.Address) (frontend, error) {
	if named != nil {
		return p.frontendOn(named)
	}
	held := filter(p.heldIPs(), func(f frontend) bool { return f.family() == family })
	ofScheme := filter(held, func(f frontend) bool { return schemeOf(f.pool) == p.spec.flavour.kind().Scheme() })
	pool, err := p.spec.flavour.ipPool(p, family, ofScheme)
	if err != nil || (p.spec.ip != "" && family == corev1.IPv4Protocol) {
		return frontend{pool, p.spec.ip}, err
	}
	// An IP that is known to be in the pool comes before one that only may be.
	inPool := slices.Concat(filter(held, func(f frontend) bool { return f.pool == pool }), filter(held, func(f frontend) bool { return f.isIn(pool) }))
	if len(inPool) > 0 {
		return frontend{pool, inPool[0].ip}, nil
	}
	published := publishedIPOf(p.service, family)
	if len(held) > 0 || published == "" || slices.Contains(p.Memory.lostIPs, published) {
		return frontend{pool: pool}, nil
	}
	return p.reclaim(frontend{pool, published})
}

// heldIPs returns the IPs of the Service's rules and addresses, the published ones first.
func (p *servicePlanner) heldIPs() []frontend {
	held := mapEach(p.current, func(rule *gce.ForwardingRule) frontend { return frontend{rule.IPPool, rule.IP} })
	for _, address := range every[*gce.Address](p.have) {
		// A rule says which subnet an IPv6 range is from, and its address may not.
		if !address.IPv6 || !slices.Contains(ipsOf(p.current), address.IP) {
			held = append(held, frontendOf(address))
		}
	}
	isPublished := func(f frontend) bool { return f.ip == publishedIPOf(p.service, f.family()) }
	return append(filter(held, isPublished), filter(held, func(f frontend) bool { return !isPublished(f) })...)
}

// reclaim goes back to a published IP that nothing of ours holds. It may be
// reserved under another name, or be internal and still free.
func (p *servicePlanner) reclaim(lost frontend) (frontend, error) {
	addresses, err := p.othersAddresses(lost.ip)
	for _, address := range addresses {
		if frontendOf(address).isIn(lost.pool) {
			return lost, nil
		}
		if !address.Internal && !lost.pool.Internal && p.spec.tier == "" {
			return frontend{address.IPPool, lost.ip}, nil
		}
	}
	if !lost.pool.Internal || len(addresses) > 0 {
		lost.ip = ""
	}
	return lost, err
}

// addAddresses sees to it that the IP outlives any one rule. An adopted load
// balancer has no address, and gets one only when a rule is about to be inserted.
func (p *servicePlanner) addAddresses(front frontend, rules []*gce.ForwardingRule) error {
	address := p.ownAddress(front)
	if address != nil {
		p.want.add(address)
	}
	if front.legacyNetwork() || len(p.missing(rules)) == 0 {
		return nil
	}
	var err error
	if address == nil && front.ip != "" {
		address, err = p.othersAddress(front)
	}
	switch {
	case err != nil:
		return err
	case address != nil:
		return cmp.Or(p.checkUsable(address, rules), p.keepOldIP(front))
	case front.ip != "" && !front.pool.Internal && !slices.Contains(p.heldIPs(), front):
		return problemf(ReasonIPUnavailable, "%s is neither this Service's IP nor a %s-tier address reserved in %s",
			front.ip, front.pool.Tier, p.Region.Region)
	}
	// We reserve one address of a family at a time, that of an IP which is being left first.
	if err := p.keepOldIP(front); err != nil || slices.ContainsFunc(p.addressRefs(p.name, front.family()), p.want.has) {
		return err
	}
	return p.reserve(front)
}

// keepOldIP holds on to the IP that is being left, in case GCE refuses the new rule.
// An address that is not wanted any more goes only after the rules have changed.
func (p *servicePlanner) keepOldIP(front frontend) error {
	current := ofFamily(p.current, front.family())
	if len(current) == 0 {
		return nil
	}
	old := frontend{current[0].IPPool, current[0].IP}
	if old == front || old.legacyNetwork() || p.ownAddress(old) != nil {
		return nil
	}
	switch theirs, err := p.othersAddress(old); {
	case err != nil:
		return err
	case theirs == nil:
		return p.reserve(old)
	case isSharedByServices(theirs):
		p.record.FormerIP = old.ip
	}
	return nil
}

// reserve makes the address shareable where it can, since a second protocol may be added
// later. GCE refuses that purpose for an internal IP that a rule holds already.
func (p *servicePlanner) reserve(front frontend) error {
	for _, ref := range p.addressRefs(p.name, front.family()) {
		if old := part[*gce.Address](p.have, ref); old != nil {
			shared, err := p.othersNeed(old)
			if err != nil {
				return err
			}
			if shared || p.want.has(ref) || slices.Contains(ipsOf(p.current), old.IP) {
				continue
			}
		}
		p.want.add(&gce.Address{
			Key: ref.Key, Description: p.description(), IPPool: front.pool, IP: front.ip,
			Shareable: !front.pool.Internal || (!front.pool.IPv6 && !slices.Contains(ipsOf(p.live), front.ip)),
		})
		return nil
	}
	return problemf(ReasonIPUnavailable, "the addresses %s are both in use, so no other can be reserved for this Service; "+
		"reserve one yourself, and name it in the annotation %s, or its IP in spec.loadBalancerIP",
		strings.Join(p.name.Addresses(front.family()), " and "), names.AddressesAnnotation)
}

func (p *servicePlanner) ownAddress(front frontend) *gce.Address {
	for _, address := range every[*gce.Address](p.have) {
		if address.IP == front.ip && frontendOf(address).isIn(front.pool) {
			return address
		}
	}
	return nil
}

func (p *servicePlanner) othersAddresses(ip string) ([]*gce.Address, error) {
	addresses, err := p.addressesOf(ip)
	return filter(addresses, func(address *gce.Address) bool {
		return !slices.Contains(p.addressRefs(p.name, familyOf(ip)), address.Ref()) || !p.owns(address)
	}), err
}

// othersAddress returns the address that somebody else has reserved for a frontend, or nil.
func (p *servicePlanner) othersAddress(front frontend) (*gce.Address, error) {
	addresses, err := p.othersAddresses(front.ip)
	for _, address := range addresses {
		if frontendOf(address).isIn(front.pool) {
			return address, nil
		}
		if !address.Internal && !front.pool.Internal {
			return nil, wrongTier(address, front.pool.Tier)
		}
	}
	return nil, err
}

// checkUsable foresees GCE's refusal of a rule, which would come only after the old one had gone.
func (p *servicePlanner) checkUsable(address *gce.Address, rules []*gce.ForwardingRule) error {
	user, err := p.otherUser(address, func(other *gce.ForwardingRule) bool { return !address.Shareable || overlap(other, rules) })
	switch {
	case err != nil:
		return err
	case user != "":
		return problemf(ReasonIPUnavailable, "address %s (%s) is in use by %s", address.Name, address.IP, user)
	case len(rules) > 1 && !address.Shareable:
		return problemf(ReasonIPUnavailable,
			"address %s (%s) cannot carry both TCP and UDP; reserve it with the purpose SHARED_LOADBALANCER_VIP", address.Name, address.IP)
	default:
		return nil
	}
}

// otherUser names a user of an address that is no part of this Service, or returns "". A forwarding
// rule counts only if it passes a test and still exists, since a deletion does not update the cached address.
func (p *servicePlanner) otherUser(address *gce.Address, counts func(*gce.ForwardingRule) bool) (string, error) {
	for _, user := range address.Users {
		if lb, _ := names.OfPart(user.Name); lb == p.name.LB || slices.Contains(p.name.Rules(), user.Name) {
			continue
		}
		if user.Kind != gce.KindForwardingRule {
			return user.String(), nil
		}
		found, err := p.read(user)
		if rule := part[*gce.ForwardingRule](found, user); err != nil || (rule != nil && counts(rule)) {
			return user.String(), err
		}
	}
	return "", nil
}

func overlap(other *gce.ForwardingRule, rules []*gce.ForwardingRule) bool {
	return slices.ContainsFunc(rules, func(rule *gce.ForwardingRule) bool {
		return slices.ContainsFunc(rule.Ports, func(ports gce.PortRange) bool { return slices.ContainsFunc(other.Ports, ports.Overlaps) })
	})
}

// othersNeed reports whether an address has another user. A Service counts even between two of its rules.
func (p *servicePlanner) othersNeed(address *gce.Address) (bool, error) {
	if p.anyServedPeer(func(s *corev1.Service) bool {
		return publishedIPOf(s, familyOf(address.IP)) == address.IP || isPinned(address, s)
	}) {
		return true, nil
	}
	user, err := p.otherUser(address, func(*gce.ForwardingRule) bool { return true })
	return user != "", err
}

// keepNeededAddresses adds to the wanted parts each address that must outlive its use by this Service.
func (p *servicePlanner) keepNeededAddresses() error {
	for _, address := range every[*gce.Address](p.have) {
		if p.want.has(address.Ref()) {
			continue
		}
		needed, err := p.othersNeed(address)
		if err != nil {
			return err
		}
		if needed || isPinned(address, p.service) {
			p.want.add(address)
		}
	}
	return nil
}

// isPinned reports whether a Service's manifest would be useless without an address. An internal
// IP in spec.loadBalancerIP can be reserved again once it is released, but an external one is lost.
func isPinned(address *gce.Address, service *corev1.Service) bool {
	return (!address.Internal && address.IP == pinnedIP(service)) || slices.Contains(names.WantedAddresses(service), address.Name)
}

// takesOneRule reports whether an internal IP cannot be shared by a rule for TCP and one for UDP.
func (p *servicePlanner) takesOneRule(front frontend) bool {
	if !front.pool.Internal || front.ip == "" {
		return false
	}
	// Our own address is looked at first, since the list by IP may be older.
	holders := filter(slices.Concat([]*gce.Address{p.ownAddress(front)}, p.observed.Addresses[front.ip].Value),
		func(address *gce.Address) bool { return address != nil })
	return front.pool.IPv6 || (len(holders) > 0 && !holders[0].Shareable)
}

// isSharedByServices reports whether an address is an internal one that we reserved for some Service.
func isSharedByServices(address *gce.Address) bool {
	_, named := names.OfPart(address.Name)
	return named && address.Internal && !address.IPv6 && names.DescribedService(address.Description) != ""
}

// releaseFormerIP deletes the address that another Service reserved and left to us, if we were its last user.
func (p *servicePlanner) releaseFormerIP() error {
	ip := p.record.FormerIP
	if ip == "" || slices.Contains(ipsOf(p.live), ip) {
		p.record.FormerIP = ""
		return nil
	}
	if err := p.lookAgain(); err != nil {
		return err
	}
	addresses, err := p.othersAddresses(ip)
	for _, address := range filter(addresses, isSharedByServices) {
		lb, _ := names.OfPart(address.Name)
		needed, err := p.othersNeed(address)
		if err != nil {
			return err
		}
		if !needed && !p.anyServedPeer(func(s *corev1.Service) bool { return names.Of(s.UID) == lb }) {
			return p.start(p.newStep(Delete, address, nil))
		}
	}
	if err == nil {
		p.record.FormerIP = ""
	}
	return err
}
