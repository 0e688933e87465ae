package model

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Where the probes of IPv6 load balancers come from.
const externalIPv6Probes, internalIPv6Probes = "2600:1901:8001::/48", "2600:2d00:1:b029::/64"

const backendServiceAdvice = "a new Service can, if it has no -legacy class and the controller runs with --lb-backend-services"

// backendServices is each of ingress-gce's load balancers: a backend service, with one frontend for each IP family.
type backendServices struct{ of names.Kind }

func (f backendServices) kind() names.Kind                  { return f.of }
func (f backendServices) internal() bool                    { return f.of.Scheme() == names.Internal }
func (backendServices) sharedTargetRefs(*Cluster) []gce.Ref { return nil }

func (f backendServices) parseSettings(_ *Cluster, s *spec, live *gce.ForwardingRule) error {
	s.families = filter([]corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}, func(family corev1.IPFamily) bool {
		return slices.Contains(s.from.Spec.IPFamilies, family) || (len(s.from.Spec.IPFamilies) == 0 && family == corev1.IPv4Protocol)
	})
	s.ignoreIfPresent(shareAnnotation, "this kind of load balancer always has its own backend service")
	subnetKey := names.AnySubnetAnnotation
	if f.internal() {
		s.globalAccess = s.boolean(globalAccessAnnotation, live != nil && live.GlobalAccess)
		if s.annotation(subnetKey).plain() == "" {
			subnetKey = names.SubnetAnnotation
		}
	} else if err := s.parseTier(live); err != nil {
		return err
	}
	if s.tier == gce.TierStandard && slices.Contains(s.families, corev1.IPv6Protocol) {
		return problemf(ReasonUnsupported, "an IPv6 load balancer needs the Premium tier; remove the annotation %s, or IPv6", tierAnnotation)
	}
	return cmp.Or(s.parseSubnet(subnetKey, live), s.parseBalancing(f.internal()))
}

func (f backendServices) healthCheck(c *Cluster, name string) gce.Ref {
	if f.internal() {
		return c.global(gce.KindHealthCheck, name)
	}
	return c.regional(gce.KindRegionalHealthCheck, name)
}

func (f backendServices) checkRef(c *Cluster, n names.Parts) gce.Ref {
	return f.healthCheck(c, n.Backend.Name())
}

func (f backendServices) sharedCheckRef(c *Cluster) gce.Ref {
	return f.healthCheck(c, c.ClusterUID.HealthCheck())
}

func (f backendServices) completeCheck(check *gce.HealthCheck, service string) {
	check.Probing = usualProbing
	switch {
	case service != "":
		// A Node fails this check whenever its last Pod goes, so that must show quickly.
		check.Description, check.IntervalSeconds, check.UnhealthyAfter = names.BackendDescription(service, ""), 3, 2
	case f.internal():
		check.Description = names.SharedBackendDescription("ILB")
	default:
		check.Description = names.SharedBackendDescription("XLB")
	}
}

func (backendServices) firewallNames(n names.Parts, family corev1.IPFamily) firewallNames {
	return firewallNames{n.Backend.TrafficFirewall(family), n.Backend.DenyFirewall(family), n.Backend.CheckFirewall(family)}
}

func (backendServices) sharedCheckFirewall(c *Cluster, family corev1.IPFamily) string {
	return c.ClusterUID.CheckFirewall(family)
}

func (f backendServices) completeFirewall(p *servicePlanner, firewall *gce.Firewall, ip string) {
	if !f.internal() {
		ip = "" // ingress-gce leaves it out, unless spec.loadBalancerIP has it.
	}
	firewall.Description = names.BackendDescription(p.spec.service, ip)
	old := part[*gce.Firewall](p.have, firewall.Ref())
	if old != nil && len(old.Destinations) == 0 && p.keepsEveryDestination(firewall) {
		firewall.Destinations = nil
	}
	// Of an internal IPv6 range it names only the first address, which is the one that is published.
	if old != nil && familyOf(ip) == corev1.IPv6Protocol && slices.Equal(old.Destinations, []string{ip + "/128"}) {
		firewall.Destinations = old.Destinations
	}
}

// keepsEveryDestination is for an adopted rule without destinations, which ingress-gce names only if it is told to. Such
// a rule also opens its ports on the IPs of other Services. It stays so until it changes, or one of them asks to be narrower.
func (p *servicePlanner) keepsEveryDestination(firewall *gce.Firewall) bool {
	exposed := func(peer *Peer) bool {
		other := peer.Service
		restricted := len(other.Spec.LoadBalancerSourceRanges) > 0 || other.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey] != ""
		return restricted && p.Serves(other) && slices.ContainsFunc(other.Spec.Ports, func(port corev1.ServicePort) bool {
			return slices.ContainsFunc(firewall.Allowed, portRange(port).Overlaps)
		})
	}
	asks := func(peer *Peer) bool { return exposed(peer) && peer.Memory.cause == CauseEdit }
	if p.anyPeer(asks) || !p.inherits("destinations of "+firewall.Name, fmt.Sprint(firewall.Sources, firewall.Allowed)) {
		return false
	}
	p.result.WaitsForPeers = true
	if p.anyPeer(exposed) {
		p.noticef(ReasonFamilyOpen, "the adopted %s names no destination, so it also lets clients in to other Services "+
			"that have these ports and source ranges of their own; any change of this Service's ports or ranges ends that", firewall.Ref())
	}
	return true
}

