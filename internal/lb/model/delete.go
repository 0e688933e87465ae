package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/gcloud"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// needsCleanUp reports whether a Service that wants no load balancer of ours may still have one.
func (p *servicePlanner) needsCleanUp() bool {
	return p.Concerns(p.service) || (!p.Memory.released && isOver(p.service))
}

// IsLeftover reports whether a resource is one that we would delete for a Service with no load balancer.
func (c *Cluster) IsLeftover(service *corev1.Service, resource gce.Resource) bool {
	n := c.Ownership().PartsOf(service)
	address, isAddress := resource.(*gce.Address)
	kind, _ := resource.Ref().Kind.Descriptor()
	named := slices.Contains(c.ownRefs(n), resource.Ref()) || (kind.Optional && resource.Ref().Name == n.Backend.Name())
	return named && owns(service, n, resource) &&
		(!isAddress || (!isPinned(address, service) && len(address.Users) == 0))
}

func isOver(service *corev1.Service) bool {
	return service.DeletionTimestamp != nil || service.Spec.Type != corev1.ServiceTypeLoadBalancer
}

// dismantle goes by what exists. The spec and the finalizers may have changed along with the type.
func (p *servicePlanner) dismantle() error {
	m := &p.Memory
	if m.deleted {
		// The patch that ended the last pass has failed, or the informer does not show it yet.
		p.finishDeletion()
		return nil
	}
	m.cause, m.lacksRule, m.holdsQuota, m.outage = CauseDeletion, false, false, ""
	p.record.endReplacement()
	// Finalizers that somebody has dropped are put back. They make the next leader
	// finish the deletion, and the settings are checked only for Services that have one.
	p.addFinalizers(m.kinds...)
	if err := p.observe(); err != nil {
		return err
	}
	p.want = parts{}
	if err := p.keepNeededAddresses(); err != nil {
		return err
	}
	p.rememberKinds(func(part gce.Resource) bool { return !p.want.has(part.Ref()) })
	if names.Paused(p.service) && len(p.deleteSteps(p.want)) > 0 {
		m.lacksRule = p.lacksRule()
		m.outage = p.findOutage()
		return p.pauseDeletion()
	}
	// Without the ID, the shared parts could not be found and would be left behind.
	if sets := setsUsedBy(m.kinds...); !p.HasID && p.FormerID != "" && len(sets) > 0 && sets[0] != SharedByBackendServices {
		return cmp.Or(p.in.Shared[sets[0]].err(), waitingFor("the cluster ID"))
	}
	p.noteFormerIP()
	p.assumeOwnFirewalls()
	if err := p.deleteUnwanted(); err != nil {
		p.addFinalizers(m.kinds...)
		p.announce(EventDeleting, "Deleting load balancer")
		return err
	}
	if err := p.releaseFormerIP(); err != nil {
		return err
	}
	kinds := m.kinds
	if len(kinds) == 0 {
		// The finalizer for external load balancers is younger than many of them.
		kinds = []names.Kind{names.External}
	}
	if err := p.release(kinds); err != nil {
		return err
	}
	p.sayWhatIsLeft(kinds)
	p.finishDeletion()
	return nil
}

// assumeOwnFirewalls stands in for the rules that the Service most likely has, if we cannot read them.
func (p *servicePlanner) assumeOwnFirewalls() {
	for _, kind := range p.Memory.kinds {
		for _, family := range p.name.Families() {
			if family == corev1.IPv6Protocol && publishedIPOf(p.service, family) == "" {
				continue
			}
			named := flavourOf(kind).firewallNames(p.name, family)
			p.assumeFirewall(named.traffic)
			if p.service.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyCluster {
				p.assumeFirewall(named.check)
			}
		}
	}
}

// pauseDeletion keeps the finalizers, so that the Service stays Terminating. If somebody
// has removed them, nothing is left to end the pause on, and the load balancer is let go.
func (p *servicePlanner) pauseDeletion() error {
	if p.in.Gone {
		p.Memory.kinds, p.Memory.released, p.result.Unconcerned = nil, true, true
		p.raise(corev1.EventTypeWarning, ReasonPaused, "The Service has gone while it was paused, so these stay in GCE: "+p.resources())
		return nil
	}
	p.addFinalizers(p.Memory.kinds...)
	p.followHosts()
	return p.pause("the deletion of the load balancer")
}

