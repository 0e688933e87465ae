package emulator

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

// probers are some of the addresses that GCE's probes come from.
var probers = []netip.Addr{
	netip.MustParseAddr("35.191.0.1"), netip.MustParseAddr("2600:1901:8001::1"), netip.MustParseAddr("2600:2d00:1:b029::1"),
}

func (e *Emulator) serveHealth() {
	e.serve(e.TargetPools.store.action("getHealth").reads(reflect.TypeFor[compute.TargetPoolInstanceHealth]()), e.getPoolHealth)
	e.serve(e.BackendServices.store.action("getHealth").reads(reflect.TypeFor[compute.BackendServiceGroupHealth]()), e.getGroupHealth)
}

func (e *Emulator) getPoolHealth(c *call) ([]byte, error) {
	defer e.TargetPools.lock()()
	pool, missing := e.TargetPools.store.getReady(c.key)
	request, badBody := decode[compute.InstanceReference](c.body)
	if err := cmp.Or(badBody, missing); err != nil {
		return nil, err
	}
	vms, err := e.parseMembers(c.key, []string{request.Instance})
	if err != nil {
		return nil, err
	}
	if !slices.Contains(pool.Instances, vms[0].link()) {
		return nil, invalid("resource.instance", request.Instance, "The instance is not a member of the target pool.")
	}
	reply := &compute.TargetPoolInstanceHealth{Kind: "compute#targetPoolInstanceHealth", HealthStatus: e.healthOf(vms...)}
	return render(reply, c.mask), nil
}

func (e *Emulator) getGroupHealth(c *call) ([]byte, error) {
	defer e.BackendServices.lock()()
	service, missing := e.BackendServices.store.getReady(c.key)
	request, badBody := decode[compute.ResourceGroupReference](c.body)
	if err := cmp.Or(badBody, missing); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(service.Backends, func(backend *compute.Backend) bool { return backend.Group == request.Group }) {
		return nil, invalid("resource.group", request.Group, "The group is not a backend of the service.")
	}
	reply := &compute.BackendServiceGroupHealth{
		Kind: "compute#backendServiceGroupHealth", HealthStatus: e.healthOf(e.vmsBehind(request.Group)...),
	}
	return render(reply, c.mask), nil
}

// healthOf sends no probe. A VM is healthy if it runs, and a firewall rule that names the probes' range reaches it.
func (e *Emulator) healthOf(vms ...key) (all []*compute.HealthStatus) {
	for _, k := range vms {
		status := &compute.HealthStatus{Instance: k.link(), HealthState: "UNHEALTHY"}
		vm, err := e.Instances.store.get(k)
		if err == nil && vm.Status == "RUNNING" && len(e.Firewalls.store.where(admitsProbesTo(vm))) > 0 {
			status.HealthState = "HEALTHY"
		}
		all = append(all, status)
	}
	return all
}

func admitsProbesTo(vm *compute.Instance) func(*compute.Firewall) bool {
	tagged := func(tag string) bool { return vm.Tags != nil && slices.Contains(vm.Tags.Items, tag) }
	namesProbes := func(source string) bool {
		prefix, _ := netip.ParsePrefix(source)
		return prefix.Bits() > 0 && slices.ContainsFunc(probers, prefix.Contains)
	}
	return func(rule *compute.Firewall) bool {
		return !rule.Disabled && len(rule.Allowed) > 0 && slices.ContainsFunc(rule.SourceRanges, namesProbes) &&
			(len(rule.TargetTags) == 0 || slices.ContainsFunc(rule.TargetTags, tagged))
	}
}
