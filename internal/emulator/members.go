package emulator

import (
	"cmp"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

const maxMembersPerCall = 1000

// parseMembers reads references to VMs, which must be in the pool's region or the group's zone.
func (e *Emulator) parseMembers(of key, refs []string) ([]key, error) {
	vms := make([]key, len(refs))
	for i, ref := range refs {
		vm, err := parseReference("resource.instances", ref, of.project, zonal, "instances")
		if err != nil {
			return nil, err
		}
		if vm.project != of.project || !slices.Contains(e.cfg.Zones, vm.location) || vm.location != of.location && vm.region() != of.location {
			return nil, invalid("resource.instances", ref, "The instance must be in "+of.place.path()+".")
		}
		vms[i] = vm
	}
	return vms, nil
}

// parseBatch reads the VMs of one call that adds or removes members.
func (e *Emulator) parseBatch(of key, batch []*compute.InstanceReference) ([]key, error) {
	if len(batch) == 0 || slices.Contains(batch, nil) {
		return nil, required("resource.instances")
	}
	if err := checkSize("resource.instances", len(batch), maxMembersPerCall); err != nil {
		return nil, err
	}
	refs := make([]string, len(batch))
	for i, ref := range batch {
		refs[i] = ref.Instance
	}
	return e.parseMembers(of, refs)
}

// eachInBatch plans a change for each member of a batch, and returns the first refusal
// if that fails the whole batch. change must do nothing for a member that it refuses.
func eachInBatch[M any](e *Emulator, c *call, members []M, change func(M) error) error {
	c.partialFailure = nil
	for _, member := range members {
		err := change(member)
		if err != nil && !e.answers.PartialBatches {
			return err
		}
		c.partialFailure = cmp.Or(c.partialFailure, err)
	}
	return nil
}

// redundant returns the refusal of a change to the members that is made already.
func (e *Emulator) redundant(refusal error) error {
	if e.answers.RedundantMembersIgnored {
		return nil
	}
	return refusal
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