func (p *servicePlanner) finishDeletion() {
	m := &p.Memory
	for _, kind := range m.kinds {
		p.removeFinalizer(kind.Finalizer())
	}
	p.removeFinalizer(names.CleanupFinalizer)
	if isOver(p.service) {
		p.result.Service.Status.LoadBalancer.Ingress = nil
	}
	m.record, m.notes, m.applied, m.kinds, m.released, m.deleted = record{}, notes{}, applied{}, nil, true, true
	p.finish(EventDeleted, "Deleted load balancer")
}

// noteFormerIP remembers an internal IP whose address is not the Service's own, before its rule has gone.
func (p *servicePlanner) noteFormerIP() {
	if !slices.Contains(mapEach(p.Memory.kinds, names.Kind.Scheme), names.Internal) || p.record.FormerIP != "" {
		return
	}
	ip := cmp.Or(append(ipsOf(ofFamily(p.live, corev1.IPv4Protocol)), publishedIPOf(p.service, corev1.IPv4Protocol))...)
	if !slices.ContainsFunc(every[*gce.Address](p.have), func(address *gce.Address) bool { return address.IP == ip }) {
		p.record.FormerIP = ip
	}
}

// deleteUnwanted returns nil once only the wanted parts are left, and those that are not ours to delete.
func (p *servicePlanner) deleteUnwanted() error {
	if err := p.keepNeededAddresses(); err != nil {
		return err
	}
	steps, err := p.permitted(p.deleteSteps(p.want))
	if ready := p.deletable(steps); len(ready) > 0 {
		return p.start(ready...)
	}
	return err
}

// release removes the finalizers of some kinds, once a fresh look has found nothing that
// was still under way, and the shared parts that only this Service used have gone.
func (p *servicePlanner) release(kinds []names.Kind) error {
	if err := p.awaitUnseenWrite(p.service.CreationTimestamp.Add(-time.Second)); err != nil {
		return err
	}
	if err := p.lookAgain(); err != nil {
		return err
	}
	stillOnEndpointGroups := p.backends.kind == gce.KindEndpointGroup
	if p.groupsErr != nil && !stillOnEndpointGroups {
		return p.groupsErr
	}
	if p.Memory.generations == nil {
		p.Memory.generations = map[SharedSet]int{}
		for _, set := range setsUsedBy(kinds...) {
			p.Memory.generations[set] = p.in.Shared[set].Generation + 1
		}
	}
	for _, set := range setsUsedBy(kinds...) {
		if shared := p.in.Shared[set]; shared.Generation < p.Memory.generations[set] {
			return cmp.Or(shared.err(), waitingFor("the deletion of the shared parts that no other Service uses"))
		}
	}
	for _, kind := range kinds {
		p.removeFinalizer(kind.Finalizer())
	}
	p.Memory.kinds = filter(p.Memory.kinds, func(kind names.Kind) bool { return !slices.Contains(kinds, kind) })
	return nil
}

// sayWhatIsLeft uses Events, since the Service and its condition are about to go.
func (p *servicePlanner) sayWhatIsLeft(kinds []names.Kind) {
	manual := p.Manual
	for _, set := range setsUsedBy(kinds...) {
		manual = slices.Concat(manual, filter(p.in.Shared[set].Manual, func(s Step) bool { return s.Action == Delete }))
	}
	for _, problem := range manualChange(manual) {
		p.raise(corev1.EventTypeWarning, problem.Reason, problem.Message)
	}
	for _, address := range every[*gce.Address](p.want) {
		if !address.Internal {
			p.raise(corev1.EventTypeWarning, EventAddressKept, fmt.Sprintf(
				"The address %s (%s) stays reserved, because a Service names it or something uses it. To release it, run `%s`",
				address.Name, address.IP, gcloud.Delete(address.Ref())))
		}
	}
}

// addFinalizers does nothing for a Service that is being deleted, for which the API server refuses new ones.
func (p *servicePlanner) addFinalizers(kinds ...names.Kind) {
	service := p.result.Service
	finalizers := mapEach(kinds, names.Kind.Finalizer)
	// ingress-gce would never remove this one, if it took a load balancer of its kinds back.
	if len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind names.Kind) bool { return !kind.OfIngressGCE() }) {
		finalizers = slices.Insert(finalizers, 0, names.CleanupFinalizer)
	}
	for _, finalizer := range finalizers {
		if p.service.DeletionTimestamp == nil && !slices.Contains(service.Finalizers, finalizer) {
			service.Finalizers = append(service.Finalizers, finalizer)
		}
	}
}

func (p *servicePlanner) removeFinalizer(finalizer string) {
	service := p.result.Service
	service.Finalizers = slices.DeleteFunc(service.Finalizers, func(f string) bool { return f == finalizer })
}
