package model

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Where kube-proxy answers a Service's own health check.
const localCheckPath = "/healthz"

var (
	usualProbing = gce.Probing{IntervalSeconds: 8, TimeoutSeconds: 1, HealthyAfter: 1, UnhealthyAfter: 3}
	// everyPort is for a rule that carries both TCP and UDP.
	everyPort = []gce.PortRange{gce.AllPorts(gce.EveryProtocol)}
)

// desire works out the Service's parts as they should be next. While a change is under
// way that may be a bridge, such as a firewall that is open for both the old ports and the new.
func (p *servicePlanner) desire() error {
	f := p.spec.flavour
	p.want, p.backends, p.record.ProtocolFixed = parts{}, p.readBackends(f.kind()), false
	p.Memory.notes.Set, p.Memory.guarded = sortedSet(slices.Concat(p.Memory.notes.Set, p.spec.sets)), false
	target, err := f.addTarget(p, p.addCheck())
	if err != nil {
		return err
	}
	named, err := p.resolveAddresses()
	if err != nil {
		return err
	}
	for _, family := range p.spec.families {
		front, err := p.frontend(family, named[family])
		if err != nil {
			return err
		}
		rules := p.rules(front, target)
		p.frontends, p.goal = append(p.frontends, front), append(p.goal, rules...)
		if err := p.addAddresses(front, rules); err != nil {
			return err
		}
		p.addFirewalls(front, rules)
	}
	p.keepDescriptions(p.want)
	p.setAsideRefusedIPv6()
	p.Memory.notes.Inherited = sortedSet(p.inherited)
	return nil
}

func (p *servicePlanner) description() string { return names.ServiceDescription(names.Key(p.service)) }

// addCheck returns the health check to use, which is the Service's own only under the Local policy.
func (p *servicePlanner) addCheck() gce.Ref {
	f := p.spec.flavour
	if p.spec.localPort == 0 {
		return f.sharedCheckRef(&p.Cluster)
	}
	ref := f.checkRef(&p.Cluster, p.name)
	p.want.add(p.newCheck(f, ref, p.spec.service, p.spec.localPort, localCheckPath))
	return ref
}

// newCheck keeps the timing of a check that somebody has made more lenient by hand. service is empty for a shared one.
func (p *planner) newCheck(f flavour, ref gce.Ref, service string, port int, path string) *gce.HealthCheck {
	check := &gce.HealthCheck{Key: ref.Key, Legacy: ref.Kind == gce.KindLegacyHealthCheck, Port: int64(port), Path: path}
	f.completeCheck(check, service)
	old := cmp.Or(part[*gce.HealthCheck](p.have, ref), &gce.HealthCheck{})
	check.Probing = gce.Probing{
		IntervalSeconds: max(old.IntervalSeconds, check.IntervalSeconds), TimeoutSeconds: max(old.TimeoutSeconds, check.TimeoutSeconds),
		HealthyAfter: max(old.HealthyAfter, check.HealthyAfter), UnhealthyAfter: max(old.UnhealthyAfter, check.UnhealthyAfter),
	}
	return check
}

func (p *servicePlanner) rules(front frontend, target gce.Ref) []*gce.ForwardingRule {
	f := p.spec.flavour
	return mapEach(f.layOut(p, front), func(layout ruleLayout) *gce.ForwardingRule {
		rule := &gce.ForwardingRule{
			Key: p.Region.Key(layout.name), Description: f.describeRule(p.spec.service, front.ip),
			IPPool: front.pool, IP: front.ip, Ports: layout.ports, Target: target,
			GlobalAccess: p.spec.globalAccess && !front.legacyNetwork(),
		}
		if p.spec.allPorts {
			rule.Ports = []gce.PortRange{gce.AllPorts(rule.Protocol())}
		}
		if front.pool.Internal {
			rule.Network = p.Network
		}
		return rule
	})
}

func ofFamily(rules []*gce.ForwardingRule, family corev1.IPFamily) []*gce.ForwardingRule {
	return filter(rules, func(rule *gce.ForwardingRule) bool { return rule.IPv6 == (family == corev1.IPv6Protocol) })
}
