package emulator

import (
	"cmp"
	"maps"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

const maxGroupSize = 2000

func (e *Emulator) serveInstanceGroups() {
	e.InstanceGroups = newCollection(e, kind[compute.InstanceGroup]{
		api: "instanceGroups", name: "compute#instanceGroup", scope: zonal,
		validate: validateGroup, complete: e.completeGroup,
		inUse:   func(k key) error { return cmp.Or(e.checkUnmanaged(k), e.groupInUse(k)) },
		removed: func(k key) { delete(e.groupMembers, k) },
	})
	s := e.InstanceGroups.store
	s.serveLifecycle()
	serveAction(s, s.action("addInstances"), e.planGroupAdd)
	serveAction(s, s.action("removeInstances"), e.planGroupRemove)
	e.serve(listRoute[compute.InstanceWithNamedPorts](s.action("listInstances")), e.listGroupMembers)
}

// GroupMembers returns the names of a group's VMs, sorted.
func (e *Emulator) GroupMembers(zone, group string) ([]string, error) {
	defer e.InstanceGroups.lock()()
	k := e.InstanceGroups.key(zone, group)
	_, err := e.InstanceGroups.store.get(k)
	return slices.Clone(e.groupMembers[k]), err
}

// SetGroupMembers replaces a group's members with the named VMs, which must
// exist in its zone. No other rule of membership is checked.
func (e *Emulator) SetGroupMembers(zone, group string, names ...string) error {
	defer e.InstanceGroups.lock()()
	k := e.InstanceGroups.key(zone, group)
	_, err := e.InstanceGroups.store.get(k)
	for _, name := range names {
		_, missing := e.Instances.store.get(k.key("instances", name))
		err = cmp.Or(err, missing)
	}
	if err == nil {
		e.storeGroupMembers(k, setOf(names))
		e.logOutsideEdit(k, "addInstances")
	}
	return err
}

func (e *Emulator) storeGroupMembers(k key, members map[string]bool) {
	e.groupMembers[k] = slices.Sorted(maps.Keys(members))
	e.refreshGroup(k)
}

// refreshGroup recomputes the fields that follow from an existing group's members.
func (e *Emulator) refreshGroup(k key) {
	_ = e.InstanceGroups.store.edit(k, func(*compute.InstanceGroup) {})
}

func (e *Emulator) leaveGroups(vm key) {
	for k, members := range e.groupMembers {
		if i, found := slices.BinarySearch(members, vm.name); found && k.place == vm.place {
			e.groupMembers[k] = slices.Delete(members, i, i+1)
			e.refreshGroup(k)
		}
	}
}

func validateGroup(_ key, group, _ *compute.InstanceGroup) error {
	group.Subnetwork = "" // output only
	for _, port := range group.NamedPorts {
		if port == nil || port.Port < 1 || port.Port > 65535 || !validName.MatchString(port.Name) {
			return invalid("resource.namedPorts", string(encode(port)), "Needs a valid name, and a port from 1 to 65535.")
		}
	}
	return nil
}

func (e *Emulator) planGroupAdd(c *call, group *compute.InstanceGroup, request *compute.InstanceGroupsAddInstancesRequest) (func(), error) {
	vms, err := e.parseBatch(c.key, request.Instances)
	if err := cmp.Or(err, e.checkUnmanaged(c.key)); err != nil {
		return nil, err
	}
	members, pinned := setOf(e.groupMembers[c.key]), *group
	balanced := balancedGroups(e.servicesExcept(""))
	err = eachInBatch(e, c, vms, func(vm key) error {
		if members[vm.name] {
			return e.redundant(alreadyMember(vm, c.key))
		}
		if err := cmp.Or(e.pinSubnetwork(&pinned, vm), e.checkBalancedOnce(balanced, c.key, []string{vm.name})); err != nil {
			return err
		}
		members[vm.name] = true
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(members) > maxGroupSize {
		return nil, limitExceeded("MAX_INSTANCES_IN_INSTANCE_GROUP", c.key.path(), maxGroupSize)
	}
	return func() { e.storeGroupMembers(c.key, members) }, nil
}

func (e *Emulator) planGroupRemove(c *call, _ *compute.InstanceGroup, request *compute.InstanceGroupsRemoveInstancesRequest) (func(), error) {
	vms, err := e.parseBatch(c.key, request.Instances)
	if err := cmp.Or(err, e.checkUnmanaged(c.key)); err != nil {
		return nil, err
	}
	members := setOf(e.groupMembers[c.key])
	err = eachInBatch(e, c, vms, func(vm key) error {
		if _, err := e.Instances.store.get(vm); err != nil {
			return e.redundant(err)
		}
		if !members[vm.name] {
			return e.redundant(notMember(vm, c.key))
		}
		delete(members, vm.name)
		return nil
	})
	return func() { e.storeGroupMembers(c.key, members) }, err
}

func (e *Emulator) listGroupMembers(c *call) ([]byte, error) {
	request, badBody := decode[compute.InstanceGroupsListInstancesRequest](c.body)
	query, badQuery := parseListQuery[compute.InstanceWithNamedPorts](c)
	switch err := cmp.Or(badBody, badQuery); {
	case err != nil:
		return nil, err
	case query.orderBy != "":
		return nil, invalid("orderBy", query.orderBy, "This method cannot sort.")
	case query.filter.aip:
		return nil, invalid("filter", c.query.Get("filter"), "Invalid list filter expression.")
	case !slices.Contains([]string{"", "ALL", "RUNNING"}, request.InstanceState):
		return nil, invalid("resource.instanceState", request.InstanceState, "Must be ALL or RUNNING.")
	}
	records, err := e.memberRecords(c.key, request.InstanceState == "RUNNING")
	if err != nil {
		return nil, err
	}
	return listPage(e, c, query, "compute#instanceGroupsListInstances", records)
}

func (e *Emulator) memberRecords(k key, onlyRunning bool) ([]*record[compute.InstanceWithNamedPorts], error) {
	defer e.InstanceGroups.lock()()
	group, err := e.InstanceGroups.store.getReady(k)
	var records []*record[compute.InstanceWithNamedPorts]
	for _, name := range e.groupMembers[k] {
		if vm, _ := e.Instances.store.get(k.key("instances", name)); !onlyRunning || vm.Status == "RUNNING" {
			member := &compute.InstanceWithNamedPorts{Instance: vm.SelfLink, Status: vm.Status, NamedPorts: group.NamedPorts}
			records = append(records, &record[compute.InstanceWithNamedPorts]{name: name, value: member})
		}
	}
	return records, err
}