func (f backendServices) completeCheckFirewall(p *servicePlanner, firewall *gce.Firewall, ip string) {
	// ingress-gce's name for IPv6 loses its hash if it is cut, so two Services with long names can have the same one.
	spare := p.firewallRef(p.name.SpareCheckFirewall())
	if familyOf(ip) == corev1.IPv6Protocol && (p.taken.has(firewall.Ref()) || p.have.has(spare)) {
		*firewall = *p.newCheckFirewall(spare.Name, p.spec.localPort)
	}
	firewall.Description = names.BackendDescription(p.spec.service, "")
	switch {
	case familyOf(ip) == corev1.IPv4Protocol:
	case f.internal():
		firewall.Sources = []string{internalIPv6Probes}
	default:
		firewall.Sources = []string{externalIPv6Probes}
	}
}

// completeShared completes the firewall rules of the shared health checks, which serve both schemes.
func (backendServices) completeShared(p *sharedPlanner) {
	guarded := slices.ContainsFunc(p.users, func(user *Peer) bool { return user.Memory.guarded })
	for _, firewall := range every[*gce.Firewall](p.want) {
		firewall.Description = names.SharedBackendDescription("")
		if names.FamilyOf(firewall.Name) == corev1.IPv6Protocol {
			firewall.Sources = []string{externalIPv6Probes, internalIPv6Probes}
		}
		if guarded {
			firewall.Priority = aboveDeny
		}
	}
	p.keepDescriptions(p.want)
}

// keepDescriptions leaves an existing part the description that it has, since ingress-gce's differ from release to release.
func (p *planner) keepDescriptions(want parts) {
	for ref, part := range want {
		old := p.have[ref]
		if old == nil || old == part || old.Describe() == "" || !p.ClusterUID.Names(ref.Name) {
			continue
		}
		switch next := part.(type) {
		case *gce.Firewall:
			next.Description = old.Describe()
		case *gce.HealthCheck:
			next.Description = old.Describe()
		case *gce.BackendService:
			next.Description = old.Describe()
		}
	}
}

func (f backendServices) ipPool(p *servicePlanner, family corev1.IPFamily, held []frontend) (pool gce.IPPool, err error) {
	switch {
	case slices.Equal(p.Hosts.Subnets(), []gce.Key{{}}):
		return pool, problemf(ReasonUnsupported, "a legacy network has no endpoint groups; "+
			"create the Service with the loadBalancerClass networking.gke.io/l4-regional-%s-legacy", f.of.Scheme())
	case f.internal():
		pool, err = instanceGroups{}.ipPool(p, family, held)
	case family == corev1.IPv4Protocol:
		return targetPools{}.ipPool(p, family, held)
	default:
		pool, err = p.externalIPv6Pool(held)
	}
	pool.IPv6 = family == corev1.IPv6Protocol
	if err == nil && len(held) > 0 && !slices.ContainsFunc(held, func(f frontend) bool { return f.isIn(pool) }) &&
		p.inherits("subnet of "+string(family), p.spec.subnet) {
		p.noticef(ReasonAnnotationIgnored, "%s stays in the subnet %s, where it was when we took the load balancer over; "+
			"to get a new IP in %s, change the annotation %s", held[0].ip, held[0].pool.Subnet.Name, pool.Subnet.Name, names.AnySubnetAnnotation)
		return held[0].pool, nil
	}
	return pool, err
}

// externalIPv6Pool takes the subnet that the Service names, else the one in use, else that of the Nodes which have IPv6.
func (p *servicePlanner) externalIPv6Pool(held []frontend) (gce.IPPool, error) {
	for _, f := range held {
		// A live rule has no subnet if its range is one that the user has brought.
		known := f.pool.Subnet.Name != "" || slices.Contains(ipsOf(p.current), f.ip)
		if known && (p.spec.subnet == "" || p.spec.subnet == f.pool.Subnet.Name) {
			return f.pool, nil
		}
	}
	pool := gce.IPPool{Tier: gce.TierPremium, Subnet: p.mainSubnet()}
	switch withIPv6 := p.Hosts.IPv6Subnets(); {
	case p.spec.subnet != "":
		pool.Subnet = gce.Regional(p.NetworkProject, p.Region.Region).Key(p.spec.subnet)
	case len(withIPv6) > 0 && !slices.ContainsFunc(withIPv6, func(subnet gce.Key) bool { return subnet.Name == pool.Subnet.Name }):
		pool.Subnet = withIPv6[0]
	case pool.Subnet.Name == "":
		return pool, p.noHosts()
	}
	return pool, nil
}

