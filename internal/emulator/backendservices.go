package emulator

import (
	"cmp"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

const maxBackends = 50

func (e *Emulator) serveBackendServices() {
	e.BackendServices = newCollection(e, kind[compute.BackendService]{
		api: "regionBackendServices", collection: "backendServices", name: "compute#backendService", scope: regional,
		fingerprinted: true, validate: e.validateService, complete: e.completeService,
		inUse: func(k key) error { return inUseByAny(k, e.ForwardingRules.store.links(forwardsTo(k))) },
	})
	s := e.BackendServices.store
	s.serveLifecycle()
	s.servePatch()
	s.serveUpdate()
}

func forwardsTo(k key) func(*compute.ForwardingRule) bool {
	link := k.link()
	return func(rule *compute.ForwardingRule) bool { return rule.BackendService == link || rule.Target == link }
}

func defaultService(service *compute.BackendService) {
	service.LoadBalancingScheme = cmp.Or(service.LoadBalancingScheme, external)
	service.Protocol = cmp.Or(service.Protocol, "TCP")
	service.SessionAffinity = cmp.Or(service.SessionAffinity, "NONE")
	service.TimeoutSec = cmp.Or(service.TimeoutSec, 30)
	service.ConnectionDraining = cmp.Or(service.ConnectionDraining, &compute.ConnectionDraining{})
	service.ConnectionDraining.ForceSendFields, service.ForceSendFields = []string{"DrainingTimeoutSec"}, nil
}

func (e *Emulator) completeService(k key, service, _ *compute.BackendService) {
	defaultService(service)
	service.Network = expandReference(service.Network, k.global(), "networks")
	for i, ref := range service.HealthChecks {
		service.HealthChecks[i] = expandReference(ref, k.global(), "healthChecks")
	}
	service.Backends = slices.DeleteFunc(service.Backends, func(b *compute.Backend) bool { return b == nil })
	for _, backend := range service.Backends {
		backend.Group = expandReference(backend.Group, place{project: k.project, scope: zonal}, "instanceGroups")
		backend.BalancingMode, backend.ForceSendFields = cmp.Or(backend.BalancingMode, "CONNECTION"), []string{"Failover"}
	}
	service.UsedBy = nil
	for _, link := range e.ForwardingRules.store.links(forwardsTo(k)) {
		service.UsedBy = append(service.UsedBy, &compute.BackendServiceUsedBy{Reference: link})
	}
}

func (e *Emulator) validateService(k key, service, old *compute.BackendService) error {
	defaultService(service)
	if old != nil && service.LoadBalancingScheme != old.LoadBalancingScheme {
		return invalid("resource.loadBalancingScheme", service.LoadBalancingScheme, "The scheme cannot be changed.")
	}
	if old != nil && service.Protocol != old.Protocol && e.answers.ProtocolFixedUnderRules && len(old.UsedBy) > 0 {
		return invalid("resource.protocol", service.Protocol, "The protocol cannot change while a forwarding rule uses it.")
	}
	err := cmp.Or(
		checkOneOf("resource.loadBalancingScheme", service.LoadBalancingScheme, internal),
		checkOneOf("resource.protocol", service.Protocol, "TCP", "UDP", "UNSPECIFIED"),
		checkOneOf("resource.sessionAffinity", service.SessionAffinity,
			"NONE", "CLIENT_IP", "CLIENT_IP_PROTO", "CLIENT_IP_PORT_PROTO", "CLIENT_IP_NO_DESTINATION"),
		e.checkServiceHealthCheck(k, service.HealthChecks),
		checkSize("resource.backends", len(service.Backends), maxBackends),
		e.checkBackends(k, service.Backends))
	if err != nil {
		return err
	}
	for _, rule := range e.ForwardingRules.store.where(forwardsTo(k)) {
		err = cmp.Or(err, e.checkRuleFits(rule, service))
	}
	return cmp.Or(err, e.checkGroupsDisjoint(k, service))
}

func (e *Emulator) checkServiceHealthCheck(k key, refs []string) error {
	if len(refs) == 0 {
		return required("resource.healthChecks")
	}
	_, err := e.HealthChecks.store.resolveBeside("resource.healthChecks", refs[0], k)
	return cmp.Or(checkSize("resource.healthChecks", len(refs), 1), err)
}

func (e *Emulator) checkBackends(k key, backends []*compute.Backend) error {
	seen, network := map[string]bool{}, ""
	for _, backend := range backends {
		group, err := e.findBackendGroup(k, backend)
		if err != nil {
			return err
		}
		if seen[group.SelfLink] {
			return invalid("resource.backends.group", backend.Group, "A group can be a backend only once.")
		}
		if group.Network == "" {
			return invalid("resource.backends.group", backend.Group, "The group has no network: give it one, or add a VM.")
		}
		if network = cmp.Or(network, group.Network); group.Network != network {
			return invalid("resource.backends.group", backend.Group, "All backends must be in one network.")
		}
		seen[group.SelfLink], backend.Group = true, group.SelfLink
	}
	return nil
}

func (e *Emulator) findBackendGroup(k key, backend *compute.Backend) (*compute.InstanceGroup, error) {
	switch {
	case backend == nil:
		return nil, required("resource.backends.group")
	case !strings.HasPrefix(backend.Group, "https://"):
		return nil, invalid("resource.backends.group", backend.Group, "Must be a fully-qualified URL.")
	}
	group, err := e.InstanceGroups.store.resolveBeside("resource.backends.group", backend.Group, k)
	return group, cmp.Or(checkOneOf("resource.backends.balancingMode", backend.BalancingMode, "", "CONNECTION"), err)
}

// checkRuleFits holds between a rule and its backend service, whichever is written.
func (e *Emulator) checkRuleFits(rule *compute.ForwardingRule, service *compute.BackendService) error {
	switch {
	case rule.LoadBalancingScheme != service.LoadBalancingScheme:
		return invalid("resource.loadBalancingScheme", rule.LoadBalancingScheme, "A rule and its backend service must have one scheme.")
	case rule.IPProtocol != service.Protocol && service.Protocol != "UNSPECIFIED":
		return invalid("resource.protocol", service.Protocol, "The protocol of forwarding rule '"+rule.Name+"' is "+rule.IPProtocol+".")
	}
	for _, backend := range service.Backends {
		group := e.InstanceGroups.store.linked(backend.Group)
		if group != nil && group.Network != "" && rule.Network != "" && group.Network != rule.Network {
			return invalid("resource.network", rule.Network, "A rule and its backends must be in one network.")
		}
	}
	return checkOneOf("resource.IPProtocol", rule.IPProtocol, "TCP", "UDP", "L3_DEFAULT")
}
