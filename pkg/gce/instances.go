package gce

import (
	"context"
	"slices"
	"time"

	"google.golang.org/api/compute/v1"
)

const instanceFields = "id,name,creationTimestamp,hostname,status,machineType,tags/items,scheduling(preemptible,provisioningModel)," +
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
	// Created is by GCE's clock. A VM that was made again under its name may show the time of the first.
	Created time.Time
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

// MaxNewestInstances is the most VMs that ListNewestInstances reads.
const MaxNewestInstances = 500

// ListNewestInstances returns the VMs of a zone that were created at since or later, whatever their names. Its cost
// does not depend on the number of older VMs. If there are too many new ones, it returns the newest and false.
func (c *Client) ListNewestInstances(ctx context.Context, zone Scope, since time.Time) (vms map[string]*Instance, all bool, err error) {
	const mostPages = 2
	newCall := func() *compute.InstancesListCall {
		return c.api.Instances.List(zone.Project, zone.Zone).OrderBy(newestFirst)
	}
	fetch, pages := pagesOf(MaxNewestInstances/mostPages, newCall, instanceFields, instancePage), 0
	older := func(vm *compute.Instance) bool { return vm != nil && createdAt(vm).Before(since) }
	fetchNew := func(ctx context.Context, filter, token string) (page[compute.Instance], error) {
		current, err := fetch(ctx, filter, token)
		pages++
		all = current.next == "" || slices.ContainsFunc(current.items, older)
		if all || pages >= mostPages {
			current.next = ""
		}
		return current, err
	}
	vms = map[string]*Instance{}
	_, err = eachItem(ctx, c, "instances.list", zone, "", fetchNew, func(vm *compute.Instance) {
		if !older(vm) {
			vms[vm.Name] = trimInstance(zone, vm)
		}
	})
	return vms, all, err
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
	return pages(newCall, fields, instancePage)
}

func instancePage(l *compute.InstanceList) page[compute.Instance] {
	return page[compute.Instance]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
}

func createdAt(vm *compute.Instance) time.Time {
	created, _ := time.Parse(time.RFC3339, vm.CreationTimestamp)
	return created.UTC()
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
		Created:     createdAt(vm),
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
