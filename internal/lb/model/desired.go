package model

import (
	"cmp"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Where kube-proxy answers a Service's own health check.
const localCheckPath = "/healthz"

// desire works out the Service's parts as they should be next. While a change is under
// way that may be a bridge, such as a firewall that is open for both the old ports and the new.
func (p *servicePlanner) desire() error {
	f := p.spec.flavour
	p.want, p.backends, p.record.ProtocolFixed = parts{}, f.readBackends(p.planner), false
	target := f.addTarget(p, p.addCheck())
	for _, family := range f.families() {
		front, err := p.frontend(family)
		if err != nil {
			return err
		}
		rules := p.rules(front, target)
		p.frontends, p.goal = append(p.frontends, front), append(p.goal, rules...)
		if err := p.addAddresses(front, rules); err != nil {
			return err
		}
		p.addFirewalls(front.ip, rules)
	}
	return nil
}

func (p *servicePlanner) description() string { return names.ServiceDescription(names.Key(p.service)) }

// addCheck returns the health check to use, which is the Service's own only under the Local policy.
func (p *servicePlanner) addCheck() gce.Ref {
	if p.spec.localPort == 0 {
		return p.sharedCheckRef(p.spec.flavour)
	}
	ref := p.global(p.spec.flavour.checkKind(), string(p.name))
	p.want.add(p.newCheck(ref, p.description(), p.spec.localPort, localCheckPath))
	return ref
}

// newCheck keeps the timing of a check that somebody has made more lenient by hand.
func (p *planner) newCheck(ref gce.Ref, description string, port int, path string) *gce.HealthCheck {
	legacy := ref.Kind == gce.KindLegacyHealthCheck
	if legacy {
		description = names.ServiceDescription(ref.Name)
	}
	old := cmp.Or(part[*gce.HealthCheck](p.have, ref), &gce.HealthCheck{})
	return &gce.HealthCheck{
		Key: ref.Key, Legacy: legacy, Description: description, Port: int64(port), Path: path,
		Probing: gce.Probing{
			IntervalSeconds: max(old.IntervalSeconds, 8), TimeoutSeconds: max(old.TimeoutSeconds, 1),
			HealthyAfter: max(old.HealthyAfter, 1), UnhealthyAfter: max(old.UnhealthyAfter, 3),
		},
	}
}

// rules returns one rule for each protocol. The first has the load balancer's name.
func (p *servicePlanner) rules(front frontend, target gce.Ref) (rules []*gce.ForwardingRule) {
	var ports [][]gce.PortRange
	for _, protocol := range p.spec.protocols() {
		ports = append(ports, p.spec.flavour.rulePorts(p.spec.ports[protocol]))
	}
	switch own := p.ownAddress(front); {
	case len(ports) == 1:
	case own != nil && !own.Shareable:
		// An adopted internal IP takes only one rule. Its address could get the purpose
		// that allows two only after we had let go of the IP.
		ports = [][]gce.PortRange{{gce.AllPorts(gce.EveryProtocol)}}
	case p.udpGoesFirst():
		slices.Reverse(ports)
	}
	for i, ref := range p.ruleRefs(p.name)[:len(ports)] {
		rule := &gce.ForwardingRule{
			Key: ref.Key, Description: p.description(), IPPool: front.pool, IP: front.ip, Ports: ports[i], Target: target,
			GlobalAccess: p.spec.globalAccess && !front.legacyNetwork(),
		}
		if front.pool.Internal {
			rule.Network = p.Network
		}
		rules = append(rules, rule)
	}
	return rules
}

// udpGoesFirst lets a rule keep its protocol when the other is added.
func (p *servicePlanner) udpGoesFirst() bool {
	if len(p.current) == 0 {
		return false
	}
	if p.current[0].Name == string(p.name) {
		return p.current[0].Protocol() == "udp"
	}
	return p.current[0].Protocol() == "tcp"
}
