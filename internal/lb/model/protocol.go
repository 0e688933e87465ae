package model

import (
	"slices"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Nobody knows whether GCE lets a backend service's protocol change while rules
// use it. We try that first, since it drops no traffic. If GCE refuses, we call the
// protocol fixed, and change it while the rules are being replaced.

// protocolFor returns the protocol of a backend service whose rules have these.
func protocolFor(protocols []string) string {
	protocols = sortedSet(protocols)
	if len(protocols) == 1 && protocols[0] != gce.EveryProtocol {
		return protocols[0]
	}
	return gce.AnyProtocol
}

func protocolsOf(rules []*gce.ForwardingRule) []string {
	return mapEach(rules, (*gce.ForwardingRule).Protocol)
}

// chooseProtocol gives a backend service a protocol that suits the rules that use it now, and those to come.
func (p *servicePlanner) chooseProtocol(service, old *gce.BackendService) {
	users := forwardingTo(slices.Concat(every[*gce.ForwardingRule](p.have), p.recorded), service.Ref())
	wanted := protocolFor(append(protocolsOf(users), p.spec.protocols()...))
	if old == nil || len(users) == 0 {
		service.Protocol = wanted
		return
	}
	// The protocol changes in a patch of its own, so that a refusal is known to be about it.
	service.Protocol = old.Protocol
	if !p.Memory.protocolFixed && len(gce.Diff(old, service)) == 0 {
		service.Protocol = wanted
	}
	// Without this, each new leader would send the patch that GCE refuses.
	p.record.ProtocolFixed = p.Memory.protocolFixed && (old.Protocol != protocolFor(p.spec.protocols()) || len(p.recorded) > 0)
}

// protocolPatch returns the change to a fixed protocol that must come before these rules are inserted, if any.
func (p *servicePlanner) protocolPatch(rules []*gce.ForwardingRule) []Step {
	old := part[*gce.BackendService](p.have, rules[0].Target)
	if old == nil || !p.Memory.protocolFixed || old.Protocol == protocolFor(protocolsOf(rules)) {
		return nil
	}
	next := *old
	next.Protocol = protocolFor(protocolsOf(rules))
	patch := p.newStep(Update, old, &next)
	// A backend service that takes any protocol suits the rules as it is, so narrowing it is not worth any traffic.
	if _, failed := p.failureOf(patch); old.Protocol == gce.AnyProtocol && (failed || slices.ContainsFunc(rules, p.isLive)) {
		return nil
	}
	return []Step{patch}
}

// suitsItsTarget reports whether GCE would take a rule's protocol now.
func (p *servicePlanner) suitsItsTarget(rule *gce.ForwardingRule) bool {
	service := part[*gce.BackendService](p.have, rule.Target)
	return service == nil || service.Protocol == gce.AnyProtocol || service.Protocol == rule.Protocol()
}

func (s Step) changesProtocol() bool { return s.Action == Update && s.changes("protocol") }
