package emulator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

func (e *Emulator) planDeleteInstances(
	c *call, _ *compute.InstanceGroupManager, request *compute.InstanceGroupManagersDeleteInstancesRequest,
) (func(), error) {
	g := e.managedGroups[c.key]
	vms, err := e.parseVictims(g, request.Instances)
	if err != nil {
		return nil, err
	}
	var victims []*member
	c.warnings = nil
	for _, vm := range vms {
		m, err := e.findVictim(g, vm)
		switch {
		case err == nil:
			victims = append(victims, m)
		case request.SkipInstancesOnValidationError:
			c.warnings = append(c.warnings, &compute.OperationWarnings{Code: "NOT_CRITICAL_ERROR", Message: err.Error()})
		default:
			return nil, err
		}
	}
	return func() {
		// Google documents that these VMs leave their pools. For other deletions it is a guess.
		leaving := map[string]bool{}
		for _, m := range victims {
			leaving[m.key.link()] = true
		}
		e.leavePools(leaving)
		e.shrinkGroup(g, victims)
	}, nil
}

func (e *Emulator) planAbandonInstances(
	c *call, _ *compute.InstanceGroupManager, request *compute.InstanceGroupManagersAbandonInstancesRequest,
) (func(), error) {
	g := e.managedGroups[c.key]
	members, err := e.membersByURL(g, request.Instances)
	return func() { e.abandonMembers(g, members) }, err
}

func (e *Emulator) planRecreateInstances(
	c *call, _ *compute.InstanceGroupManager, request *compute.InstanceGroupManagersRecreateInstancesRequest,
) (func(), error) {
	members, err := e.membersByURL(e.managedGroups[c.key], request.Instances)
	return func() {
		for _, m := range members {
			_ = e.replaceVM(m.key) // A placeholder has no VM to replace.
		}
	}, err
}

func (e *Emulator) membersByURL(g *managedGroup, refs []string) ([]*member, error) {
	vms, err := e.parseVictims(g, refs)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(refs[0], "/") {
		return nil, invalid("resource.instances", refs[0], "Must be a URL.")
	}
	members := make([]*member, len(vms))
	for i, vm := range vms {
		if members[i], err = e.findVictim(g, vm); err != nil {
			return nil, err
		}
	}
	return members, nil
}

// parseVictims reads URLs, or bare names, which it places where the group is.
func (e *Emulator) parseVictims(g *managedGroup, refs []string) (vms []key, err error) {
	if len(refs) == 0 {
		return nil, required("resource.instances")
	}
	if err := checkSize("resource.instances", len(refs), maxMembersPerCall); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(refs, func(ref string) bool { return strings.Contains(ref, "/") }) {
		return e.parseMembers(g.key, refs)
	}
	for _, name := range refs {
		vms, err = append(vms, g.key.key("instances", name)), cmp.Or(err, checkName("resource.instances", name))
	}
	return vms, err
}

func (e *Emulator) findVictim(g *managedGroup, vm key) (*member, error) {
	switch m := e.memberNamed(vm.project, vm.name); {
	case m == nil || m.group != g || vm.scope == zonal && vm != m.key:
		return nil, notMember(vm, g.key)
	case m.leaving:
		return nil, invalidUsage(fmt.Sprintf("Instance '%s' is already being deleted or abandoned.", m.key.path()))
	default:
		return m, nil
	}
}
