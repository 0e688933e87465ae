package model

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// SharedSet is a set of parts that several load balancers share. Each set is planned for in passes of its own.
type SharedSet string

// The sets. Each has the health checks for the Cluster traffic policy, and their firewall rules.
const (
	SharedByTargetPools SharedSet = "external"
	// SharedByInstanceGroups also has the groups, and the backend services that Services ask to share.
	SharedByInstanceGroups  SharedSet = "internal"
	SharedByBackendServices SharedSet = "backend-service"
)

// SharedSets returns all sets.
func SharedSets() []SharedSet {
	return []SharedSet{SharedByTargetPools, SharedByInstanceGroups, SharedByBackendServices}
}

// checkSetOf returns the set that has a kind's shared health check.
func checkSetOf(kind names.Kind) SharedSet {
	switch kind {
	case names.External:
		return SharedByTargetPools
	case names.Internal:
		return SharedByInstanceGroups
	default:
		return SharedByBackendServices
	}
}

// UsedBy reports whether load balancers of a kind use the set.
func (s SharedSet) UsedBy(kind names.Kind) bool {
	return s == checkSetOf(kind) || (s == SharedByInstanceGroups && kind.OnInstanceGroups())
}

func setsUsedBy(kinds ...names.Kind) []SharedSet {
	return filter(SharedSets(), func(set SharedSet) bool { return slices.ContainsFunc(kinds, set.UsedBy) })
}

// flavours returns those whose shared health check is in the set.
func (s SharedSet) flavours() []flavour {
	return mapEach(filter(names.Kinds(), func(kind names.Kind) bool { return checkSetOf(kind) == s }), flavourOf)
}

func (s SharedSet) checkRefs(c *Cluster) []gce.Ref {
	return slices.Compact(mapEach(s.flavours(), func(f flavour) gce.Ref { return f.sharedCheckRef(c) }))
}

// checkFirewallRefs has the rule for IPv4 first.
func (s SharedSet) checkFirewallRefs(c *Cluster) []gce.Ref {
	return slices.Compact(mapEach([]corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}, func(family corev1.IPFamily) gce.Ref {
		return c.firewallRef(s.flavours()[0].sharedCheckFirewall(c, family))
	}))
}

// refs names the set's parts, its instance groups aside.
func (s SharedSet) refs(c *Cluster) []gce.Ref {
	return slices.Concat(s.flavours()[0].sharedTargetRefs(c), s.checkRefs(c), s.checkFirewallRefs(c))
}

// shared returns the status of the shared parts that the Service's flavour uses.
func (p *servicePlanner) shared() SharedStatus {
	kind := p.spec.flavour.kind()
	status := p.in.Shared[checkSetOf(kind)]
	for _, set := range setsUsedBy(kind) {
		status.Problem = cmp.Or(status.Problem, p.in.Shared[set].Problem)
	}
	return status
}
