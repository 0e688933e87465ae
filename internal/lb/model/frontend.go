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

func familyOf(ip string) corev1.IPFamily {
	if strings.Contains(ip, ":") {
		return corev1.IPv6Protocol
	}
	return corev1.IPv4Protocol
}

// frontend keeps the IP that the Service has, unless it asks for something else.
func (p *servicePlanner) frontend(family corev1.IPFamily) (frontend, error) {
	held := filter(p.heldIPs(), func(f frontend) bool { return familyOf(f.ip) == family })
	ofKind := filter(held, func(f frontend) bool { return kindOfPool(f.pool) == p.spec.flavour.kind() })
	pool, err := p.spec.flavour.ipPool(p, ofKind)
	if err != nil || p.spec.ip != "" {
		return frontend{pool, p.spec.ip}, err
	}
	if i := slices.IndexFunc(held, func(f frontend) bool { return f.pool == pool }); i >= 0 {
		return held[i], nil
	}
	published := publishedIP(p.service)
	if len(held) > 0 || published == "" || published == p.Memory.lostIP || familyOf(published) != family {
		return frontend{pool: pool}, nil
	}
	return p.reclaim(frontend{pool, published})
}

// heldIPs returns the IPs of the Service's rules and addresses, the published one first.
func (p *servicePlanner) heldIPs() []frontend {
	held := mapEach(p.current, func(rule *gce.ForwardingRule) frontend { return frontend{rule.IPPool, rule.IP} })
	for _, address := range every[*gce.Address](p.have) {
		held = append(held, frontend{address.IPPool, address.IP})
	}
	if i := slices.IndexFunc(held, func(f frontend) bool { return f.ip == publishedIP(p.service) }); i > 0 {
		held[0], held[i] = held[i], held[0]
	}
	return held
}

// reclaim goes back to a published IP that nothing of ours holds. It may be
// reserved under another name, or be internal and still free.
func (p *servicePlanner) reclaim(lost frontend) (frontend, error) {
	addresses, err := p.othersAddresses(lost.ip)
	for _, address := range addresses {
		if address.IPPool == lost.pool || (!address.Internal && !lost.pool.Internal && p.spec.tier == "") {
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
	// We reserve one address at a time, that of an IP which is being left first.
	if err := p.keepOldIP(front); err != nil || len(every[*gce.Address](p.want)) > 0 {
		return err
	}
	return p.reserve(front)
}

// keepOldIP holds on to the IP that is being left, in case GCE refuses the new rule.
// An address that is not wanted any more goes only after the rules have changed.
func (p *servicePlanner) keepOldIP(front frontend) error {
	if len(p.current) == 0 {
		return nil
	}
	old := frontend{p.current[0].IPPool, p.current[0].IP}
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
	for _, ref := range p.addressRefs(p.name) {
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
			Shareable: !front.pool.Internal || !slices.Contains(ipsOf(p.live), front.ip),
		})
		return nil
	}
	return problemf(ReasonIPUnavailable, "the addresses %s and %s are both in use, so no other can be reserved for this Service; "+
		"reserve one yourself, and name its IP in spec.loadBalancerIP", p.name, p.name.Second())
}

func (p *servicePlanner) ownAddress(front frontend) *gce.Address {
	for _, address := range every[*gce.Address](p.have) {
		if (frontend{address.IPPool, address.IP}) == front {
			return address
		}
	}
	return nil
}

func (p *servicePlanner) othersAddresses(ip string) ([]*gce.Address, error) {
	addresses, err := p.addressesOf(ip)
	return filter(addresses, func(address *gce.Address) bool {
		return !slices.Contains(p.addressRefs(p.name), address.Ref()) || !p.owns(address)
	}), err
}

// othersAddress returns the address that somebody else has reserved for a frontend, or nil.
func (p *servicePlanner) othersAddress(front frontend) (*gce.Address, error) {
	addresses, err := p.othersAddresses(front.ip)
	for _, address := range addresses {
		if address.IPPool == front.pool {
			return address, nil
		}
		if !address.Internal && !front.pool.Internal {
			return nil, problemf(ReasonIPUnavailable, "address %s (%s) is in the %s tier, not %s; set the annotation %s to match",
				address.Name, address.IP, address.Tier, front.pool.Tier, tierAnnotation)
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
		if lb, _ := names.OfPart(user.Name); lb == p.name {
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
		// Once released, an internal IP can be reserved again, but an external one is lost.
		return publishedIP(s) == address.IP || (!address.Internal && pinnedIP(s) == address.IP)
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

// isPinned reports whether a Service names an external address in its spec. Its manifest would be useless without it.
func isPinned(address *gce.Address, service *corev1.Service) bool {
	return !address.Internal && address.IP == pinnedIP(service)
}

// isSharedByServices reports whether an address is an internal one that we reserved for some Service.
func isSharedByServices(address *gce.Address) bool {
	_, named := names.OfPart(address.Name)
	return named && address.Internal && names.DescribedService(address.Description) != ""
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
