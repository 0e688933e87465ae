package loadbalancers

import (
	"fmt"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// neighbours looks up resources that are not the Service's own. It is asked only
// when the answer matters, and gives runner.ErrWaiting until it has one.
type neighbours interface {
	addresses(ip string) ([]*gce.Address, error)
	// rule returns nil if there is none.
	rule(gce.Ref) (*gce.ForwardingRule, error)
}

// addAddress sees to it that the IP outlives any one rule. An adopted load
// balancer has no address, and gets one only when a rule is about to be inserted.
func (b *balancer) addAddress(want parts, front frontend) error {
	own := b.ownAddress(front)
	rules := every[*gce.ForwardingRule](want)
	inserting := slices.ContainsFunc(rules, func(rule *gce.ForwardingRule) bool { return mustInsert(b.have, rule) })
	inserting = inserting || b.protocolChange(rules) != nil
	switch {
	case own != nil:
		want.add(own)
		return nil
	case front.legacyNetwork() || !inserting:
		return nil
	case front.ip == "":
		return b.reserve(want, front)
	}

	theirs, err := b.reservation(front)
	switch {
	case err != nil:
		return err
	case theirs != nil:
		if err := b.checkUsable(theirs, rules); err != nil {
			return err
		}
		return b.keepOldIP(want, front)
	case !front.pool.Internal && !slices.Contains(b.held(), front):
		return problem{reasonIPUnavailable, fmt.Sprintf(
			"%s is neither this Service's IP nor a %s-tier address reserved in %s", front.ip, front.pool.Tier, b.site.region.Region)}
	default:
		return b.reserve(want, front)
	}
}

// reserve asks for one address at a time, that of an IP which is being left first.
func (b *balancer) reserve(want parts, front frontend) error {
	err := b.keepOldIP(want, front)
	if len(every[*gce.Address](want)) == 0 {
		want.add(b.newAddress(front))
	}
	return err
}

// keepOldIP holds on to the IP that is being left, in case GCE refuses the new rule.
// An address that is not wanted any more goes only after the rules have changed.
func (b *balancer) keepOldIP(want parts, front frontend) error {
	live := every[*gce.ForwardingRule](b.have)
	if len(live) == 0 {
		return nil
	}
	old := frontend{live[0].IPPool, live[0].IP}
	if old == front || old.legacyNetwork() || b.ownAddress(old) != nil {
		return nil
	}
	theirs, err := b.reservation(old)
	if err == nil && theirs == nil {
		want.add(b.newAddress(old))
	}
	return err
}

func (b *balancer) ownAddress(front frontend) *gce.Address {
	for _, address := range every[*gce.Address](b.have) {
		if (frontend{address.IPPool, address.IP}) == front {
			return address
		}
	}
	return nil
}

// newAddress is shareable where it can be, since a second protocol may be added
// later. GCE refuses that purpose for an internal IP that a rule holds already.
func (b *balancer) newAddress(front frontend) *gce.Address {
	ref := b.site.regional(gce.KindAddress, string(b.spec.name))
	// An address cannot give up its name while a rule depends on it.
	live := every[*gce.ForwardingRule](b.have)
	if old := part[*gce.Address](b.have, ref); old != nil && slices.Contains(ipsOf(live), old.IP) {
		ref.Name = b.spec.name.Second()
	}
	shareable := !front.pool.Internal || !slices.Contains(ipsOf(live), front.ip)
	return &gce.Address{Key: ref.Key, Description: b.description(), IPPool: front.pool, IP: front.ip, Shareable: shareable}
}

// reservation returns somebody else's address for an IP, or nil.
func (b *balancer) reservation(front frontend) (*gce.Address, error) {
	addresses, err := b.others.addresses(front.ip)
	for _, address := range addresses {
		if address.IPPool == front.pool {
			return address, nil
		}
		if !address.Internal && !front.pool.Internal {
			return nil, problem{reasonIPUnavailable, fmt.Sprintf("address %s (%s) is in the %s tier, not %s; set the annotation %s to match",
				address.Name, address.IP, address.Tier, front.pool.Tier, tierAnnotation)}
		}
	}
	return nil, err
}

// checkUsable foresees GCE's refusal of a rule, which would come only after the old one had gone.
func (b *balancer) checkUsable(address *gce.Address, rules []*gce.ForwardingRule) error {
	for _, user := range address.Users {
		if slices.Contains(b.site.userRefs(b.spec.name), user) {
			continue
		}
		clash := user.Kind != gce.KindForwardingRule
		if !clash {
			other, err := b.others.rule(user)
			if err != nil {
				return err
			}
			clash = other != nil && (!address.Shareable || overlap(other, rules))
		}
		if clash {
			return problem{reasonIPUnavailable, fmt.Sprintf("address %s (%s) is in use by %s", address.Name, address.IP, user)}
		}
	}
	return checkShareable(address, rules)
}

func overlap(other *gce.ForwardingRule, rules []*gce.ForwardingRule) bool {
	for _, rule := range rules {
		for _, ports := range rule.Ports {
			if slices.ContainsFunc(other.Ports, ports.Overlaps) {
				return true
			}
		}
	}
	return false
}

func checkShareable(address *gce.Address, rules []*gce.ForwardingRule) error {
	if len(rules) > 1 && !address.Shareable {
		return problem{reasonIPUnavailable, fmt.Sprintf(
			"address %s (%s) cannot carry both TCP and UDP; reserve it with the purpose SHARED_LOADBALANCER_VIP", address.Name, address.IP)}
	}
	return nil
}
