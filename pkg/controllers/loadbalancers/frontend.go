package loadbalancers

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// frontend is where clients reach a Service.
type frontend struct {
	pool gce.IPPool
	// ip is empty until GCE has chosen one.
	ip string
}

// legacyNetwork has no subnets, and so no reserved internal addresses.
func (f frontend) legacyNetwork() bool { return f.pool == gce.IPPool{Internal: true} }

// frontend keeps what the Service has, unless it asks for something else.
func (b *balancer) frontend() (frontend, error) {
	held := b.held()
	pool, err := b.ipPool(held)
	if err != nil || b.spec.ip != "" {
		return frontend{pool, b.spec.ip}, err
	}
	if i := slices.IndexFunc(held, func(f frontend) bool { return f.pool == pool }); i >= 0 {
		return held[i], nil
	}
	if len(held) > 0 || b.published == "" {
		return frontend{pool: pool}, nil
	}
	return b.reclaim(frontend{pool, b.published})
}

// held returns the IPs of the Service's rules and address, the published one first.
func (b *balancer) held() []frontend {
	var held []frontend
	for _, rule := range every[*gce.ForwardingRule](b.have) {
		held = append(held, frontend{rule.IPPool, rule.IP})
	}
	for _, address := range every[*gce.Address](b.have) {
		held = append(held, frontend{address.IPPool, address.IP})
	}
	if i := slices.IndexFunc(held, func(f frontend) bool { return f.ip == b.published }); i > 0 {
		held[0], held[i] = held[i], held[0]
	}
	return held
}

// reclaim goes back to a published IP that nothing of ours holds. It may be
// reserved under another name, or be internal and still free.
func (b *balancer) reclaim(lost frontend) (frontend, error) {
	addresses, err := b.others.addresses(lost.ip)
	for _, address := range addresses {
		if address.IPPool == lost.pool || (!address.Internal && !lost.pool.Internal && b.spec.tier == "") {
			return frontend{address.IPPool, lost.ip}, nil
		}
	}
	if !lost.pool.Internal || len(addresses) > 0 {
		lost.ip = ""
	}
	return lost, err
}

func (b *balancer) ipPool(held []frontend) (gce.IPPool, error) {
	internal := b.spec.kind == names.Internal
	held = slices.DeleteFunc(slices.Clone(held), func(f frontend) bool { return f.pool.Internal != internal })
	if internal {
		subnet, err := b.subnet(held)
		return gce.IPPool{Internal: true, Subnet: subnet}, err
	}
	if b.spec.tier == "" && len(held) > 0 {
		return held[0].pool, nil
	}
	return gce.IPPool{Tier: cmp.Or(b.spec.tier, gce.TierPremium)}, nil
}

// subnet is the Service's choice, else the configured one, else the one in use, else the Nodes'.
func (b *balancer) subnet(held []frontend) (gce.Key, error) {
	ofNodes := b.site.hosts.Subnets()
	if slices.Equal(ofNodes, []gce.Key{{}}) || (len(held) > 0 && held[0].legacyNetwork()) {
		return gce.Key{}, nil
	}
	named := b.site.subnet
	if b.spec.subnet != "" {
		named = gce.Regional(b.site.networkProject, b.site.region.Region).Key(b.spec.subnet)
	}
	for _, f := range held {
		// The project is not compared, since a URL may give it by number.
		if named.Name == "" || named.Name == f.pool.Subnet.Name {
			return f.pool.Subnet, nil
		}
	}
	switch {
	case named.Name != "":
		return named, nil
	case len(ofNodes) == 0:
		return gce.Key{}, errNoHosts
	case len(ofNodes) > 1:
		return gce.Key{}, problem{reasonInvalid, fmt.Sprintf(
			"the Nodes are on several subnets (%s, %s); choose one with subnetwork-name in gce.conf or the annotation %s",
			ofNodes[0].Name, ofNodes[1].Name, subnetAnnotation)}
	default:
		return ofNodes[0], nil
	}
}
