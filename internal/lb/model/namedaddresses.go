package model

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// resolveAddresses returns, by IP family, the addresses that the Service's annotation names.
func (p *servicePlanner) resolveAddresses() (map[corev1.IPFamily]*gce.Address, error) {
	a := p.spec.annotation(names.AddressesAnnotation)
	named, err := p.readNamedAddresses(a)
	if _, waits := errors.AsType[waiting](err); waits {
		return nil, err
	}
	moves := false
	for family, address := range named {
		if !slices.Contains(p.spec.families, family) {
			p.noticef(ReasonAnnotationIgnored, "address %s in annotation %s has no effect, since the load balancer has no %s",
				address.Name, a.typedKey, family)
			delete(named, family)
			continue
		}
		inUse := append(ipsOf(ofFamily(p.current, family)), publishedIPOf(p.service, family))
		moves = moves || (inUse[0] != "" && !slices.Contains(inUse, address.IP))
	}
	wanted := strings.Join(names.WantedAddresses(p.service), ",")
	switch ipv4 := named[corev1.IPv4Protocol]; {
	case (err != nil || moves) && p.inherits("addresses", wanted):
		p.noticef(ReasonAnnotationIgnored, "annotation %s had no effect when we took the load balancer over, and %s; "+
			"to have it applied, remove the annotation and add it again", a.typedKey, cmp.Or(err, errors.New("to apply it would change the IP")))
		return nil, nil
	case moves && (a.typedKey != a.key || strings.Join(strings.Fields(a.value), "") != wanted):
		p.spec.ignore(a, wanted)
		return nil, nil
	case ipv4 != nil && p.spec.ip != "" && p.spec.ip != ipv4.IP:
		p.noticef(ReasonAnnotationIgnored, "spec.loadBalancerIP has no effect, since the annotation %s names address %s", a.typedKey, ipv4.Name)
	}
	return named, err
}

func (p *servicePlanner) readNamedAddresses(a annotation) (map[corev1.IPFamily]*gce.Address, error) {
	named, wanted := map[corev1.IPFamily]*gce.Address{}, names.WantedAddresses(p.service)
	if len(wanted) > 2 || slices.ContainsFunc(wanted, func(name string) bool { return !gce.ValidName(name) }) {
		return nil, a.invalid("want the names, not the IPs, of one or two reserved addresses")
	}
	for _, name := range wanted {
		address, err := p.addressNamed(name)
		switch scheme := p.spec.flavour.kind().Scheme(); {
		case err != nil:
			return nil, err
		case address == nil:
			return nil, problemf(ReasonIPUnavailable, "there is no address %s in %s, which the annotation %s names", name, p.Region.Region, a.typedKey)
		case schemeOf(address.IPPool) != scheme:
			return nil, problemf(ReasonIPUnavailable, "address %s is %s, and the load balancer is %s", name, schemeOf(address.IPPool), scheme)
		case named[familyOf(address.IP)] != nil && named[familyOf(address.IP)] != address:
			return nil, a.invalid("want at most one address of each IP family")
		}
		named[familyOf(address.IP)] = address
	}
	return named, nil
}

// frontendOn takes the subnet from a named address, so that the Service need not name that too.
func (p *servicePlanner) frontendOn(address *gce.Address) (frontend, error) {
	pool := address.IPPool
	switch {
	case !pool.Internal && !pool.IPv6 && cmp.Or(p.spec.tier, pool.Tier) != pool.Tier:
		return frontend{}, wrongTier(address, p.spec.tier)
	case pool.Subnet.Name != "" && cmp.Or(p.spec.subnet, pool.Subnet.Name) != pool.Subnet.Name:
		return frontend{}, problemf(ReasonIPUnavailable, "address %s is in the subnet %s, and the Service names %s",
			address.Name, pool.Subnet.Name, p.spec.subnet)
	case pool.IPv6 && pool.Subnet.Name == "":
		usual, err := p.externalIPv6Pool(filter(p.heldIPs(), func(f frontend) bool { return f.ip == address.IP }))
		pool.Subnet = usual.Subnet
		return frontend{pool, address.IP}, err
	default:
		return frontend{pool, address.IP}, nil
	}
}

func wrongTier(address *gce.Address, wanted string) error {
	return problemf(ReasonIPUnavailable, "address %s (%s) is in the %s tier, not %s; set the annotation %s to match",
		address.Name, address.IP, address.Tier, wanted, tierAnnotation)
}
