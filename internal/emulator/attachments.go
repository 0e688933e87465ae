package emulator

import (
	"cmp"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// AttachDisks adds disks to a VM, whatever its machine type's maximum, or on an
// error none. Each is a name in the VM's zone or a URL, such as
// "regions/us-central1/disks/d". One that exists lists the VM in its users.
func (e *Emulator) AttachDisks(zone, vm string, disks ...string) error {
	return e.editAttachments(zone, vm, disks, func(vm *compute.Instance, disk key, at int) error {
		if at >= 0 {
			return inUseBy(disk, pathOf(vm.SelfLink))
		}
		vm.Disks = append(vm.Disks, &compute.AttachedDisk{
			Kind: "compute#attachedDisk", DeviceName: disk.name, Source: disk.link(), Index: freeDiskIndex(vm),
			Type: "PERSISTENT", Mode: "READ_WRITE", Interface: "SCSI", DiskSizeGb: 10,
		})
		return nil
	})
}

// DetachDisks undoes AttachDisks. If one is not attached it detaches none.
func (e *Emulator) DetachDisks(zone, vm string, disks ...string) error {
	return e.editAttachments(zone, vm, disks, func(vm *compute.Instance, disk key, at int) error {
		if at < 0 {
			return invalid("disk", disk.path(), "Not attached to "+vm.Name+".")
		}
		vm.Disks = slices.Delete(vm.Disks, at, at+1)
		return nil
	})
}

// editAttachments calls edit with each disk and its position on the VM, or -1.
func (e *Emulator) editAttachments(zone, name string, refs []string, edit func(vm *compute.Instance, disk key, at int) error) error {
	defer e.Instances.lock()()
	k := e.Instances.key(zone, name)
	old, missing := e.Instances.store.get(k)
	disks, malformed := parseDisks(k.place, refs)
	if err := cmp.Or(missing, malformed); err != nil {
		return err
	}
	vm := clone(old)
	for _, disk := range disks {
		if err := edit(vm, disk, diskPosition(vm, disk)); err != nil {
			return err
		}
	}
	e.Instances.store.put(k, vm)
	e.logOutsideEdit(k, "attachDisk")
	for _, disk := range disks {
		e.recordUser(disk, vm)
	}
	return nil
}

func parseDisks(zone place, refs []string) (disks []key, err error) {
	for _, ref := range refs {
		s := zonal
		if strings.Contains(ref, "regions/") {
			s = regional
		}
		disk, err := parseReference("disk", expandReference(ref, zone, "disks"), zone.project, s, "disks")
		if err != nil {
			return nil, err
		}
		disks = append(disks, disk)
	}
	return disks, nil
}

func diskPosition(vm *compute.Instance, disk key) int {
	link := disk.link()
	return slices.IndexFunc(vm.Disks, func(d *compute.AttachedDisk) bool { return d.Source == link })
}

func freeDiskIndex(vm *compute.Instance) (index int64) {
	for slices.ContainsFunc(vm.Disks, func(d *compute.AttachedDisk) bool { return d.Index == index }) {
		index++
	}
	return index
}

// recordUser updates a disk's users, if the disk exists.
func (e *Emulator) recordUser(k key, vm *compute.Instance) {
	disks := e.Disks.store
	if k.scope == regional {
		disks = e.RegionDisks.store
	}
	_ = disks.edit(k, func(disk *compute.Disk) {
		disk.Users = slices.DeleteFunc(disk.Users, func(user string) bool { return user == vm.SelfLink })
		if diskPosition(vm, k) >= 0 {
			disk.Users = append(disk.Users, vm.SelfLink)
		}
	})
}
