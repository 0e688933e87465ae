package model

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	globalAccessAnnotation = "networking.gke.io/internal-load-balancer-allow-global-access"
	shareAnnotation        = "cloud.google.com/load-balancer-backend-share"
	// maxInternalBackends is how many VMs an internal load balancer sends traffic to. It accepts more, and ignores them.
	maxInternalBackends = 250
)

// instanceGroups is the internal load balancer whose backend service has one instance group for each zone.
type instanceGroups struct{ cloudProviderParts }

func (instanceGroups) kind() names.Kind { return names.Internal }

func (instanceGroups) checkRef(c *Cluster, n names.Parts) gce.Ref {
	return c.global(gce.KindHealthCheck, string(n.LB))
}

func (instanceGroups) sharedCheckRef(c *Cluster) gce.Ref {
	return c.global(gce.KindHealthCheck, c.ID.HealthCheck())
}

func (instanceGroups) firewallNames(n names.Parts, _ corev1.IPFamily) firewallNames {
	return firewallNames{n.TrafficFirewall(), n.DenyFirewall(), n.InternalCheckFirewall()}
}

func (instanceGroups) sharedCheckFirewall(c *Cluster, _ corev1.IPFamily) string {
	return c.ID.InternalCheckFirewall()
}

func (instanceGroups) completeCheckFirewall(*servicePlanner, *gce.Firewall, string) {}

func (f instanceGroups) parseSettings(c *Cluster, s *spec, live *gce.ForwardingRule) error {
	s.globalAccess = s.boolean(globalAccessAnnotation, live != nil && live.GlobalAccess)
	if s.localPort == 0 && len(s.ports) == 1 {
		sharing := live != nil && live.Target == c.sharedBackendRef(s.protocols()[0], s.affinity)
		s.sharesBackend = s.boolean(shareAnnotation, sharing) || s.boolean("alpha."+shareAnnotation, sharing)
	}
	return cmp.Or(f.parseFamilies(s, backendServiceAdvice), s.parseSubnet(names.SubnetAnnotation, live))
}

func (s *spec) parseSubnet(key string, live *gce.ForwardingRule) error {
	a := s.annotation(key)
	s.subnet = a.plain()
	switch {
	case s.subnet == "":
	case !gce.ValidName(s.subnet):
		return a.invalid("want the name of a subnet")
	case !a.isExactly(s.subnet) && live != nil && live.Subnet.Name != s.subnet:
		s.ignore(a, s.subnet)
		s.subnet = live.Subnet.Name
	}
	return nil
}

// ipPool takes the subnet that the Service names, else the configured one, else the one in use, else the Nodes'.
func (instanceGroups) ipPool(p *servicePlanner, _ corev1.IPFamily, held []frontend) (gce.IPPool, error) {
	ofNodes := p.Hosts.Subnets()
	if slices.Equal(ofNodes, []gce.Key{{}}) || (len(held) > 0 && held[0].legacyNetwork()) {
		return gce.IPPool{Internal: true}, nil
	}
	named := p.Subnet
	if p.spec.subnet != "" {
		named = gce.Regional(p.NetworkProject, p.Region.Region).Key(p.spec.subnet)
	}
	for _, f := range held {
		// The project is not compared, since a URL may give it by number.
		if named.Name == "" || named.Name == f.pool.Subnet.Name {
			return f.pool, nil
		}
	}
	switch {
	case named.Name != "":
		return gce.IPPool{Internal: true, Subnet: named}, nil
	case len(ofNodes) == 0:
		return gce.IPPool{}, p.noHosts()
	case len(ofNodes) > 1:
		return gce.IPPool{}, problemf(ReasonInvalid, "the Nodes are on several subnets (%s, %s); "+
			"choose one with subnetwork-name in gce.conf or the annotation %s",
			ofNodes[0].Name, ofNodes[1].Name, names.SubnetAnnotation)
	default:
		return gce.IPPool{Internal: true, Subnet: ofNodes[0]}, nil
	}
}

func (f instanceGroups) layOut(p *servicePlanner, front frontend) []ruleLayout {
	return f.layOutWith(p, front, listedOrAll)
}

// listedOrAll returns the ports if a rule can list them, and otherwise all.
func listedOrAll(ports []gce.PortRange) []gce.PortRange {
	if gce.CountPorts(ports) > gce.MaxRulePorts {
		return []gce.PortRange{gce.AllPorts(ports[0].Protocol)}
	}
	return ports
}

func (instanceGroups) targetRefs(c *Cluster, n names.Parts) []gce.Ref {
	return []gce.Ref{c.regional(gce.KindBackendService, string(n.LB))}
}

func (instanceGroups) sharedTargetRefs(c *Cluster) (refs []gce.Ref) {
	for _, protocol := range []string{"tcp", "udp"} {
		refs = append(refs,
			c.sharedBackendRef(protocol, corev1.ServiceAffinityNone), c.sharedBackendRef(protocol, corev1.ServiceAffinityClientIP))
	}
	return refs
}

func (c *Cluster) sharedBackendRef(protocol string, affinity corev1.ServiceAffinity) gce.Ref {
	return c.regional(gce.KindBackendService, c.ID.BackendService(protocol, affinity))
}

func (c *Cluster) groupRef(zone string) gce.Ref {
	return gce.Ref{Kind: gce.KindInstanceGroup, Key: gce.Zonal(c.Region.Project, zone).Key(c.ID.InstanceGroup())}
}

