package harness

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// The emulated world.
const (
	Project = "example-project"
	Region  = "us-central1"
	// NodePrefix is the replicas' node-instance-prefix.
	NodePrefix  = "node-"
	machineType = "n2-standard-8"
	// EventsArg has a replica take the audit entries that the emulator's log sink makes.
	EventsArg = "--gce-events-subscription=projects/" + Project + "/subscriptions/gce-events"
)

// Zones returns the region's zones.
func Zones() []string {
	return []string{Region + "-a", Region + "-b", Region + "-c", Region + "-f"}
}

// emulatorArgs set latencies that are assumptions, not measurements of GCE.
func (o EnvOptions) emulatorArgs() []string {
	args := []string{
		"--project=" + Project,
		"--zones=" + strings.Join(append(Zones(), o.OtherZones...), ","),
		"--latency=30ms",
		"--latency-per-item=500us",
		"--operation-duration=1s",
	}
	if o.Realistic {
		args = append(args, "--realistic-timing")
	}
	return append(args, o.Network.emulatorArgs()...)
}

func listenArg(host string, port int) string {
	return "--listen=" + net.JoinHostPort(host, strconv.Itoa(port))
}

func (e *Env) startEmulator(ctx context.Context) error {
	port, err := freePort()
	if err != nil {
		return err
	}
	if e.emulator, err = e.launcher.startEmulator(e.logPath("emulator"), port, e.options.emulatorArgs()); err != nil {
		return err
	}
	e.emulatorHost = net.JoinHostPort(loopback, strconv.Itoa(port))
	e.GCE = emulator.NewRemote("http://"+e.emulatorHost, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: parallelism}})
	err = e.emulator.await(ctx, e.emulatorAnswers)
	if err == nil && !e.options.Unrestricted {
		err = e.GrantRole(ctx, ControllerRole)
	}
	if err != nil {
		return err
	}
	return e.createSubnets(ctx)
}

func (e *Env) emulatorAnswers(ctx context.Context) error {
	_, err := e.GCE.Config(ctx)
	return err
}

// VM is what a scenario knows of an instance, and so expects of its Node.
type VM struct {
	Name, Zone             string
	ID                     uint64
	InternalIP, ExternalIP string
	// IPv6 is the start of the VM's /96, if it has one.
	IPv6 string
	// Tag is the network tag that begins the VM's name.
	Tag string
	// AliasRange is the alias IP range of the VM's NIC, if it has one.
	AliasRange string
	// PodRange is what the Node has from the start, as if kube-controller-manager allocated.
	PodRange string
	Kubelet  Kubelet
	// Age is how long ago GCE says that the VM was created.
	Age time.Duration
}

// NewVMs describes n more VMs, spread evenly over the zones. It creates nothing.
// Their IPs are far from where the emulator starts to allocate those of load balancers.
func (e *Env) NewVMs(prefix string, n int) []VM {
	zones := Zones()
	vms := make([]VM, n)
	for i := range vms {
		e.vmCount++
		serial := e.vmCount
		vms[i] = VM{
			Name:       fmt.Sprintf("%s%05d", prefix, serial),
			Zone:       zones[i%len(zones)],
			ID:         1<<63 + uint64(serial), // Too large for an int64 or a float64 to hold.
			InternalIP: fmt.Sprintf("10.0.%d.%d", 128+serial/256, serial%256),
			ExternalIP: fmt.Sprintf("198.19.%d.%d", serial/256, serial%256),
			Tag:        strings.TrimSuffix(prefix, "-"),
		}
		if subnets := e.options.Network.Subnets; len(subnets) > 0 && subnets[0].IPv6 != "" {
			vms[i].IPv6 = e.nextIPv6(subnets[0].Name)
		}
	}
	return vms
}

// CreateVMs makes the VMs appear in GCE, all at once.
func (e *Env) CreateVMs(ctx context.Context, vms ...VM) error {
	instances := make([]*compute.Instance, len(vms))
	for i, vm := range vms {
		instance := emulator.VM{Name: vm.Name, Zone: vm.Zone, Tags: []string{"allow-ssh-from-bastion", vm.Tag}}.Instance()
		instance.Id, instance.MachineType = vm.ID, machineType
		if vm.Age > 0 {
			instance.CreationTimestamp = time.Now().Add(-vm.Age).Format(time.RFC3339)
		}
		nic := instance.NetworkInterfaces[0]
		nic.NetworkIP, nic.AccessConfigs[0].NatIP = vm.InternalIP, vm.ExternalIP
		if vm.IPv6 != "" {
			setIPv6(nic, vm.IPv6)
		}
		instances[i] = instance
	}
	return e.GCE.Instances.Put(ctx, instances...)
}

// Join creates the VMs, and then registers all their Nodes.
func (e *Env) Join(ctx context.Context, vms ...VM) error {
	if err := e.CreateVMs(ctx, vms...); err != nil {
		return err
	}
	return Each(ctx, vms, e.RegisterNode)
}

// ReplaceVM brings a VM back as a preempted Spot VM comes back: under the same
// name, with a new id and new addresses. It returns the new VM.
func (e *Env) ReplaceVM(ctx context.Context, vm VM) (VM, error) {
	if err := e.GCE.ReplaceVM(ctx, vm.Zone, vm.Name); err != nil {
		return vm, err
	}
	instance, err := e.GCE.Instances.Get(ctx, vm.Zone, vm.Name)
	if err != nil {
		return vm, err
	}
	nic := instance.NetworkInterfaces[0]
	vm.ID, vm.InternalIP, vm.ExternalIP = instance.Id, nic.NetworkIP, nic.AccessConfigs[0].NatIP
	vm.IPv6 = ipv6Of(nic)
	return vm, nil
}

// Disk is a zonal persistent disk and the PersistentVolume of the same name.
type Disk struct {
	Name, Zone string
	// CSI volumes have the zone in their handle; the others have only a pdName.
	CSI bool
}

// NewDisks describes n disks spread evenly over the zones, every other one CSI.
func NewDisks(n int) []Disk {
	zones := Zones()
	disks := make([]Disk, n)
	for i := range disks {
		disks[i] = Disk{Name: fmt.Sprintf("disk-%05d", i), Zone: zones[i/2%len(zones)], CSI: i%2 == 0}
	}
	return disks
}

// Provision creates a disk, and then its PersistentVolume.
func (e *Env) Provision(ctx context.Context, disk Disk) error {
	if err := e.GCE.Disks.Put(ctx, &compute.Disk{Name: disk.Name, Zone: disk.Zone, SizeGb: 10}); err != nil {
		return err
	}
	return e.CreateVolume(ctx, disk)
}

// CallsByMethod totals the emulator's counts over locations and statuses.
func CallsByMethod(counts emulator.Counts) map[string]int {
	calls := map[string]int{}
	for _, count := range counts.ByMethod {
		calls[count.Method] += count.Calls
	}
	return calls
}
