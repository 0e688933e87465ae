package model

import (
	"cmp"
	"maps"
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
type instanceGroups struct{}

func (instanceGroups) kind() names.Kind                       { return names.Internal }
func (instanceGroups) families() []corev1.IPFamily            { return []corev1.IPFamily{corev1.IPv4Protocol} }
func (instanceGroups) checkKind() gce.Kind                    { return gce.KindHealthCheck }
func (instanceGroups) checkFirewallName(of checkOwner) string { return of.InternalCheckFirewall() }

func (instanceGroups) scopeCheckFirewall(*servicePlanner, *gce.Firewall, string) {}

func (instanceGroups) parseAnnotations(c *Cluster, s *spec, live *gce.ForwardingRule) error {
	s.globalAccess = s.boolean(globalAccessAnnotation, live != nil && live.GlobalAccess)
	if s.localPort == 0 && len(s.ports) == 1 {
		sharing := live != nil && live.Target == c.sharedBackendRef(s.protocols()[0], s.affinity)
		s.sharesBackend = s.boolean(shareAnnotation, sharing) || s.boolean("alpha."+shareAnnotation, sharing)
	}
	a := s.annotation(names.SubnetAnnotation)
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
func (instanceGroups) ipPool(p *servicePlanner, held []frontend) (gce.IPPool, error) {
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

func (instanceGroups) rulePorts(ports []gce.PortRange) []gce.PortRange {
	count := 0
	for _, run := range ports {
		count += run.Last - run.First + 1
	}
	if count > gce.MaxRulePorts {
		return []gce.PortRange{gce.AllPorts(ports[0].Protocol)}
	}
	return ports
}

func (instanceGroups) targetRefs(c *Cluster, lb names.LB) []gce.Ref {
	return []gce.Ref{c.regional(gce.KindBackendService, string(lb))}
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

func (instanceGroups) addTarget(p *servicePlanner, check gce.Ref) gce.Ref {
	if p.spec.sharesBackend {
		return p.sharedBackendRef(p.spec.protocols()[0], p.spec.affinity)
	}
	ref := p.regional(gce.KindBackendService, string(p.name))
	old := part[*gce.BackendService](p.have, ref)
	service := &gce.BackendService{
		Key: ref.Key, Description: p.description(), Affinity: p.spec.gceAffinity(),
		HealthCheck: check, Groups: p.backends.groupsFor(old),
	}
	p.chooseProtocol(service, old)
	p.want.add(service)
	return ref
}

// hostsBehind is content with one host in each group. A group may never
// hold its whole zone, and gets all that it can hold in one write.
func (instanceGroups) hostsBehind(p *servicePlanner, _ gce.Ref) (some, all bool) {
	filled := filter(p.backends.present, func(group *gce.InstanceGroup) bool { return p.Hosts.Count(group.Members) > 0 })
	return len(filled) > 0, len(filled) == len(p.backends.present)
}

func (instanceGroups) notices(p *servicePlanner) (notices []Problem) {
	if p.backends.readErr != nil {
		notices = append(notices, problemf(ReasonGCEError, "cannot read an instance group: %v", p.backends.readErr))
	}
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

// leftoverRefs names our group in every zone, since Nodes may have left a zone while no leader was running.
func (instanceGroups) leftoverRefs(p *planner) ([]gce.Ref, error) {
	if p.SkipGroups {
		return nil, nil
	}
	zones, err := p.zones()
	return mapEach(zones, p.groupRef), err
}

func (f instanceGroups) addShared(p *sharedPlanner, specs []spec) {
	for _, group := range p.backends.absent {
		p.want.add(&gce.InstanceGroup{Key: group, Network: p.Network})
	}
	for _, s := range specs {
		if s.sharesBackend {
			ref := p.sharedBackendRef(s.protocols()[0], s.affinity)
			p.want.add(&gce.BackendService{
				Key: ref.Key, Protocol: s.protocols()[0], Affinity: s.gceAffinity(),
				HealthCheck: p.sharedCheckRef(f), Groups: p.backends.groupsFor(part[*gce.BackendService](p.have, ref)),
			})
		}
	}
}

// backends are the instance groups that internal load balancers should use.
type backends struct {
	present []*gce.InstanceGroup
	// absent are our groups that have yet to be made, and unread those of zones that have not answered.
	absent, unread []gce.Key
	readErr        error
	// emptying groups stay with the backend services that have them, and join no other.
	emptying []gce.Key
	// partial means that some Node's zone is not known.
	partial bool
	// waitExpired lets a new backend service start without the groups that are late.
	waitExpired bool
}

func (instanceGroups) readBackends(p *planner) backends {
	b := backends{partial: p.Hosts.Partial(), waitExpired: p.hostWaitExpired(), emptying: p.emptyingGroups()}
	for _, group := range b.emptying {
		b.readErr = cmp.Or(b.readErr, p.lookUp(p.groupRef(group.Zone), anyAge).Err)
	}
	for _, zone := range p.Hosts.Zones() {
		ref, others := p.groupRef(zone), p.othersGroups(zone)
		b.present = append(b.present, others.Value...)
		ungrouped := len(p.Hosts.InZone(zone))
		for _, group := range others.Value {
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
			b.present = append(b.present, own.Value.(*gce.InstanceGroup))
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

// groupsFor returns the sorted groups for a backend service, which is nil if it is yet to be made.
func (b backends) groupsFor(old *gce.BackendService) []gce.Key {
	var groups, unusable []gce.Key
	for _, group := range b.present {
		if usable(group) {
			groups = append(groups, group.Key)
		} else {
			unusable = append(unusable, group.Key)
		}
	}
	late := slices.Concat(b.absent, b.unread)
	switch {
	case old == nil && !b.waitExpired:
		groups = slices.Concat(groups, late, unusable)
	case old == nil:
	case b.partial || len(late) > 0 || len(groups) == 0:
		// A group leaves only when we are sure of all those that take its place.
		groups = append(groups, old.Groups...)
	default:
		groups = append(groups, filter(old.Groups, func(group gce.Key) bool { return slices.Contains(b.emptying, group) })...)
	}
	return slices.Compact(slices.SortedFunc(slices.Values(groups), gce.Key.Compare))
}

// usable reports whether GCE takes a group as a backend. It needs a network, which
// it may have only from its first member.
func usable(group *gce.InstanceGroup) bool {
	return group.Network != (gce.Key{}) || group.Members.Len() > 0
}

func (b backends) has(ref gce.Ref) bool {
	return slices.ContainsFunc(b.present, func(group *gce.InstanceGroup) bool { return group.Ref() == ref && usable(group) })
}

// following returns the parts as they are, except that backend services follow the Nodes into new zones.
func (b backends) following(have parts) parts {
	want := maps.Clone(have)
	for _, old := range every[*gce.BackendService](have) {
		service := *old
		service.Groups = b.groupsFor(old)
		want.add(&service)
	}
	return want
}
