package harness

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	compute "google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// A Pool is a set of like VMs in one zone, as a distribution's installer creates them.
type Pool struct {
	Zone  string
	Names []string
	Tags  []string
	// Subnet defaults to the network's first.
	Subnet string
	// AliasesFrom names the secondary range from which each VM gets a /24, if any.
	AliasesFrom string
	// IPv6 gives each VM an external /96 of its subnet.
	IPv6                     bool
	ExternalIP, CanIPForward bool
	// Group is the instance group that the VMs are in, if any. Managed says that the group created them.
	Group   string
	Managed bool
	Kubelet Kubelet
}

// CreatePool creates the VMs and their group, and returns them with the addresses that GCE gave them.
func (e *Env) CreatePool(ctx context.Context, pool Pool) ([]VM, error) {
	if pool.Managed {
		if err := e.GCE.AddManagedGroup(ctx, emulator.ManagedGroup{Name: pool.Group, Location: pool.Zone}); err != nil {
			return nil, err
		}
		if err := e.GCE.SetManagedInstances(ctx, pool.Zone, pool.Group, pool.Names...); err != nil {
			return nil, err
		}
	}
	var vms []VM
	for _, name := range pool.Names {
		vm, err := e.createPoolVM(ctx, pool, name)
		if err != nil {
			return nil, fmt.Errorf("creating the VM %s: %w", name, err)
		}
		vms = append(vms, vm)
	}
	if pool.Group == "" || pool.Managed {
		return vms, nil
	}
	if err := e.GCE.InstanceGroups.Put(ctx, &compute.InstanceGroup{Name: pool.Group, Zone: pool.Zone}); err != nil {
		return nil, err
	}
	return vms, e.GCE.SetGroupMembers(ctx, pool.Zone, pool.Group, pool.Names...)
}

// createPoolVM overwrites the VM if a managed group has made it, since the emulator has no instance templates.
func (e *Env) createPoolVM(ctx context.Context, pool Pool, name string) (VM, error) {
	e.vmCount++
	vm := VM{Name: name, Zone: pool.Zone, Kubelet: pool.Kubelet}
	instance := emulator.VM{Name: name, Zone: pool.Zone, Tags: pool.Tags, MachineType: machineType}.Instance()
	instance.CanIpForward = pool.CanIPForward
	nic := instance.NetworkInterfaces[0]
	nic.Subnetwork = pool.Subnet
	if !pool.ExternalIP {
		nic.AccessConfigs = nil
	}
	if pool.AliasesFrom != "" {
		nic.AliasIpRanges = []*compute.AliasIpRange{{IpCidrRange: "/24", SubnetworkRangeName: pool.AliasesFrom}}
	}
	if pool.IPv6 {
		vm.IPv6 = e.nextIPv6(pool.Subnet)
		setIPv6(nic, vm.IPv6)
	}
	if err := e.GCE.Instances.Put(ctx, instance); err != nil {
		return vm, err
	}

	instance, err := e.GCE.Instances.Get(ctx, pool.Zone, name)
	if err != nil {
		return vm, err
	}
	nic = instance.NetworkInterfaces[0]
	vm.ID, vm.InternalIP = instance.Id, nic.NetworkIP
	if pool.ExternalIP {
		vm.ExternalIP = nic.AccessConfigs[0].NatIP
	}
	if pool.AliasesFrom != "" {
		if len(nic.AliasIpRanges) == 0 {
			return vm, fmt.Errorf("its subnet has no room in a secondary range %q", pool.AliasesFrom)
		}
		vm.AliasRange = nic.AliasIpRanges[0].IpCidrRange
	}
	return vm, nil
}

func setIPv6(nic *compute.NetworkInterface, ip string) {
	nic.StackType, nic.Ipv6AccessType = "IPV4_IPV6", "EXTERNAL"
	nic.Ipv6AccessConfigs = []*compute.AccessConfig{{Name: "external-ipv6", Type: "DIRECT_IPV6", ExternalIpv6: ip, ExternalIpv6PrefixLength: 96}}
}

func ipv6Of(nic *compute.NetworkInterface) string {
	if len(nic.Ipv6AccessConfigs) == 0 {
		return ""
	}
	return nic.Ipv6AccessConfigs[0].ExternalIpv6
}

// nextIPv6 returns the start of an unused /96 of the subnet.
func (e *Env) nextIPv6(subnet string) string {
	subnets := e.options.Network.Subnets
	i := max(0, slices.IndexFunc(subnets, func(s Subnet) bool { return s.Name == subnet }))
	address := netip.MustParsePrefix(subnets[i].IPv6).Addr().As16()
	// The emulator gives out the ranges of load balancers from the start of the subnet.
	address[8], address[10], address[11] = 0x70, byte(e.vmCount>>8), byte(e.vmCount)
	return netip.AddrFrom16(address).String()
}

// BalanceAPIServer makes the pools' groups the backends of an installer's own load balancer, whose
// scheme is INTERNAL or EXTERNAL. GCE then refuses their VMs a place in any other load-balanced group.
// It returns a check that the backend service and its groups are as they were made.
func (e *Env) BalanceAPIServer(ctx context.Context, name, scheme string, pools []Pool) (untouched Check, err error) {
	service := &compute.BackendService{Name: name, LoadBalancingScheme: scheme, Protocol: "TCP"}
	var members []VM
	for _, pool := range pools {
		group := fmt.Sprintf("%sprojects/%s/zones/%s/instanceGroups/%s", emulator.LinkPrefix, Project, pool.Zone, pool.Group)
		service.Backends = append(service.Backends, &compute.Backend{Group: group})
		for _, name := range pool.Names {
			members = append(members, VM{Name: name, Zone: pool.Zone})
		}
	}
	untouched = func(ctx context.Context) error {
		service, err := existing(ctx, e.GCE.BackendServices, name)
		if err != nil {
			return err
		}
		return e.checkBackends(ctx, service.Backends, members)
	}
	return untouched, e.GCE.BackendServices.Put(ctx, service)
}
