package emulator

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// VM describes a typical Kubernetes node's VM.
type VM struct {
	Name, Zone string
	Tags       []string
	// MachineType defaults to e2-standard-4.
	MachineType string
	// Small leaves out all but the fields above: the VM has no NIC, disk or metadata.
	Small bool

	// Hostname is a custom hostname, such as "node-1.example.internal".
	Hostname string
	// Labels replace the default one. Metadata adds items.
	Labels, Metadata map[string]string
	// Network and Subnetwork are names or URLs. They default to the configured ones.
	Network, Subnetwork string
	// InternalIP defaults to the next of the subnetwork.
	InternalIP  string
	AliasRanges []AliasRange
	// Stack is IPV4_ONLY, IPV4_IPV6 or IPV6_ONLY. The default is the subnetwork's.
	Stack string
	// NoIPForward clears canIpForward, and NoExternalIP leaves out the access config.
	NoIPForward, NoExternalIP bool
	Spot                      bool
}

// AliasRange is an alias IP range of a VM's interface.
type AliasRange struct {
	// CIDR is a range or, as in an instance template, only a length such as "/24",
	// which takes the next block of the secondary range.
	CIDR string
	// RangeName names a secondary range of the subnetwork.
	RangeName string
}

// AddVMs puts each VM's Instance. Over HTTP it is far cheaper than Put.
func (e *Emulator) AddVMs(vms ...VM) error {
	instances := make([]*compute.Instance, len(vms))
	for i, vm := range vms {
		instances[i] = vm.Instance()
	}
	return e.Instances.adopt(instances)
}

// bootConfig stands for the start-up data that makes real VMs large.
var bootConfig = strings.Repeat("KUBELET_ARGS: --v=2 --cloud-provider=external --cert-dir=/var/lib/kubelet/pki\n", 65)

// Instance builds about 7 KB of VM with one NIC and an external address.
// Putting it assigns its id, network and IP addresses.
func (vm VM) Instance() *compute.Instance {
	machineType := cmp.Or(vm.MachineType, defaultMachineType)
	if vm.Small {
		return &compute.Instance{Name: vm.Name, Zone: vm.Zone, MachineType: machineType, Tags: &compute.Tags{Items: slices.Clone(vm.Tags)}}
	}
	instance := &compute.Instance{
		Name: vm.Name, Zone: vm.Zone, Status: "RUNNING", MachineType: machineType, Hostname: vm.Hostname,
		CpuPlatform: "Intel Broadwell", CanIpForward: !vm.NoIPForward, Fingerprint: "q2v0Xl0Rk9E=",
		Tags:   &compute.Tags{Items: slices.Clone(vm.Tags), Fingerprint: "42WmSpB8rSM="},
		Labels: map[string]string{"role": "node"}, LabelFingerprint: "vezUS-42LLM=",
		NetworkInterfaces: []*compute.NetworkInterface{vm.networkInterface()},
		Disks: []*compute.AttachedDisk{{
			Kind: "compute#attachedDisk", DeviceName: "persistent-disk-0", Type: "PERSISTENT", Mode: "READ_WRITE",
			Source: vm.Name, Interface: "SCSI", Boot: true, AutoDelete: true, DiskSizeGb: 100, Architecture: "X86_64",
			Licenses: []string{LinkPrefix + "projects/cos-cloud/global/licenses/cos"},
		}},
		Metadata: &compute.Metadata{Kind: "compute#metadata", Fingerprint: "Zk8n1c7uPq4=", Items: []*compute.MetadataItems{
			{Key: "kube-env", Value: new(bootConfig)},
			{Key: "google-compute-enable-pcid", Value: new("true")},
		}},
		Scheduling:      &compute.Scheduling{AutomaticRestart: new(true), OnHostMaintenance: "MIGRATE", ProvisioningModel: "STANDARD"},
		ServiceAccounts: []*compute.ServiceAccount{{Email: "default", Scopes: []string{compute.CloudPlatformScope}}},
	}
	if vm.Spot {
		instance.Scheduling = &compute.Scheduling{
			AutomaticRestart: new(false), OnHostMaintenance: "TERMINATE", ProvisioningModel: "SPOT", InstanceTerminationAction: "STOP",
		}
	}
	if vm.Labels != nil {
		instance.Labels = maps.Clone(vm.Labels)
	}
	for _, name := range slices.Sorted(maps.Keys(vm.Metadata)) {
		item := &compute.MetadataItems{Key: name, Value: new(vm.Metadata[name])}
		instance.Metadata.Items = append(instance.Metadata.Items, item)
	}
	return instance
}

func (vm VM) networkInterface() *compute.NetworkInterface {
	nic := &compute.NetworkInterface{
		Kind: "compute#networkInterface", StackType: vm.Stack, Fingerprint: "mT1qH0bY3xA=",
		Network: vm.Network, Subnetwork: vm.Subnetwork, NetworkIP: vm.InternalIP,
	}
	if !vm.NoExternalIP && vm.Stack != ipv6Only {
		nic.AccessConfigs = []*compute.AccessConfig{{
			Kind: "compute#accessConfig", Name: "external-nat", Type: "ONE_TO_ONE_NAT", NetworkTier: "PREMIUM",
		}}
	}
	for _, alias := range vm.AliasRanges {
		nic.AliasIpRanges = append(nic.AliasIpRanges,
			&compute.AliasIpRange{IpCidrRange: alias.CIDR, SubnetworkRangeName: alias.RangeName})
	}
	return nic
}
