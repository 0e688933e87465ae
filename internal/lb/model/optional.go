package model

import (
	"cmp"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Some steps are ones that a load balancer can serve without: a group for a further zone, a balancing setting, a label,
// or the IPv6 half that GCE keeps refusing. They run after the others, so that their failure holds up nothing, and is still reported.

// setAsideOptional moves such steps to p.optional, and returns the rest.
func (p *servicePlanner) setAsideOptional(steps []Step) (needed []Step) {
	for _, s := range steps {
		newGroup := s.Action == Create && s.Ref().Kind == gce.KindEndpointGroup
		if newGroup && (len(p.attachedEndpointGroups()) > 0 || !slices.Contains(p.backends.absent, s.Ref().Key)) {
			p.optional = append(p.optional, s)
			continue
		}
		rest, optional := p.splitOffBalancing(s)
		needed, p.optional = append(needed, rest...), append(p.optional, optional...)
	}
	p.optional = append(p.optional, p.labelSteps()...)
	return needed
}

// setAsideRefusedIPv6 lets a dual-stack Service go on with IPv4 alone while GCE refuses it its first IPv6 address or rule.
func (p *servicePlanner) setAsideRefusedIPv6() {
	const ipv6 = corev1.IPv6Protocol
	if len(p.frontends) < 2 || len(ofFamily(p.current, ipv6)) > 0 || publishedIPOf(p.service, ipv6) != "" {
		return
	}
	holders := partsOf(ofFamily(p.goal, ipv6))
	for _, address := range every[*gce.Address](p.want) {
		if address.IPv6 {
			holders.add(address)
		}
	}
	refused := filter(p.buildSteps(holders), func(s Step) bool { return p.lastingFailure([]Step{s}) != nil })
	for _, s := range refused {
		delete(p.want, s.Ref())
	}
	if len(refused) == 0 {
		return
	}
	// The status lacks an IPv6 address, but another writer may have erased one that has served. That one is published again.
	if ip := p.frontends[1].ip; slices.Contains(p.Memory.published, ip) || slices.ContainsFunc(refused, Step.RepairsDrift) {
		p.formerIPv6 = ip
	}
	p.optional = append(p.optional, refused...)
	p.frontends, p.goal = p.frontends[:1], ofFamily(p.goal, corev1.IPv4Protocol)
}

// startOptional starts one step for each resource, since two patches of one backend service would race.
func (p *servicePlanner) startOptional() error {
	var steps []Step
	for _, s := range p.optional {
		taken := slices.ContainsFunc(steps, func(other Step) bool { return other.Ref() == s.Ref() })
		if !taken && !p.backingOff(s) && !p.contested(s) {
			steps = append(steps, s)
		}
	}
	if slices.ContainsFunc(steps, Step.insertsRule) {
		_ = p.insert(steps...) // The error below covers all the steps.
	} else {
		_ = p.start(steps...)
	}
	return cmp.Or(explainIPv6(p.lastingFailure(p.optional)), waitingForSteps(p.optional))
}

func explainIPv6(err error) error {
	f, failed := errors.AsType[failure](err)
	if !failed || f.step.Action != Create || !holdsIPv6(f.step.Next) {
		return err
	}
	problem := problemOf(err)
	problem.Message += "; the load balancer serves only IPv4 meanwhile. IPv6 needs a subnet whose access type matches the load balancer, " +
		"and the annotation " + names.AnySubnetAnnotation + " chooses one. An internal load balancer then gets a new IPv4 address from that subnet too"
	return problem
}

func holdsIPv6(part gce.Resource) bool {
	switch r := part.(type) {
	case *gce.Address:
		return r.IPv6
	case *gce.ForwardingRule:
		return r.IPv6
	default:
		return false
	}
}
