package emulator

import (
	"cmp"
	"time"

	compute "google.golang.org/api/compute/v1"
)

// BootVMs is AddVMs at GCE's pace. Each VM is PROVISIONING and then STAGING, with
// no IP addresses or alias ranges, until [Latency.BootVM] has passed. It returns at once.
func (e *Emulator) BootVMs(vms ...VM) error {
	keys := make([]key, len(vms))
	for i, vm := range vms {
		keys[i] = e.Instances.key(vm.Zone, vm.Name)
		if err := cmp.Or(e.cfg.checkPlace(keys[i].place), checkName("name", vm.Name)); err != nil {
			return err
		}
	}
	defer e.Instances.lock()()
	for i, vm := range vms {
		instance := vm.Instance()
		instance.Id = e.nextID() // It replaces any VM of its name.
		e.boot(keys[i], instance, e.timing.ofBoot(keys[i]))
	}
	return nil
}

func booting(vm *compute.Instance) bool { return vm.Status == "PROVISIONING" || vm.Status == "STAGING" }

// boot takes ownership of a running VM, and stores it as it is before that.
func (e *Emulator) boot(k key, vm *compute.Instance, d time.Duration) {
	e.logOutsideEdit(k, "insert")
	if d <= 0 {
		e.Instances.store.put(k, vm)
		return
	}
	wanted := clone(vm).NetworkInterfaces
	for _, nic := range vm.NetworkInterfaces {
		nic.NetworkIP, nic.AliasIpRanges = "", nil
	}
	vm.Status = "PROVISIONING"
	e.Instances.store.put(k, vm)
	e.after(d/2, func() {
		e.advanceBoot(k, vm.Id, func(vm *compute.Instance) { vm.Status = "STAGING" })
	})
	e.after(d, func() {
		e.advanceBoot(k, vm.Id, func(vm *compute.Instance) { vm.Status, vm.NetworkInterfaces = "RUNNING", wanted })
		e.logOutsideEdit(k, "insert")
	})
}

// advanceBoot leaves alone a VM that has been deleted, replaced or stopped meanwhile.
func (e *Emulator) advanceBoot(k key, id uint64, change func(*compute.Instance)) {
	if vm, err := e.Instances.store.get(k); err == nil && vm.Id == id && booting(vm) {
		_ = e.Instances.store.edit(k, change)
	}
}
