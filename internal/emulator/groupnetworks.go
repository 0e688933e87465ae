package emulator

import (
	"cmp"
	"fmt"

	compute "google.golang.org/api/compute/v1"
)

// completeGroup gives a group the network and subnetwork of its first member.
func (e *Emulator) completeGroup(k key, group, _ *compute.InstanceGroup) {
	members := e.groupMembers[k]
	group.Size = int64(len(members))
	group.Network = expandReference(group.Network, e.cfg.network().place, "networks")
	group.Subnetwork = expandReference(group.Subnetwork, place{e.cfg.NetworkProject, regional, k.region()}, "subnetworks")
	if len(members) == 0 && e.answers.EmptyGroupsLackNetwork {
		group.Network, group.Subnetwork = "", ""
	}
	if len(members) > 0 {
		vm, _ := e.Instances.store.get(k.key("instances", members[0]))
		nic := e.primaryNIC(vm)
		group.Network, group.Subnetwork = cmp.Or(group.Network, nic.Network), cmp.Or(group.Subnetwork, nic.Subnetwork)
	}
}

// primaryNIC puts a VM that was made without an interface in the configured network.
func (e *Emulator) primaryNIC(vm *compute.Instance) *compute.NetworkInterface {
	if len(vm.NetworkInterfaces) == 0 {
		return &compute.NetworkInterface{Network: e.cfg.network().link()}
	}
	return vm.NetworkInterfaces[0]
}

// pinSubnetwork ties a new group to a VM's subnetwork, and refuses a VM in another.
func (e *Emulator) pinSubnetwork(group *compute.InstanceGroup, k key) error {
	vm, err := e.Instances.store.get(k)
	if err != nil {
		return err
	}
	nic := e.primaryNIC(vm)
	group.Network, group.Subnetwork = cmp.Or(group.Network, nic.Network), cmp.Or(group.Subnetwork, nic.Subnetwork)
	const format = "Resource '%s' is expected to be in the %s '%s' but is in '%s'."
	switch {
	case nic.Network != group.Network:
		return badRequest("wrongNetwork", "WRONG_NETWORK", fmt.Sprintf(format, k.path(), "network", group.Network, nic.Network))
	case nic.Subnetwork != group.Subnetwork:
		return badRequest("wrongSubnetwork", "WRONG_SUBNETWORK", fmt.Sprintf(format, k.path(), "subnetwork", group.Subnetwork, nic.Subnetwork))
	}
	return nil
}
