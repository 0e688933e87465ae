package model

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

func (p *servicePlanner) addFirewalls(ip string, rules []*gce.ForwardingRule) {
	if ip == "" {
		for _, firewall := range every[*gce.Firewall](p.have) {
			p.want.add(firewall)
		}
		return
	}
	firewalls := p.trafficFirewalls(ip, rules)
	if f := p.spec.flavour; p.spec.localPort != 0 {
		firewall := p.newCheckFirewall(f.checkFirewallName(p.name), p.spec.localPort)
		f.scopeCheckFirewall(p, firewall, ip)
		firewalls = append(firewalls, firewall)
	}
	// We make no deny rule, but keep one for as long as it guards this IP.
	deny := part[*gce.Firewall](p.have, p.firewallRef(p.name.DenyFirewall()))
	guarded := deny != nil && slices.Equal(deny.Destinations, []string{ip})
	if guarded {
		p.want.add(deny)
	}
	for _, firewall := range firewalls {
		if guarded {
			firewall.Priority = aboveDeny
		}
		p.want.add(firewall)
	}
}

// trafficFirewalls lets clients in. While rules are being changed, both the old ones and the new can be reached.
func (p *servicePlanner) trafficFirewalls(ip string, rules []*gce.ForwardingRule) []*gce.Firewall {
	forGoal := func(name string) *gce.Firewall {
		firewall := p.newFirewall(name)
		firewall.Description = names.FirewallDescription(p.spec.service, ip)
		firewall.Sources, firewall.Destinations = p.spec.sources, []string{ip}
		firewall.Allowed = slices.Concat(p.spec.ports["tcp"], p.spec.ports["udp"])
		return firewall
	}
	next := forGoal(p.name.TrafficFirewall())
	old := part[*gce.Firewall](p.have, next.Ref())
	leaving := slices.ContainsFunc(p.current, func(rule *gce.ForwardingRule) bool {
		return !slices.ContainsFunc(rules, func(next *gce.ForwardingRule) bool {
			return next.Key == rule.Key && !replaces(gce.Diff(rule, next))
		})
	})
	if old == nil || old.Tampered || old.Inverted || !leaving || len(p.missing(rules)) == 0 {
		return []*gce.Firewall{next}
	}
	// What follows builds on the old rule, and must not make an outside edit of it look like our own.
	edits := p.outsideEdits(p.newStep(Update, old, next))
	if p.ReportDrift && len(edits) > 0 {
		return []*gce.Firewall{next}
	}
	old = withoutEdits(*old, next, edits)
	both := *next
	both.Allowed = gce.MergePorts(slices.Concat(next.Allowed, filter(old.Allowed, hasPorts))...)
	both.Destinations = sortedSet(append(ipsOf(p.current), ip))
	// One firewall rule will not do where it would also let in what neither version asks for.
	crossed := len(both.Destinations) > 1 && !slices.Equal(old.Allowed, next.Allowed)
	if !crossed && within(next.Sources, old.Sources) && len(both.Allowed) <= gce.MaxFirewallPortRanges {
		return []*gce.Firewall{&both}
	}
	// Clients that the Service has shut out lose their access now, however long the change takes.
	narrowed := *old
	narrowed.Sources = sortedSet(slices.Concat(inside(old.Sources, next.Sources), inside(next.Sources, old.Sources)))
	switch {
	case len(narrowed.Sources) == 0 || len(narrowed.Sources) > gce.MaxFirewallSources:
		return []*gce.Firewall{next}
	case within(old.Sources, next.Sources):
		narrowed.Sources = old.Sources
	}
	return []*gce.Firewall{&narrowed, forGoal(p.name.NextFirewall())}
}

// withoutEdits returns a rule as it was before some outside edits, of fields that next leaves as they were.
func withoutEdits(rule gce.Firewall, next *gce.Firewall, edits []gce.FieldChange) *gce.Firewall {
	for _, edit := range edits {
		switch edit.Name {
		case "sources":
			rule.Sources = next.Sources
		case "allowed":
			rule.Allowed = next.Allowed
		case "destinations":
			rule.Destinations = next.Destinations
		case "priority":
			rule.Priority = next.Priority
		}
	}
	return &rule
}

// hasPorts is false only for a protocol that an outside edit has added.
func hasPorts(ports gce.PortRange) bool { return ports.Protocol == "tcp" || ports.Protocol == "udp" }

// within reports whether each of the inner ranges lies in one of the outer.
func within(inner, outer []string) bool { return len(inside(inner, outer)) == len(inner) }

// inside returns those of the inner ranges that lie in one of the outer.
func inside(inner, outer []string) []string {
	return filter(inner, func(text string) bool {
		small, _ := netip.ParsePrefix(text)
		return slices.Contains(outer, text) || slices.ContainsFunc(outer, func(text string) bool {
			big, _ := netip.ParsePrefix(text)
			return big.Bits() <= small.Bits() && big.Contains(small.Addr())
		})
	})
}

func (p *planner) newCheckFirewall(name string, port int) *gce.Firewall {
	firewall := p.newFirewall(name)
	firewall.Allowed, firewall.Sources = []gce.PortRange{{Protocol: "tcp", First: port, Last: port}}, normalRanges(p.CheckSources)
	return firewall
}

// newFirewall has the tags that lbhosts would give it, since no rule is written without.
func (p *planner) newFirewall(name string) *gce.Firewall {
	ref := p.firewallRef(name)
	firewall := &gce.Firewall{Key: ref.Key, Network: p.Network, Priority: usualPriority, TargetTags: p.Hosts.Tags(nil)}
	if old := part[*gce.Firewall](p.have, ref); old != nil {
		firewall.TargetTags = p.Hosts.Tags(old.TargetTags)
		// A rule in another network is drift, but moving it must bring it to the hosts.
		if !p.Hosts.InNetwork(p.Network.Name) {
			firewall.Network = old.Network
		}
		if old.Priority == aboveDeny {
			firewall.Priority = aboveDeny
		}
	}
	return firewall
}
