package model

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	usualPriority = 1000
	// aboveDeny is for a Service that has another controller's optional deny rule.
	aboveDeny = 999
)

// addFirewalls adds those of one frontend.
func (p *servicePlanner) addFirewalls(front frontend, rules []*gce.ForwardingRule) {
	f, family := p.spec.flavour, front.family()
	if front.ip == "" {
		for _, firewall := range every[*gce.Firewall](p.have) {
			if names.FamilyOf(firewall.Name) == family {
				p.want.add(firewall)
			}
		}
		return
	}
	named, sources := f.firewallNames(p.name, family), p.sourcesFor(family)
	var firewalls []*gce.Firewall
	if len(sources) > 0 {
		firewalls = p.trafficFirewalls(front, rules, sources)
	}
	if p.spec.localPort != 0 {
		firewall := p.newCheckFirewall(named.check, p.spec.localPort)
		f.completeCheckFirewall(p, firewall, front.ip)
		firewalls = append(firewalls, firewall)
	}
	guarded := p.keepDenyRules(front)
	for _, firewall := range firewalls {
		if guarded {
			firewall.Priority = aboveDeny
		}
		p.want.add(firewall)
	}
	p.narrowOtherFirewalls(family, sources)
}

// sourcesFor returns the clients of one family that are let in. None means that the family gets no
// firewall rule, since a list of ranges that has only the other family must not leave this one open.
func (p *servicePlanner) sourcesFor(family corev1.IPFamily) []string {
	if sources := p.spec.sources[family]; len(sources) > 0 {
		return sources
	}
	all, old := everybody(family), part[*gce.Firewall](p.have, p.firewallRef(p.spec.flavour.firewallNames(p.name, family).traffic))
	if old != nil && slices.Contains(old.Sources, all) && p.inherits("sources of "+string(family), fmt.Sprint(p.spec.sources)) {
		p.noticef(ReasonFamilyOpen, "the source ranges have no %s range, and the adopted %s lets in every %[1]s client; "+
			"any change of the ranges shuts those out, so add %[3]s to keep them", family, old.Ref(), all)
		return old.Sources
	}
	reason := ReasonFamilyClosed
	if len(p.spec.sources) == 0 {
		reason = ReasonInvalid
	}
	p.noticef(reason, "the source ranges have no %s range, so no %[1]s client is let in; add %s to let all of them in", family, all)
	return nil
}

func everybody(family corev1.IPFamily) string {
	if family == corev1.IPv6Protocol {
		return "::/0"
	}
	return "0.0.0.0/0"
}

// keepDenyRules keeps each deny rule for as long as it guards this IP, and reports whether any does.
func (p *servicePlanner) keepDenyRules(front frontend) (guarded bool) {
	for _, f := range flavoursOf(p.name) {
		deny := part[*gce.Firewall](p.have, p.firewallRef(f.firewallNames(p.name, front.family()).deny))
		if deny != nil && slices.Equal(deny.Destinations, []string{gce.Destination(front.ip)}) {
			p.want.add(deny)
			guarded, p.Memory.guarded = true, true
		}
	}
	return guarded
}

// narrowOtherFirewalls takes away at once the access that the Service no longer gives, from the
// rules that are only deleted when a change has ended: those of its former kind, or of a family that is shut out.
func (p *servicePlanner) narrowOtherFirewalls(family corev1.IPFamily, sources []string) {
	traffic := mapEach(flavoursOf(p.name), func(f flavour) string { return f.firewallNames(p.name, family).traffic })
	for _, name := range sortedSet(traffic) {
		old := part[*gce.Firewall](p.have, p.firewallRef(name))
		if old == nil || p.want.has(old.Ref()) || names.FamilyOf(name) != family || within(old.Sources, sources) {
			continue
		}
		narrowed := *old
		if narrowed.Sources = common(old.Sources, sources); len(narrowed.Sources) > 0 && !old.Inverted {
			p.want.add(&narrowed)
		} else {
			p.revoked = append(p.revoked, p.newStep(Delete, old, nil))
		}
	}
}

// trafficFirewalls lets clients in. While rules are being changed, both the old ones and the new can be reached.
func (p *servicePlanner) trafficFirewalls(front frontend, rules []*gce.ForwardingRule, sources []string) []*gce.Firewall {
	f, family := p.spec.flavour, front.family()
	forGoal := func(name string) *gce.Firewall {
		firewall := p.newFirewall(name)
		firewall.Sources, firewall.Destinations = sources, []string{gce.Destination(front.ip)}
		firewall.Allowed = slices.Concat(p.spec.ports["tcp"], p.spec.ports["udp"])
		f.completeFirewall(p, firewall, front.ip)
		return firewall
	}
	next, current := forGoal(f.firewallNames(p.name, family).traffic), ofFamily(p.current, family)
	old := part[*gce.Firewall](p.have, next.Ref())
	leaving := slices.ContainsFunc(current, func(rule *gce.ForwardingRule) bool {
		return !slices.ContainsFunc(rules, func(next *gce.ForwardingRule) bool {
			return next.Key == rule.Key && !replaces(gce.Diff(rule, next))
		})
	})
	// While the other family's rules are still being replaced, this one's may yet be put back.
	done := len(p.missing(rules)) == 0 && len(p.recorded) == 0
	if old == nil || old.Tampered || old.Inverted || !leaving || done {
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
	both.Destinations = sortedSet(mapEach(append(ipsOf(current), front.ip), gce.Destination))
	// One firewall rule will not do where it would also let in what neither version asks for.
	crossed := len(both.Destinations) > 1 && !slices.Equal(old.Allowed, next.Allowed)
	if !crossed && within(next.Sources, old.Sources) && len(both.Allowed) <= gce.MaxFirewallPortRanges {
		return []*gce.Firewall{&both}
	}
	// Clients that the Service has shut out lose their access now, however long the change takes.
	narrowed := *old
	narrowed.Sources = common(old.Sources, next.Sources)
	switch {
	case len(narrowed.Sources) == 0 || len(narrowed.Sources) > gce.MaxFirewallSources:
		return []*gce.Firewall{next}
	case within(old.Sources, next.Sources):
		narrowed.Sources = old.Sources
	}
	return []*gce.Firewall{&narrowed, forGoal(p.name.NextFirewall(family))}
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

// common returns the ranges that both lists let in.
func common(a, b []string) []string { return sortedSet(slices.Concat(inside(a, b), inside(b, a))) }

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
