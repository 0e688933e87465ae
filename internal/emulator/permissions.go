package emulator

import (
	"cmp"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// need is one permission, without its "compute.", on one resource.
type need struct {
	permission string
	on         key
}

func (n need) resource() string {
	if n.on.name == "" {
		return "projects/" + n.on.project
	}
	return n.on.path()
}

var (
	// permissionKinds holds the APIs whose permissions have another's name.
	permissionKinds = map[string]string{"regionDisks": "disks", "regionInstanceGroupManagers": "instanceGroupManagers"}
	// permissionVerbs holds the methods whose permissions do not have their name.
	permissionVerbs = map[string][]string{
		"insert": {"create"}, "patch": {"update", "get"}, "aggregatedList": {"list"}, "wait": {"get"}, "getHealth": {"get"},
		"listNetworkEndpoints": {"get"}, "listInstances": {"get"}, "addInstances": {"update"}, "removeInstances": {"update"},
		"listManagedInstances": {"get"}, "createInstances": {"update"}, "deleteInstances": {"update"},
		"abandonInstances": {"update"}, "recreateInstances": {"update"}, "resize": {"update"},
	}
)

// needsOf returns the permissions that a call needs on its target, and on what
// its body refers to. The caller holds the emulator's lock.
func (e *Emulator) needsOf(c *call) []need {
	api, method, _ := strings.Cut(c.route.id, ".")
	verbs, renamed := permissionVerbs[method]
	if !renamed {
		verbs = []string{method}
	}
	var needs []need
	for _, verb := range verbs {
		if api == "addresses" && method != "setLabels" && e.writesInternalAddress(c) {
			verb += "Internal"
		}
		needs = append(needs, need{cmp.Or(permissionKinds[api], api) + "." + verb, c.key})
	}
	if c.route.class == writeCall {
		needs = append(needs, e.referenceNeeds(c, api, method)...)
	}
	return needs
}

func (e *Emulator) writesInternalAddress(c *call) bool {
	address := bodyOf[compute.Address](c)
	if c.route.id == "addresses.delete" {
		address, _ = e.Addresses.store.get(c.key)
	}
	return address != nil && address.AddressType == internal
}

// bodyOf returns an empty request for a bad body, which is refused later.
func bodyOf[Request any](c *call) *Request {
	if request, err := decode[Request](c.body); err == nil {
		return request
	}
	return new(Request)
}

// needsOn returns a permission on each resource that a call refers to. It skips
// malformed references, which are refused later.
func (s *store[T]) needsOn(c *call, verb string, refs ...string) (needs []need) {
	for _, ref := range refs {
		if k, err := parseReference("", ref, c.key.project, s.scope, s.collection); err == nil {
			needs = append(needs, need{s.api + "." + verb, k})
		}
	}
	return needs
}

func (e *Emulator) referenceNeeds(c *call, api, method string) []need {
	switch api {
	case "firewalls":
		return networkPolicyNeeds(c, e.Firewalls.store)
	case "routes":
		return networkPolicyNeeds(c, e.Routes.store)
	case "addresses":
		address := bodyOf[compute.Address](c)
		return e.subnetworkNeeds(c, address.Subnetwork, address.AddressType)
	case endpointGroups:
		return e.endpointGroupNeeds(c, method)
	case "forwardingRules":
		return e.ruleNeeds(c, method)
	case "targetPools":
		return e.poolNeeds(c, method)
	case "instanceGroups":
		return append(e.memberNeeds(c), e.Networks.store.needsOn(c, "use", bodyOf[compute.InstanceGroup](c).Network)...)
	case "regionBackendServices":
		service := bodyOf[compute.BackendService](c)
		needs := e.HealthChecks.store.needsOn(c, "useReadOnly", service.HealthChecks...)
		needs = append(needs, e.RegionHealthChecks.store.needsOn(c, "useReadOnly", service.HealthChecks...)...)
		for _, backend := range service.Backends {
			if backend != nil {
				needs = append(needs, e.InstanceGroups.store.needsOn(c, "use", backend.Group)...)
				needs = append(needs, e.EndpointGroups.store.needsOn(c, "use", backend.Group)...)
			}
		}
		return needs
	}
	return nil
}

// networkPolicyNeeds is for a write to a firewall rule or a route.
func networkPolicyNeeds[T any](c *call, s *store[T]) []need {
	v, err := s.get(c.key)
	if err != nil {
		v = bodyOf[T](c)
	}
	return s.e.Networks.store.needsOn(c, "updatePolicy", field(v, "Network").String())
}

func (e *Emulator) ruleNeeds(c *call, method string) []need {
	rule := bodyOf[compute.ForwardingRule](c) // The request of setTarget has a rule's target field.
	if method == "patch" {
		return nil
	}
	needs := slices.Concat(
		e.TargetPools.store.needsOn(c, "use", rule.Target),
		e.BackendServices.store.needsOn(c, "use", rule.BackendService),
		e.Networks.store.needsOn(c, "use", rule.Network),
		e.BackendServices.store.needsOn(c, "use", rule.Target),
		e.subnetworkNeeds(c, rule.Subnetwork, rule.LoadBalancingScheme))
	if rule.IPAddress == "" || (!isIPv6(rule.IPAddress) && e.makeIPLiteral(c.key, rule) != nil) {
		return needs
	}
	switch address := e.addressOf(rule.IPAddress); {
	case address == nil:
		return needs
	case address.AddressType == internal:
		return append(needs, e.Addresses.store.needsOn(c, "useInternal", address.SelfLink)...)
	default:
		return append(needs, e.Addresses.store.needsOn(c, "use", address.SelfLink)...)
	}
}

// subnetworkNeeds is for an address or a rule. An external one names a subnetwork only for IPv6.
func (e *Emulator) subnetworkNeeds(c *call, subnetwork, scheme string) []need {
	needs := e.Subnetworks.store.needsOn(c, "use", subnetwork)
	if scheme != internal {
		needs = append(needs, e.Subnetworks.store.needsOn(c, "useExternalIp", subnetwork)...)
	}
	return needs
}

func (e *Emulator) endpointGroupNeeds(c *call, method string) (needs []need) {
	if method == "insert" {
		group := bodyOf[compute.NetworkEndpointGroup](c)
		return append(e.Networks.store.needsOn(c, "use", group.Network), e.Subnetworks.store.needsOn(c, "use", group.Subnetwork)...)
	}
	// The requests of attach and detach have one shape.
	for _, member := range bodyOf[compute.NetworkEndpointGroupsAttachEndpointsRequest](c).NetworkEndpoints {
		if member != nil {
			needs = append(needs, need{"instances.use", c.key.key("instances", lastSegment(member.Instance))})
		}
	}
	return needs
}

func (e *Emulator) poolNeeds(c *call, method string) []need {
	checks := e.HTTPHealthChecks.store
	switch method {
	case "insert":
		pool := bodyOf[compute.TargetPool](c)
		return append(e.Instances.store.needsOn(c, "use", pool.Instances...),
			checks.needsOn(c, "useReadOnly", pool.HealthChecks...)...)
	case "addHealthCheck", "removeHealthCheck":
		link, _ := parseOneLegacyCheck(c.key, bodyOf[compute.TargetPoolsAddHealthCheckRequest](c).HealthChecks)
		return checks.needsOn(c, "useReadOnly", link)
	}
	return e.memberNeeds(c)
}

// memberNeeds is for adding to or removing from a pool or a group. All four
// requests have one shape.
func (e *Emulator) memberNeeds(c *call) (needs []need) {
	for _, member := range bodyOf[compute.TargetPoolsAddInstanceRequest](c).Instances {
		if member != nil {
			needs = append(needs, e.Instances.store.needsOn(c, "use", member.Instance)...)
		}
	}
	return needs
}
