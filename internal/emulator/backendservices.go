package emulator

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

const maxBackends, maxDrainingSeconds = 50, 3600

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
		if service.LoadBalancingScheme == external || strings.Contains(ref, "regions/") {
			service.HealthChecks[i] = expandReference(ref, k.place, "healthChecks")
		}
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
		checkOneOf("resource.loadBalancingScheme", service.LoadBalancingScheme, internal, external),
		e.checkBalancing(service),
		checkOneOf("resource.protocol", service.Protocol, "TCP", "UDP", "UNSPECIFIED"),
		checkOneOf("resource.sessionAffinity", service.SessionAffinity,
			"NONE", "CLIENT_IP", "CLIENT_IP_PROTO", "CLIENT_IP_PORT_PROTO", "CLIENT_IP_NO_DESTINATION"),
		e.checkServiceHealthCheck(k, service),
		checkSize("resource.backends", len(service.Backends), maxBackends),
		e.checkBackends(k, service))
	if err != nil {
		return err
	}
	for _, rule := range e.ForwardingRules.store.where(forwardsTo(k)) {
		err = cmp.Or(err, e.checkRuleFits(rule, service))
	}
	return cmp.Or(err, e.checkGroupsDisjoint(k, service))
}

// checkBalancing is for the settings that say how traffic is spread, drained and logged.
func (e *Emulator) checkBalancing(service *compute.BackendService) error {
	isExternal, policies := service.LoadBalancingScheme == external, []string{""}
	if isExternal {
		policies = append(policies, "MAGLEV", "WEIGHTED_MAGLEV")
	} else if !e.answers.InternalWeightsRefused {
		policies = append(policies, "WEIGHTED_GCP_RENDEZVOUS")
	}
	logs := cmp.Or(service.LogConfig, &compute.BackendServiceLogConfig{})
	traffic := cmp.Or(service.NetworkPassThroughLbTrafficPolicy, &compute.BackendServiceNetworkPassThroughLbTrafficPolicy{})
	switch draining := service.ConnectionDraining.DrainingTimeoutSec; {
	case draining < 0 || draining > maxDrainingSeconds:
		return invalid("resource.connectionDraining.drainingTimeoutSec", strconv.FormatInt(draining, 10), "Must be from 0 to 3600.")
	case logs.SampleRate < 0 || logs.SampleRate > 1:
		return invalid("resource.logConfig.sampleRate", fmt.Sprint(logs.SampleRate), "Must be from 0 to 1.")
	case !logs.Enable && (logs.SampleRate != 0 || logs.OptionalMode != "" || len(logs.OptionalFields) > 0):
		return invalid("resource.logConfig", string(encode(logs)), "These fields need logging to be enabled.")
	case isExternal && service.Network != "":
		return invalid("resource.network", service.Network, "An external backend service has no network.")
	case isExternal && traffic.ZonalAffinity != nil && traffic.ZonalAffinity.Spillover != "ZONAL_AFFINITY_DISABLED":
		return invalid("resource.networkPassThroughLbTrafficPolicy", traffic.ZonalAffinity.Spillover, "Only for internal backend services.")
	}
	return checkOneOf("resource.localityLbPolicy", service.LocalityLbPolicy, policies...)
}

// checkServiceHealthCheck wants a regional check of an external service. An internal one takes either.
func (e *Emulator) checkServiceHealthCheck(k key, service *compute.BackendService) error {
	refs, checks := service.HealthChecks, e.HealthChecks.store
	if len(refs) == 0 {
		return required("resource.healthChecks")
	}
	if service.LoadBalancingScheme == external || strings.Contains(refs[0], "regions/") {
		checks = e.RegionHealthChecks.store
	}
	_, err := checks.resolveBeside("resource.healthChecks", refs[0], k)
	return cmp.Or(checkSize("resource.healthChecks", len(refs), 1), err)
}

// backendGroup is what an instance group and an endpoint group have in common.
type backendGroup struct{ link, network string }

func (e *Emulator) checkBackends(k key, service *compute.BackendService) error {
	seen, network := map[string]bool{}, ""
	for _, backend := range service.Backends {
		group, err := e.findBackendGroup(k, backend)
		switch {
		case err != nil:
			return err
		case seen[group.link]:
			return invalid("resource.backends.group", backend.Group, "A group can be a backend only once.")
		case group.network == "":
			return invalid("resource.backends.group", backend.Group, "The group has no network: give it one, or add a VM.")
		case group.network != cmp.Or(network, group.network):
			return invalid("resource.backends.group", backend.Group, "All backends must be in one network.")
		case isEndpointGroup(group.link) != isEndpointGroup(service.Backends[0].Group):
			return invalid("resource.backends.group", backend.Group, "Instance groups and endpoint groups cannot be mixed.")
		}
		if err := e.checkExternalEndpoints(service, group.link); err != nil {
			return err
		}
		seen[group.link], backend.Group, network = true, group.link, group.network
	}
	return nil
}

func (e *Emulator) findBackendGroup(k key, backend *compute.Backend) (backendGroup, error) {
	switch {
	case backend == nil:
		return backendGroup{}, required("resource.backends.group")
	case !strings.HasPrefix(backend.Group, "https://"):
		return backendGroup{}, invalid("resource.backends.group", backend.Group, "Must be a fully-qualified URL.")
	case backend.BalancingMode != "" && backend.BalancingMode != "CONNECTION":
		return backendGroup{}, invalid("resource.backends.balancingMode", backend.BalancingMode, "Balancing mode must be CONNECTION.")
	case isEndpointGroup(backend.Group):
		return findGroup(e.EndpointGroups.store, k, backend.Group)
	default:
		return findGroup(e.InstanceGroups.store, k, backend.Group)
	}
}

func findGroup[T any](groups *store[T], from key, ref string) (backendGroup, error) {
	group, err := groups.resolveBeside("resource.backends.group", ref, from)
	if err != nil {
		return backendGroup{}, err
	}
	return backendGroup{field(group, "SelfLink").String(), field(group, "Network").String()}, nil
}

// vmsBehind returns the members of an instance group or an endpoint group, given by its link.
func (e *Emulator) vmsBehind(link string) (vms []key) {
	if group, err := parseReference("", link, "", zonal, "instanceGroups"); err == nil {
		for _, name := range e.groupMembers[group] {
			vms = append(vms, group.key("instances", name))
		}
	}
	if group, err := parseReference("", link, "", zonal, endpointGroups); err == nil {
		for _, member := range e.endpoints[group] {
			vms = append(vms, group.key("instances", member.vm))
		}
	}
	return vms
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
		if rule.Network == "" {
			break
		}
		k, _ := parseReference("", service.SelfLink, "", regional, "backendServices")
		if group, _ := e.findBackendGroup(k, backend); group.network != "" && group.network != rule.Network {
			return invalid("resource.network", rule.Network, "A rule and its backends must be in one network.")
		}
	}
	return checkOneOf("resource.IPProtocol", rule.IPProtocol, "TCP", "UDP", "L3_DEFAULT")
}
