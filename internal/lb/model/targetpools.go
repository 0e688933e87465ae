package model

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const tierAnnotation = "cloud.google.com/network-tier"

// targetPools is the external load balancer that sends traffic to a pool of all hosts.
type targetPools struct{}

func (targetPools) kind() names.Kind                       { return names.External }
func (targetPools) families() []corev1.IPFamily            { return []corev1.IPFamily{corev1.IPv4Protocol} }
func (targetPools) checkKind() gce.Kind                    { return gce.KindLegacyHealthCheck }
func (targetPools) checkFirewallName(of checkOwner) string { return of.ExternalCheckFirewall() }
func (targetPools) sharedTargetRefs(*Cluster) []gce.Ref    { return nil }
func (targetPools) readBackends(*planner) backends         { return backends{} }
func (targetPools) notices(*servicePlanner) []Problem      { return nil }

func (targetPools) leftoverRefs(*planner) ([]gce.Ref, error) { return nil, nil }

func (targetPools) parseAnnotations(_ *Cluster, s *spec, live *gce.ForwardingRule) error {
	if a := s.annotation(names.IngressGCEAnnotation); a.plain() == "enabled" && !a.isExactly("enabled") {
		s.ignore(a, "enabled")
	}
	a := s.annotation(tierAnnotation)
	if !a.present {
		return nil
	}
	spelling, valid := map[string]string{"premium": "Premium", "standard": "Standard"}[a.plain()]
	if !valid {
		return a.invalid("want Premium or Standard")
	}
	s.tier = strings.ToUpper(spelling)
	if !a.isExactly(spelling) && live != nil && live.Tier != s.tier {
		s.tier = live.Tier
		s.ignore(a, spelling)
	}
	return nil
}

func (targetPools) scopeCheckFirewall(p *servicePlanner, firewall *gce.Firewall, ip string) {
	external := filter(p.current, func(rule *gce.ForwardingRule) bool { return !rule.Internal })
	firewall.Description = names.FirewallDescription(p.spec.service, ip)
	firewall.Destinations = sortedSet(append(ipsOf(external), ip))
}

func (targetPools) ipPool(p *servicePlanner, held []frontend) (gce.IPPool, error) {
	if p.spec.tier == "" && len(held) > 0 {
		return held[0].pool, nil
	}
	return gce.IPPool{Tier: cmp.Or(p.spec.tier, gce.TierPremium)}, nil
}

func (targetPools) rulePorts(ports []gce.PortRange) []gce.PortRange {
	return []gce.PortRange{{Protocol: ports[0].Protocol, First: ports[0].First, Last: ports[len(ports)-1].Last}}
}

func (targetPools) targetRefs(c *Cluster, lb names.LB) []gce.Ref {
	return []gce.Ref{c.regional(gce.KindTargetPool, string(lb)), c.regional(gce.KindTargetPool, lb.SparePool())}
}

// addTarget goes by way of the spare pool while the one in use has the wrong affinity,
// which GCE cannot change. The rules never need to be deleted for that.
func (targetPools) addTarget(p *servicePlanner, check gce.Ref) gce.Ref {
	ref, affinity := p.regional(gce.KindTargetPool, string(p.name)), p.spec.gceAffinity()
	old := part[*gce.TargetPool](p.have, ref)
	if old != nil && old.Affinity != affinity && len(forwardingTo(p.current, ref)) > 0 {
		ref.Name = p.name.SparePool()
		old = part[*gce.TargetPool](p.have, ref)
	}
	pool := &gce.TargetPool{Key: ref.Key, Description: p.description(), Affinity: affinity, HealthCheck: check}
	if old == nil {
		// Starting the pool off with members spares a small cluster a second write.
		first := p.Hosts.Hosts[:min(len(p.Hosts.Hosts), gce.MaxMembersPerInsert)]
		pool.Members = gce.NewMembers(mapEach(first, func(host hosts.Host) gce.Key { return host.VM.Key })...)
	}
	p.want.add(pool)
	return ref
}

func (targetPools) hostsBehind(p *servicePlanner, target gce.Ref) (some, all bool) {
	count := p.Hosts.Count(part[*gce.TargetPool](p.have, target).Members)
	return count > 0, count == len(p.Hosts.Hosts)
}

func (f targetPools) addShared(p *sharedPlanner, _ []spec) {
	firewall := part[*gce.Firewall](p.want, p.firewallRef(f.checkFirewallName(p.ID)))
	if firewall == nil {
		return
	}
	firewall.Description = p.ID.Description()
	// cloud-provider-gcp ties this rule to the IP of whichever Service wrote it. We open it to
	// the others only once some load balancer has changed, so that adoption writes nothing.
	old := part[*gce.Firewall](p.have, firewall.Ref())
	if old == nil || len(old.Destinations) != 1 || strings.Contains(old.Destinations[0], "/") {
		return
	}
	changed := slices.ContainsFunc(p.users, func(user *Peer) bool { return user.Memory.everChanged })
	if !changed && len(gce.Diff(old, firewall)) == 1 {
		firewall.Destinations = old.Destinations
	}
}
