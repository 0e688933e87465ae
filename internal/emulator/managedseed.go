package emulator

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	compute "google.golang.org/api/compute/v1"
)

const maxSeededMembers = 100_000

// ManagedGroup describes a managed instance group that createInstances can grow.
type ManagedGroup struct {
	// Location is a zone or, for a regional group, a region.
	Name, Location string
	// BaseInstanceName defaults to Name.
	BaseInstanceName string
	// Size is how many running VMs it starts with, named as GCE would.
	Size      int
	Paginated bool
	// Template describes its VMs, but for their names and zones.
	Template VM
}

// AddManagedGroup makes a new group and its VMs, whatever the capacity and the
// limit on size. Edit it through InstanceGroupManagers or its regional twin.
func (e *Emulator) AddManagedGroup(group ManagedGroup) error {
	c := e.managers(group.Location)
	defer c.lock()()
	k := c.key(group.Location, group.Name)
	if err := e.checkNewGroup(k, group); err != nil {
		return err
	}
	manager := &compute.InstanceGroupManager{Name: group.Name, BaseInstanceName: group.BaseInstanceName}
	if group.Paginated {
		manager.ListManagedInstancesResults = paginated
	}
	c.store.put(k, manager)
	g := e.managedGroups[k]
	g.template = *clone(&group.Template)
	e.seedMembers(g, e.inventNames(g, manager.BaseInstanceName, group.Size))
	return nil
}

func (e *Emulator) checkNewGroup(k key, group ManagedGroup) error {
	switch {
	case e.managedGroups[k] != nil:
		return alreadyExists(k)
	case group.Size < 0 || group.Size > maxSeededMembers:
		return invalid("size", strconv.Itoa(group.Size), "Must be from 0 to 100,000.")
	}
	sample := nameSequence(cmp.Or(group.BaseInstanceName, group.Name), 0)()
	return cmp.Or(e.cfg.checkPlace(k.place), checkName("name", k.name), checkName("baseInstanceName", sample))
}

// ManagedInstances returns a group's members, by name, as listManagedInstances would.
func (e *Emulator) ManagedInstances(location, group string) ([]*compute.ManagedInstance, error) {
	defer e.Instances.lock()()
	g, err := e.managedGroup(e.managers(location).key(location, group))
	if err != nil {
		return nil, err
	}
	members := make([]*compute.ManagedInstance, len(g.members))
	for i, m := range g.members {
		members[i] = e.describe(m)
	}
	return members, nil
}

// SetManagedInstances makes the named VMs a group's only members, at once and
// whatever the capacity. It keeps the named members that have a VM and are not
// being deleted, deletes the others, and creates the VMs that are missing.
func (e *Emulator) SetManagedInstances(location, group string, names ...string) error {
	defer e.Instances.lock()()
	g, err := e.managedGroup(e.managers(location).key(location, group))
	if err != nil {
		return err
	}
	if err := e.checkNewNames(g, e.strangers(g, names)); err != nil {
		return err
	}
	wanted := setOf(names)
	e.removeMembers(g, slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return wanted[m.key.name] && m.action() == idle }))
	e.seedMembers(g, slices.Compact(slices.Sorted(slices.Values(e.strangers(g, names)))))
	return nil
}

// strangers returns the names that are not those of members of g.
func (e *Emulator) strangers(g *managedGroup, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		m := e.memberNamed(g.key.project, name)
		return m != nil && m.group == g
	})
}

func (e *Emulator) seedMembers(g *managedGroup, names []string) {
	for _, m := range e.addMembers(g, names, time.Time{}) {
		e.createVM(m, 0)
	}
	g.refresh()
}
