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
type targetPools struct{ cloudProviderParts }

func (targetPools) kind() names.Kind                    { return names.External }
func (targetPools) sharedTargetRefs(*Cluster) []gce.Ref { return nil }

func (targetPools) checkRef(c *Cluster, n names.Parts) gce.Ref {
	return c.global(gce.KindLegacyHealthCheck, string(n.LB))
}

func (targetPools) sharedCheckRef(c *Cluster) gce.Ref {
	return c.global(gce.KindLegacyHealthCheck, c.ID.HealthCheck())
}

func (targetPools) firewallNames(n names.Parts, _ corev1.IPFamily) firewallNames {
	return firewallNames{n.TrafficFirewall(), n.DenyFirewall(), n.ExternalCheckFirewall()}
}

func (targetPools) sharedCheckFirewall(c *Cluster, _ corev1.IPFamily) string {
	return c.ID.ExternalCheckFirewall()
}

func (f targetPools) parseSettings(c *Cluster, s *spec, live *gce.ForwardingRule) error {
	if a := s.annotation(names.BackendServiceAnnotation); a.plain() == "enabled" && !a.isExactly("enabled") {
		s.ignore(a, "enabled")
	}
	advice := "a backend service can, and the annotation " + names.BackendServiceAnnotation + `: "enabled" converts the load balancer to one`
	if c.ClusterUID == "" || s.from.Spec.LoadBalancerClass != nil {
		advice = backendServiceAdvice
	}
	return cmp.Or(f.parseFamilies(s, advice), s.parseTier(live))
}

func (s *spec) parseTier(live *gce.ForwardingRule) error {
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

func (targetPools) completeCheckFirewall(p *servicePlanner, firewall *gce.Firewall, ip string) {
	external := filter(p.current, func(rule *gce.ForwardingRule) bool { return !rule.Internal && !rule.IPv6 })
	firewall.Description = names.FirewallDescription(p.spec.service, ip)
	firewall.Destinations = sortedSet(append(ipsOf(external), ip))
}

func (targetPools) ipPool(p *servicePlanner, _ corev1.IPFamily, held []frontend) (gce.IPPool, error) {
	if p.spec.tier == "" && len(held) > 0 {
		return held[0].pool, nil
	}
	return gce.IPPool{Tier: cmp.Or(p.spec.tier, gce.TierPremium)}, nil
}

func (f targetPools) layOut(p *servicePlanner, front frontend) []ruleLayout {
	return f.layOutWith(p, front, oneRange)
}

// oneRange returns the ports from the lowest to the highest.
func oneRange(ports []gce.PortRange) []gce.PortRange {
	return []gce.PortRange{{Protocol: ports[0].Protocol, First: ports[0].First, Last: ports[len(ports)-1].Last}}
}

func (targetPools) targetRefs(c *Cluster, n names.Parts) []gce.Ref {
	return []gce.Ref{c.regional(gce.KindTargetPool, string(n.LB)), c.regional(gce.KindTargetPool, n.SparePool())}
}

// addTarget goes by way of the spare pool while the one in use has the wrong affinity,
// which GCE cannot change. The rules never need to be deleted for that.
func (targetPools) addTarget(p *servicePlanner, check gce.Ref) (gce.Ref, error) {
	ref, affinity := p.regional(gce.KindTargetPool, string(p.name.LB)), p.spec.gceAffinity()
	spare := p.regional(gce.KindTargetPool, p.name.SparePool())
	wrongAndInUse := func(ref gce.Ref) bool {
		pool := part[*gce.TargetPool](p.have, ref)
		return pool != nil && pool.Affinity != affinity && len(forwardingTo(p.current, ref)) > 0
	}
	switch {
	case wrongAndInUse(ref) && wrongAndInUse(spare):
		// An earlier change has left a rule on each pool, so neither can be deleted. Moving both rules to one frees the other.
		affinity = part[*gce.TargetPool](p.have, ref).Affinity
	case wrongAndInUse(ref):
		ref = spare
	}
	pool := &gce.TargetPool{Key: ref.Key, Description: p.description(), Affinity: affinity, HealthCheck: check}
	if !p.have.has(ref) {
		// Starting the pool off with members spares a small cluster a second write.
		first := p.Hosts.Hosts[:min(len(p.Hosts.Hosts), gce.MaxMembersPerInsert)]
		pool.Members = gce.NewMembers(mapEach(first, func(host hosts.Host) gce.Key { return host.VM.Key })...)
	}
	p.want.add(pool)
	return ref, nil
}

func (targetPools) hostsBehind(p *servicePlanner, target gce.Ref) (some, all bool) {
	count := p.Hosts.Count(part[*gce.TargetPool](p.have, target).Members)
	return count > 0, count == len(p.Hosts.Hosts)
}

func (targetPools) notices(p *servicePlanner) []Problem {
	switch {
	case !names.AsksForBackendService(p.service) || p.service.Spec.LoadBalancerClass != nil:
		return nil
	case p.ClusterUID == "":
		return []Problem{problemf(ReasonAnnotationIgnored, "annotation %s has no effect on a live target pool without --lb-backend-services",
			names.BackendServiceAnnotation)}
	default:
		return []Problem{problemf(ReasonAnnotationIgnored, "annotation %s was there before --lb-backend-services, so the target pool stays; "+
			"to convert it to a backend service, remove the annotation and add it again", names.BackendServiceAnnotation)}
	}
}

// completeShared completes the firewall rule of the shared health check.
func (targetPools) completeShared(p *sharedPlanner) {
	firewall := part[*gce.Firewall](p.want, p.firewallRef(p.ID.ExternalCheckFirewall()))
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
