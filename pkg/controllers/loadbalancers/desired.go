package loadbalancers

import (
	"maps"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// balancer holds all that decides which parts a Service should have. Its methods do no I/O.
type balancer struct {
	site     site
	spec     spec
	have     parts
	backends backends
	// published is the IP in the Service's status.
	published string
	others    neighbours
	// protocolFixed means that GCE has refused to change the backend service's protocol under its rules.
	protocolFixed bool
}

// desired returns the Service's own parts as they should be next. While a change
// is under way that may be a bridge, such as a firewall that is open for both the
// old ports and the new.
func (b *balancer) desired() (parts, error) {
	front, err := b.frontend()
	if err != nil {
		return nil, err
	}
	want := parts{}
	for _, rule := range b.rules(front, b.addTarget(want, b.addCheck(want))) {
		want.add(rule)
	}
	if err := b.addAddress(want, front); err != nil {
		return nil, err
	}
	b.addFirewalls(want, front.ip)
	return want, nil
}

func (b *balancer) description() string { return names.ServiceDescription(b.spec.service) }

// addCheck returns the health check to use, which is the Service's own only under the Local policy.
func (b *balancer) addCheck(want parts) gce.Ref {
	if b.spec.localPort == 0 {
		return b.site.checkRef(b.spec.kind, b.site.id.HealthCheck())
	}
	check := newCheck(b.site.checkRef(b.spec.kind, string(b.spec.name)), b.description(), b.spec.localPort, DefaultCheckPath)
	want.add(check)
	return check.Ref()
}

func newCheck(ref gce.Ref, description string, port int, path string) *gce.HealthCheck {
	legacy := ref.Kind == gce.KindLegacyHealthCheck
	if legacy {
		description = names.ServiceDescription(ref.Name)
	}
	return &gce.HealthCheck{
		Key: ref.Key, Legacy: legacy, Description: description, Port: int64(port), Path: path,
		Probing: gce.Probing{IntervalSeconds: 8, TimeoutSeconds: 1, HealthyAfter: 1, UnhealthyAfter: 3},
	}
}

// addTarget returns where the rules should send traffic.
func (b *balancer) addTarget(want parts, check gce.Ref) gce.Ref {
	var target gce.Resource
	switch {
	case b.spec.sharesBackend:
		return b.site.sharedBackendRef(b.spec)
	case b.spec.kind == names.Internal:
		target = b.backendService(check)
	default:
		target = b.pool(check)
	}
	want.add(target)
	return target.Ref()
}

// pool goes by way of the spare while the pool in use has the wrong affinity,
// which GCE cannot change. The rules never need to be deleted for that.
func (b *balancer) pool(check gce.Ref) *gce.TargetPool {
	ref := b.site.regional(gce.KindTargetPool, string(b.spec.name))
	if old := part[*gce.TargetPool](b.have, ref); old != nil && old.Affinity != b.spec.gceAffinity() && len(b.have.forwardsTo(ref)) > 0 {
		ref.Name = b.spec.name.SparePool()
	}
	pool := &gce.TargetPool{Key: ref.Key, Description: b.description(), Affinity: b.spec.gceAffinity(), HealthCheck: check}
	if old := part[*gce.TargetPool](b.have, ref); old == nil || old.Affinity != pool.Affinity {
		pool.Members = b.firstMembers()
	}
	return pool
}

// firstMembers starts a pool off, which spares a small cluster a second write.
func (b *balancer) firstMembers() *gce.Members {
	hosts := b.site.hosts.Hosts
	vms := make([]gce.Key, min(len(hosts), gce.MaxMembersPerInsert))
	for i := range vms {
		vms[i] = hosts[i].VM.Key
	}
	return gce.NewMembers(vms...)
}

func (b *balancer) backendService(check gce.Ref) *gce.BackendService {
	ref := b.site.regional(gce.KindBackendService, string(b.spec.name))
	current := part[*gce.BackendService](b.have, ref)
	service := &gce.BackendService{
		Key: ref.Key, Description: b.description(), Affinity: b.spec.gceAffinity(),
		HealthCheck: check, Groups: b.backends.groupsFor(current),
	}
	// It must suit the rules that use it now as well as those to come.
	live, protocols := b.have.forwardsTo(ref), b.spec.protocols()
	for _, rule := range live {
		protocols = append(protocols, rule.Protocol())
	}
	service.Protocol = protocolFor(protocols)
	if current != nil && len(live) > 0 {
		// The protocol changes in a patch of its own, so that a refusal is known to be about it.
		rest := *service
		rest.Protocol = current.Protocol
		if b.protocolFixed || backendDiffers(current, &rest) {
			return &rest
		}
	}
	return service
}

// rules returns one rule for each protocol. The first has the load balancer's name.
func (b *balancer) rules(front frontend, target gce.Ref) []*gce.ForwardingRule {
	refs := []gce.Ref{
		b.site.regional(gce.KindForwardingRule, string(b.spec.name)),
		b.site.regional(gce.KindForwardingRule, b.spec.name.Second()),
	}
	protocols := b.spec.protocols()
	if len(protocols) == 2 && b.udpGoesFirst(refs[0], refs[1]) {
		slices.Reverse(protocols)
	}
	// An adopted internal IP takes only one rule. Its address could get the purpose
	// that allows two only after we had let go of the IP.
	if own := b.ownAddress(front); len(protocols) == 2 && own != nil && !own.Shareable {
		protocols = []string{gce.EveryProtocol}
	}
	rules := make([]*gce.ForwardingRule, len(protocols))
	for i, protocol := range protocols {
		rules[i] = &gce.ForwardingRule{
			Key: refs[i].Key, Description: b.description(), IPPool: front.pool, IP: front.ip,
			Ports: b.rulePorts(protocol), Target: target,
			GlobalAccess: b.spec.globalAccess && !front.legacyNetwork(),
		}
		if front.pool.Internal {
			rules[i].Network = b.site.network
		}
	}
	return rules
}

// udpGoesFirst lets a live rule keep its protocol when the other is added.
func (b *balancer) udpGoesFirst(first, second gce.Ref) bool {
	if rule := part[*gce.ForwardingRule](b.have, first); rule != nil {
		return rule.Protocol() == "udp"
	}
	rule := part[*gce.ForwardingRule](b.have, second)
	return rule != nil && rule.Protocol() == "tcp"
}

// rulePorts may take in more than was asked for. The firewall keeps the rest out.
func (b *balancer) rulePorts(protocol string) []gce.PortRange {
	if protocol == gce.EveryProtocol {
		return []gce.PortRange{gce.AllPorts(protocol)}
	}
	ports := b.spec.ports[protocol]
	span := ports[0]
	if span.Last = ports[len(ports)-1].Last; b.spec.kind == names.External {
		return []gce.PortRange{span}
	}
	count := 0
	for _, run := range ports {
		count += run.Last - run.First + 1
	}
	if count > gce.MaxRulePorts {
		return []gce.PortRange{gce.AllPorts(span.Protocol)}
	}
	return ports
}

// frozen returns the parts as they are, but still following the Nodes into new zones.
func frozen(have parts, backends backends) parts {
	want := maps.Clone(have)
	for _, service := range every[*gce.BackendService](have) {
		current := *service
		current.Groups = backends.groupsFor(service)
		want.add(&current)
	}
	return want
}
