package loadbalancers

import (
	"net/netip"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	usualPriority = 1000
	// aboveDeny is for a Service that has cloud-provider-gcp's optional deny rule.
	aboveDeny = 999
)

func (b *balancer) addFirewalls(want parts, ip string) {
	if ip == "" {
		for _, rule := range every[*gce.Firewall](b.have) {
			want.add(rule)
		}
		return
	}
	rules := []*gce.Firewall{b.trafficFirewall(ip, every[*gce.ForwardingRule](want))}
	if b.spec.localPort != 0 {
		rules = append(rules, b.checkFirewall(ip))
	}
	// We make no deny rule, but keep one for as long as it guards this IP.
	deny := part[*gce.Firewall](b.have, b.site.firewallRef(b.spec.name.DenyFirewall()))
	guarded := deny != nil && slices.Equal(deny.Destinations, []string{ip})
	if guarded {
		want.add(deny)
	}
	for _, rule := range rules {
		if guarded {
			rule.Priority = aboveDeny
		}
		want.add(rule)
	}
}

func (b *balancer) trafficFirewall(ip string, rules []*gce.ForwardingRule) *gce.Firewall {
	firewall := b.site.newFirewall(b.site.firewallRef(b.spec.name.TrafficFirewall()), b.have)
	firewall.Description = names.FirewallDescription(b.spec.service, ip)
	firewall.Sources, firewall.Destinations = b.spec.sources, []string{ip}
	firewall.Allowed = slices.Concat(b.spec.ports["tcp"], b.spec.ports["udp"])

	// What is served now stays open until the new rules are in.
	old := part[*gce.Firewall](b.have, firewall.Ref())
	live := every[*gce.ForwardingRule](b.have)
	if old != nil && !old.Tampered && !old.Inverted && len(live) > 0 &&
		slices.ContainsFunc(rules, func(rule *gce.ForwardingRule) bool { return mustInsert(b.have, rule) }) {
		return bridge(old, firewall, ipsOf(live))
	}
	return firewall
}

// bridge returns a rule that is open for both the old traffic and the next. Where
// one rule would also let in what neither asked for, the old one stays as it is.
func bridge(old, next *gce.Firewall, liveIPs []string) *gce.Firewall {
	both := *next
	both.Allowed = gce.MergePorts(slices.Concat(next.Allowed, portsOnly(old.Allowed))...)
	both.Destinations = sortedSet(slices.Concat(next.Destinations, liveIPs))
	crossed := len(both.Destinations) > 1 && !slices.Equal(old.Allowed, next.Allowed)
	if crossed || !within(next.Sources, old.Sources) || len(both.Allowed) > gce.MaxFirewallPortRanges {
		both = *old
		both.TargetTags = next.TargetTags
	}
	return &both
}

// within reports whether each of the inner ranges lies in one of the outer.
func within(inner, outer []string) bool {
	return !slices.ContainsFunc(inner, func(text string) bool {
		small, _ := netip.ParsePrefix(text)
		return !slices.Contains(outer, text) && !slices.ContainsFunc(outer, func(text string) bool {
			big, _ := netip.ParsePrefix(text)
			return big.Bits() <= small.Bits() && big.Contains(small.Addr())
		})
	})
}

// portsOnly drops protocols that have no ports, which only an outside edit can have added.
func portsOnly(allowed []gce.PortRange) []gce.PortRange {
	return slices.DeleteFunc(slices.Clone(allowed), func(ports gce.PortRange) bool { return ports.Protocol != "tcp" && ports.Protocol != "udp" })
}

func (b *balancer) checkFirewall(ip string) *gce.Firewall {
	firewall := b.site.newCheckFirewall(b.site.checkFirewallRef(b.spec.kind, b.spec.name), b.spec.localPort, b.have)
	if b.spec.kind == names.External {
		firewall.Description, firewall.Destinations = names.FirewallDescription(b.spec.service, ip), []string{ip}
	}
	return firewall
}

func (s site) newCheckFirewall(ref gce.Ref, port int, have parts) *gce.Firewall {
	firewall := s.newFirewall(ref, have)
	firewall.Allowed, firewall.Sources = []gce.PortRange{{Protocol: "tcp", First: port, Last: port}}, normalRanges(s.CheckSources)
	return firewall
}

// newFirewall has the tags that lbhosts would give it, since no rule is written without.
func (s site) newFirewall(ref gce.Ref, have parts) *gce.Firewall {
	firewall := &gce.Firewall{Key: ref.Key, Network: s.network, Priority: usualPriority, TargetTags: s.hosts.Tags(nil)}
	if old := part[*gce.Firewall](have, ref); old != nil {
		firewall.TargetTags = s.hosts.Tags(old.TargetTags)
		// A rule in another network is drift, but moving it must bring it to the hosts.
		if !s.hosts.InNetwork(s.network.Name) {
			firewall.Network = old.Network
		}
		if old.Priority == aboveDeny {
			firewall.Priority = aboveDeny
		}
	}
	return firewall
}