func (instanceGroups) addTarget(p *servicePlanner, check gce.Ref) (gce.Ref, error) {
	if p.spec.sharesBackend {
		return p.sharedBackendRef(p.spec.protocols()[0], p.spec.affinity), nil
	}
	ref := p.regional(gce.KindBackendService, string(p.name.LB))
	old := part[*gce.BackendService](p.have, ref)
	service := &gce.BackendService{Key: ref.Key, Description: p.description(), Affinity: p.spec.gceAffinity(), HealthCheck: check}
	p.backends.assign(service, old)
	p.chooseProtocol(service, old)
	p.want.add(service)
	return ref, nil
}

// hostsBehind is content with one host in each group. A group may never
// hold its whole zone, and gets all that it can hold in one write.
func (instanceGroups) hostsBehind(p *servicePlanner, _ gce.Ref) (some, all bool) {
	filled := filter(p.backends.present, func(group gce.Resource) bool { return p.Hosts.Count(group.(*gce.InstanceGroup).Members) > 0 })
	return len(filled) > 0, len(filled) == len(p.backends.present)
}

func (instanceGroups) notices(p *servicePlanner) []Problem {
	notices := p.backends.notices()
	if len(p.Hosts.Hosts) > maxInternalBackends {
		notices = append(notices, problemf(ReasonBackendLimit, "GCE sends an internal load balancer's traffic to at most %d VMs, "+
			"and there are more Nodes than that; under the Local policy, Pods on the others get none. The label %s takes a Node out",
			maxInternalBackends, corev1.LabelNodeExcludeBalancers))
	}
	if p.frontends[0].legacyNetwork() && (p.spec.globalAccess || p.spec.subnet != "") {
		notices = append(notices, Problem{ReasonOptionsIgnored, "global access and the choice of subnet have no effect on a legacy network"})
	}
	return notices
}

// addShared adds the instance groups that are missing, and the backend services that Services share.
func (f instanceGroups) addShared(p *sharedPlanner, specs []spec) {
	for _, group := range p.backends.absent {
		p.want.add(&gce.InstanceGroup{Key: group, Network: p.Network})
	}
	for _, s := range specs {
		if s.sharesBackend {
			ref := p.sharedBackendRef(s.protocols()[0], s.affinity)
			service := &gce.BackendService{
				Key: ref.Key, Protocol: s.protocols()[0], Affinity: s.gceAffinity(), HealthCheck: f.sharedCheckRef(&p.Cluster),
			}
			p.backends.assign(service, part[*gce.BackendService](p.have, ref))
			p.want.add(service)
		}
	}
}

// readInstanceGroups returns those that backend services should use.
func (p *planner) readInstanceGroups() backends {
	b := backends{kind: gce.KindInstanceGroup, partial: p.Hosts.Partial(), waitExpired: p.hostWaitExpired(), emptying: p.emptyingGroups()}
	for _, group := range b.emptying {
		b.readErr = cmp.Or(b.readErr, p.lookUp(p.groupRef(group.Zone), anyAge).Err)
	}
	for _, zone := range p.Hosts.Zones() {
		ref, others := p.groupRef(zone), p.othersGroups(zone)
		ungrouped := len(p.Hosts.InZone(zone))
		for _, group := range others.Value {
			b.present = append(b.present, group)
			ungrouped -= p.Hosts.Count(group.Members)
		}
		if others.Known && (ungrouped <= 0 || p.SkipGroups) {
			continue
		}
		own := Answer[gce.Resource]{Err: others.Err}
		if others.Known {
			own = p.lookUp(ref, anyAge)
		}
		switch {
		case !own.Known:
			b.unread, b.readErr = append(b.unread, ref.Key), cmp.Or(b.readErr, own.Err)
		case own.Value == nil:
			b.absent = append(b.absent, ref.Key)
		default:
			b.present = append(b.present, own.Value)
		}
	}
	return b
}

// othersGroups returns a zone's groups that we use but never write.
func (p *planner) othersGroups(zone string) Answer[[]*gce.InstanceGroup] {
	own := p.groupRef(zone).Key
	switch {
	case p.SkipGroups:
		return p.groupsByPrefix(own)
	case p.BorrowedGroupPrefix != "":
		answer := p.groupsByPrefix(own.Key(p.BorrowedGroupPrefix))
		answer.Value = filter(p.Hosts.Borrow(answer.Value), func(group *gce.InstanceGroup) bool { return group.Key != own })
		return answer
	default:
		return Answer[[]*gce.InstanceGroup]{Known: true}
	}
}

// emptyingGroups returns our groups that are backends in a zone without hosts, and may still have members.
// lbhosts takes those out at its own pace, and dropping the group would take them all at once.
func (p *planner) emptyingGroups() (groups []gce.Key) {
	for _, service := range every[*gce.BackendService](p.have) {
		for _, key := range service.Groups {
			if p.SkipGroups || key != p.groupRef(key.Zone).Key || len(p.Hosts.InZone(key.Zone)) > 0 {
				continue
			}
			answer := p.lookUp(p.groupRef(key.Zone), anyAge)
			if group, exists := answer.Value.(*gce.InstanceGroup); !answer.Known || (exists && group.Members.Len() > 0) {
				groups = append(groups, key)
			}
		}
	}
	return groups
}
