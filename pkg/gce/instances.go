package gce

import (
	"context"
	"slices"

	"google.golang.org/api/compute/v1"
)

const instanceFields = "id,name,hostname,status,machineType,tags/items,scheduling(preemptible,provisioningModel)," +
	"networkInterfaces(name,networkIP,network,subnetwork,aliasIpRanges/ipCidrRange," +
	"accessConfigs/natIP,ipv6Address,ipv6AccessConfigs/externalIpv6)"

// summaryFields are the fields from which a joining Node gets something that cannot be changed later, such as its
// pod range.
const summaryFields = "id,name,status,networkInterfaces/aliasIpRanges/ipCidrRange"

// Instance is a VM.
type Instance struct {
	Key
	// ID tells a VM from an earlier one of the same name.
	ID uint64
	// Hostname is empty unless the VM was given a custom one.
	Hostname    string
	Status      string
	MachineType string
	Tags        []string
	NICs        []NIC
	// Spot means that GCE may take the VM back at any time. It is set for a preemptible VM too.
	Spot bool
}

// NIC is a VM's network interface.
type NIC struct {
	Name    string
	Network Key
	// Subnet is the zero Key on a legacy network.
	Subnet       Key
	InternalIPv4 string
	ExternalIPv4 []string
	IPv6         string
	// AliasRanges are CIDRs, though GCE allows a bare IP.
	AliasRanges []string
}

// Running reports whether the VM has booted and has all its addresses.
func (i *Instance) Running() bool { return i.Status == "RUNNING" }

// Starting reports whether GCE is still setting the VM up, so that it may lack addresses.
func (i *Instance) Starting() bool { return i.Status == "PROVISIONING" || i.Status == "STAGING" }

// HasSummary reports whether an item from ListInstanceSummaries describes this VM as it is.
func (i *Instance) HasSummary(summary *Instance) bool {
	return i.ID == summary.ID && i.Status == summary.Status && slices.Equal(i.aliasRanges(), summary.aliasRanges())
}

func (i *Instance) aliasRanges() (ranges []string) {
	for _, nic := range i.NICs {
		ranges = append(ranges, nic.AliasRanges...)
	}
	return ranges
}

// Stopped reports whether the guest has halted, leaving nothing to resume.
func (i *Instance) Stopped() bool { return i.Status == "TERMINATED" || i.Status == "STOPPED" }

// Suspended reports whether the guest is frozen and may resume where it was.
func (i *Instance) Suspended() bool { return i.Status == "SUSPENDED" }

// GetInstance returns a VM, or ErrNotFound.
func (c *Client) GetInstance(ctx context.Context, key Key) (*Instance, error) {
	read := c.api.Instances.Get(key.Project, key.Zone, key.Name)
	return get(ctx, c, "instances.get", key.Scope, read, instanceFields, trimInstance)
}

// ListInstances returns the selected VMs of a zone.
func (c *Client) ListInstances(ctx context.Context, zone Scope, selector Selector) (Listing[*Instance], error) {
	return list(ctx, c, "instances.list", zone, selector, c.instancePages(zone, instanceFields), trimInstance)
}

// ListInstanceSummaries is ListInstances with only each VM's key, id, status and alias ranges.
func (c *Client) ListInstanceSummaries(ctx context.Context, zone Scope, selector Selector) (Listing[*Instance], error) {
	return list(ctx, c, "instances.list", zone, selector, c.instancePages(zone, summaryFields), trimInstance)
}

// ListHostnames returns the custom hostnames in a zone, by VM name. It reads
// the whole zone, since GCE does not promise that a filter works on this field.
func (c *Client) ListHostnames(ctx context.Context, zone Scope) (Listing[string], error) {
	hostnames := map[string]string{}
	fetch := c.instancePages(zone, "name,hostname")
	calls, err := eachItem(ctx, c, "instances.list", zone, "", fetch, func(vm *compute.Instance) {
		if vm.Hostname != "" {
			hostnames[vm.Name] = vm.Hostname
		}
	})
	if err != nil {
		return Listing[string]{}, err
	}
	return Listing[string]{Items: hostnames, Calls: calls}, nil
}

func (c *Client) instancePages(zone Scope, fields string) pageFunc[compute.Instance] {
	newCall := func() *compute.InstancesListCall { return c.api.Instances.List(zone.Project, zone.Zone) }
	return pages(newCall, fields, func(l *compute.InstanceList) page[compute.Instance] {
		return page[compute.Instance]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
	})
}

func trimInstance(zone Scope, vm *compute.Instance) *Instance {
	scheduling := orZero(vm.Scheduling)
	return &Instance{
		Key:         zone.Key(vm.Name),
		ID:          vm.Id,
		Hostname:    vm.Hostname,
		Status:      intern(vm.Status),
		MachineType: lastSegment(vm.MachineType),
		Tags:        mapEach(orZero(vm.Tags).Items, intern),
		NICs:        mapEach(vm.NetworkInterfaces, trimNIC),
		Spot:        scheduling.Preemptible || scheduling.ProvisioningModel == "SPOT",
	}
}

func trimNIC(nic *compute.NetworkInterface) NIC {
	trimmed := NIC{
		Name: intern(nic.Name), Network: linkedKey(nic.Network), Subnet: linkedKey(nic.Subnetwork),
		InternalIPv4: nic.NetworkIP, IPv6: nic.Ipv6Address,
	}
	trimmed.AliasRanges = mapEach(nic.AliasIpRanges, func(alias *compute.AliasIpRange) string {
		return normalCIDR(alias.IpCidrRange)
	})
	for _, access := range nic.AccessConfigs {
		if access.NatIP != "" {
			trimmed.ExternalIPv4 = append(trimmed.ExternalIPv4, access.NatIP)
		}
	}
	// ipv6AccessType is no guide: it is valid only on a dual-stack interface.
	if last := len(nic.Ipv6AccessConfigs) - 1; trimmed.IPv6 == "" && last >= 0 {
		trimmed.IPv6 = nic.Ipv6AccessConfigs[last].ExternalIpv6
	}
	return trimmed
}
