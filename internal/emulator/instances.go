package emulator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

func (e *Emulator) serveInstances() {
	e.Instances = newCollection(e, kind[compute.Instance]{
		api: "instances", name: "compute#instance", scope: zonal,
		insertTakes: []string{"sourceInstanceTemplate", "sourceMachineImage"}, deleteTakes: []string{"noGracefulShutdown"},
		validate: e.validateInstance, complete: e.completeInstance, completeUnready: e.completeUnreadyInstance,
		removed: e.forgetVM,
		changed: func(vm *compute.Instance) {
			e.refreshAddresses(ipsOf(vm)...)
			e.followVM(vm)
		},
	})
	e.Instances.store.serveLifecycle()
}

func (e *Emulator) validateInstance(k key, vm, _ *compute.Instance) error {
	vm.Status = ""
	if !strings.Contains(vm.MachineType, "/machineTypes/") {
		return invalid("resource.machineType", vm.MachineType, "The URL is malformed.")
	}
	if err := checkMachine(vm.Disks, vm.NetworkInterfaces); err != nil {
		return err
	}
	for _, nic := range vm.NetworkInterfaces {
		subnet, err := e.findSubnetwork(place{k.project, regional, k.region()}.key(k.collection, k.name), nic.Subnetwork)
		if err != nil {
			return err
		}
		// Unlike a VM that a test puts, this one does not follow its subnetwork's stack.
		nic.Network, nic.Subnetwork, nic.StackType = subnet.Network, subnet.SelfLink, cmp.Or(nic.StackType, ipv4Only)
		if nic.StackType != ipv4Only && subnet.Ipv6AccessType == "" {
			return invalid("resource.networkInterfaces.stackType", nic.StackType, "The subnetwork has no IPv6 range.")
		}
		if nic.NetworkIP != "" && len(e.usersOf(nic.NetworkIP)) > 0 {
			return ipInUse(nic.NetworkIP)
		}
	}
	return nil
}

// checkMachine holds for a VM and for an instance template.
func checkMachine(disks []*compute.AttachedDisk, nics []*compute.NetworkInterface) error {
	switch {
	case len(disks) == 0 || slices.Contains(disks, nil) || !disks[0].Boot:
		return required("resource.disks")
	case len(nics) == 0 || slices.Contains(nics, nil):
		return required("resource.networkInterfaces")
	}
	return nil
}

func (e *Emulator) completeUnreadyInstance(k key, vm *compute.Instance) {
	vm.Status = "PROVISIONING"
	e.completeInstance(k, vm, nil)
}

// forgetVM updates what refers to a VM that has been deleted or replaced.
func (e *Emulator) forgetVM(vm key) {
	e.leaveGroups(vm)
	if !e.answers.DeletedVMsStayEndpoints {
		e.leaveEndpointGroups(vm)
	}
	link := vm.link()
	if e.answers.DeletedVMsLeavePools {
		e.leavePools(map[string]bool{link: true})
	}
	if e.answers.DeletedVMsTakeRoutes {
		for _, r := range e.Routes.store.where(func(r *compute.Route) bool { return r.NextHopInstance == link }) {
			k, _ := parseReference("", r.SelfLink, "", global, "routes")
			e.Routes.store.delete(k)
		}
	}
}

// SetStatus sets a VM's status, such as "TERMINATED".
func (e *Emulator) SetStatus(zone, name, status string) error {
	defer e.Instances.lock()()
	e.logOutsideEdit(e.Instances.key(zone, name), "stop")
	return e.Instances.store.edit(e.Instances.key(zone, name), func(vm *compute.Instance) { vm.Status = status })
}

// ReplaceVM recreates a VM as a managed group would: running under the same
// name, with a new id and new IPv4 addresses, and in no instance group.
func (e *Emulator) ReplaceVM(zone, name string) error {
	defer e.Instances.lock()()
	return e.replaceVM(e.Instances.key(zone, name))
}

func (e *Emulator) replaceVM(k key) error {
	e.logOutsideEdit(k, "insert")
	return e.Instances.store.edit(k, func(vm *compute.Instance) {
		vm.Id, vm.Status = e.nextID(), "RUNNING"
		if !e.answers.RecreatedVMsKeepTimestamps {
			vm.CreationTimestamp = ""
		}
		for _, nic := range vm.NetworkInterfaces {
			nic.NetworkIP = ""
			for _, access := range nic.AccessConfigs {
				access.NatIP = ""
			}
		}
	})
}

func (e *Emulator) completeInstance(k key, vm, old *compute.Instance) {
	vm.Status = cmp.Or(vm.Status, "RUNNING")
	vm.MachineType = expandReference(cmp.Or(vm.MachineType, defaultMachineType), k.place, "machineTypes")
	for _, disk := range vm.Disks {
		disk.Source = expandReference(disk.Source, k.place, "disks")
	}
	for i, nic := range vm.NetworkInterfaces {
		before := &compute.NetworkInterface{}
		if old != nil && i < len(old.NetworkInterfaces) {
			before = old.NetworkInterfaces[i]
		}
		nic.Name = cmp.Or(nic.Name, fmt.Sprintf("nic%d", i))
		nic.Network = expandReference(cmp.Or(nic.Network, e.cfg.Network), e.cfg.network().place, "networks")
		nic.Subnetwork = e.subnetworkLink(k, nic.Subnetwork)
		nic.StackType = cmp.Or(nic.StackType, e.stackOf(nic.Subnetwork))
		if booting(vm) && nic.NetworkIP == "" && before.NetworkIP == "" {
			continue // A new VM gets its addresses when it runs.
		}
		e.assignIPv6(nic)
		e.assignAddresses(nic, before, vm.Status)
		e.assignAliasRanges(nic)
	}
}

// assignAddresses fills in missing IPv4 addresses, keeping those from before.
// A VM that has halted gives up an external one, unless it is reserved.
func (e *Emulator) assignAddresses(nic, before *compute.NetworkInterface, status string) {
	halted := status == "TERMINATED" || status == "STOPPED" || status == "SUSPENDED"
	if nic.NetworkIP = cmp.Or(nic.NetworkIP, before.NetworkIP); nic.StackType != ipv6Only {
		nic.NetworkIP = e.takeIP(nic.NetworkIP, e.internalRange(nic.Subnetwork))
	}
	for i, access := range nic.AccessConfigs {
		if i < len(before.AccessConfigs) {
			access.NatIP = cmp.Or(access.NatIP, before.AccessConfigs[i].NatIP)
		}
		if halted && e.addressOf(access.NatIP) == nil {
			access.NatIP = ""
		}
		if access.NatIP != "" || status == "RUNNING" {
			access.NatIP = e.takeIP(access.NatIP, vmExternalRange)
		}
	}
}