// layOut keeps the name and the ports of a rule that serves the Service as it is. ingress-gce
// has several ways of laying rules out, and a converted load balancer has those of its target pool.
func (f backendServices) layOut(p *servicePlanner, front frontend) (rules []ruleLayout) {
	family := front.family()
	current := filter(p.current, func(rule *gce.ForwardingRule) bool {
		return rule.Internal == f.internal() && rule.IPv6 == front.pool.IPv6
	})
	inUse := func(protocol string) *gce.ForwardingRule {
		return cmp.Or(filter(current, func(rule *gce.ForwardingRule) bool { return rule.Protocol() == protocol })...)
	}
	mixed := len(p.spec.ports) > 1
	// ingress-gce gives only an external IPv4 address two rules. We also put a second
	// beside a live internal one, since that costs no traffic, unless the live one has to go anyway.
	takesTwo := !front.pool.IPv6 && !p.Memory.protocolFixed && (!f.internal() || (len(current) > 0 && !p.takesOneRule(front)))
	switch all := inUse(gce.EveryProtocol); {
	case mixed && all != nil:
		return []ruleLayout{{all.Name, everyPort}}
	case mixed && !takesTwo && (inUse("tcp") == nil || inUse("udp") == nil):
		return []ruleLayout{{p.name.Backend.Rule("l3", family), everyPort}}
	}
	for _, protocol := range p.spec.protocols() {
		ports := p.spec.ports[protocol]
		rule := ruleLayout{p.name.Backend.Rule(protocol, family), listedOrAll(ports)}
		if !f.internal() && !mixed {
			rule.name = p.name.Frontend(family)
		}
		old := inUse(protocol)
		if !f.internal() && (gce.CountPorts(ports) > gce.MaxRulePorts || (old != nil && slices.Equal(old.Ports, oneRange(ports)))) {
			rule.ports = oneRange(ports)
		}
		if old != nil {
			rule.name = old.Name
		}
		rules = append(rules, rule)
	}
	return rules
}

func (backendServices) describeRule(service, ip string) string {
	if familyOf(ip) == corev1.IPv6Protocol {
		return names.IPv6RuleDescription(service)
	}
	return names.BackendDescription(service, ip)
}

func (backendServices) targetRefs(c *Cluster, n names.Parts) []gce.Ref {
	return mapEach(n.BackendServices(), func(name string) gce.Ref { return c.regional(gce.KindBackendService, name) })
}

func (f backendServices) addTarget(p *servicePlanner, check gce.Ref) (gce.Ref, error) {
	ref := f.chooseName(p)
	old := part[*gce.BackendService](p.have, ref)
	if old != nil && old.External == f.internal() {
		old = nil // Nothing uses it, and it is replaced.
	}
	if old != nil && !p.backends.fits(old) {
		return ref, problemf(ReasonUnsupported, "%s has another kind of backend than the finalizer %s stands for, "+
			"and to swap them would stop its traffic", ref, f.of.Finalizer())
	}
	service := &gce.BackendService{
		Key: ref.Key, Description: names.BackendDescription(p.spec.service, ""), External: !f.internal(),
		Affinity: p.spec.gceAffinity(), HealthCheck: check,
	}
	p.backends.assign(service, old)
	p.want.add(service)
	p.keepDescriptions(p.want)
	p.chooseProtocol(service, old)
	service.Balancing = p.balancing(old)
	p.addEndpointGroups(service)
	return ref, nil
}

// chooseName takes the spare name while a backend service of the other scheme serves under the usual one, and then keeps it.
func (f backendServices) chooseName(p *servicePlanner) gce.Ref {
	refs := f.targetRefs(&p.Cluster, p.name)
	for _, ref := range refs {
		if old := part[*gce.BackendService](p.have, ref); old != nil && old.External != f.internal() {
			return ref
		}
	}
	if p.have.has(refs[0]) && len(forwardingTo(p.current, refs[0])) > 0 {
		return refs[1]
	}
	return refs[0]
}

func (f backendServices) hostsBehind(p *servicePlanner, target gce.Ref) (some, all bool) {
	if f.of.OnInstanceGroups() {
		return instanceGroups{}.hostsBehind(p, target)
	}
	return p.endpointsBehind()
}

func (backendServices) notices(p *servicePlanner) []Problem {
	notices := p.backends.notices()
	if p.in.IngressGCELease != "" {
		notices = append(notices, problemf(ReasonIngressGCERunning, "ingress-gce is running, going by the Lease %s; "+
			"stop its L4 and NEG controllers, or they and we will undo each other's writes", p.in.IngressGCELease))
	}
	return notices
}
