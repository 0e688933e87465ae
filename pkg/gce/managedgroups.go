package gce

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"
)

const managedGroupFields = "name,baseInstanceName,targetSize,status/autoscaler"

// ManagedGroup is a zonal or regional managed instance group.
type ManagedGroup struct {
	Key
	// BaseInstanceName may be a pattern such as "vm-###".
	BaseInstanceName string
	TargetSize       int
	Autoscaled       bool
	// Members is sorted by name.
	Members []ManagedInstance
}

// ManagedGroupRef returns the Ref by which operations name a managed group.
func ManagedGroupRef(key Key) Ref { return Ref{KindManagedGroup, key} }

// GetManagedGroup returns a group with its members, or ErrNotFound.
func (c *Client) GetManagedGroup(ctx context.Context, key Key) (group *ManagedGroup, err error) {
	method := managedMethod(key.Scope, "get")
	if key.Zone != "" {
		read := c.api.InstanceGroupManagers.Get(key.Project, key.Zone, key.Name)
		group, err = get(ctx, c, method, key.Scope, read, managedGroupFields, trimManagedGroup)
	} else {
		read := c.api.RegionInstanceGroupManagers.Get(key.Project, key.Region, key.Name)
		group, err = get(ctx, c, method, key.Scope, read, managedGroupFields, trimManagedGroup)
	}
	if err == nil {
		_, err = c.readManagedInstances(ctx, group)
	}
	return group, err
}

// ListManagedGroups costs at least one more call for each group, to read its members.
func (c *Client) ListManagedGroups(ctx context.Context, scope Scope, selector Selector) (Listing[*ManagedGroup], error) {
	groups, err := list(ctx, c, managedMethod(scope, "list"), scope, selector, c.managedGroupPages(scope), trimManagedGroup)
	for name, group := range groups.Items {
		calls, err := c.readManagedInstances(ctx, group)
		if errors.Is(err, ErrNotFound) {
			delete(groups.Items, name)
		} else if err != nil {
			return Listing[*ManagedGroup]{}, err
		}
		groups.Calls += calls
	}
	return groups, err
}

func (c *Client) managedGroupPages(s Scope) pageFunc[compute.InstanceGroupManager] {
	if s.Zone != "" {
		newCall := func() *compute.InstanceGroupManagersListCall {
			return c.api.InstanceGroupManagers.List(s.Project, s.Zone)
		}
		return pages(newCall, managedGroupFields,
			func(l *compute.InstanceGroupManagerList) page[compute.InstanceGroupManager] {
				return page[compute.InstanceGroupManager]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
			})
	}
	newCall := func() *compute.RegionInstanceGroupManagersListCall {
		return c.api.RegionInstanceGroupManagers.List(s.Project, s.Region)
	}
	return pages(newCall, managedGroupFields,
		func(l *compute.RegionInstanceGroupManagerList) page[compute.InstanceGroupManager] {
			return page[compute.InstanceGroupManager]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
		})
}

func (c *Client) readManagedInstances(ctx context.Context, group *ManagedGroup) (calls int, err error) {
	method := managedMethod(group.Scope, "listManagedInstances")
	fetch := c.managedInstancePages(group.Key)
	calls, err = eachItem(ctx, c, method, group.Scope, "", fetch, func(member *compute.ManagedInstance) {
		group.Members = append(group.Members, trimManagedInstance(member))
	})
	slices.SortFunc(group.Members, func(a, b ManagedInstance) int { return a.Compare(b.Key) })
	return calls, err
}

func trimManagedGroup(scope Scope, group *compute.InstanceGroupManager) *ManagedGroup {
	return &ManagedGroup{
		Key:              scope.Key(group.Name),
		BaseInstanceName: cmp.Or(group.BaseInstanceName, group.Name),
		TargetSize:       int(group.TargetSize),
		Autoscaled:       orZero(group.Status).Autoscaler != "",
	}
}

func managedMethod(scope Scope, method string) string {
	if scope.Zone != "" {
		return "instanceGroupManagers." + method
	}
	return "regionInstanceGroupManagers." + method
}

const managedInstanceFields = "managedInstances(name,instance,id,instanceStatus,currentAction,targetStatus," +
	"lastAttempt/errors/errors(code,message)),nextPageToken"

// ManagedInstance is a member of a managed group.
type ManagedInstance struct {
	// Key has only a name until GCE has given the member a zone.
	Key
	// Exists is false for a placeholder, whose VM has yet to be created.
	Exists bool
	// Creating and Leaving tell what the group is doing to the member.
	Creating, Leaving bool
	// Standby members are kept stopped or suspended, outside the target size.
	Standby bool
	// Failure is why the VM could not be created or recreated, if so.
	Failure CreationFailure
}

// CreationFailure is an error of one VM, in GCE's words.
type CreationFailure struct{ Code, Message string }

// Stockout reports whether the zone lacks capacity.
func (f CreationFailure) Stockout() bool {
	return strings.Contains(f.Code, "RESOURCE_POOL_EXHAUSTED") || f.Code == "INSUFFICIENT_CAPACITY"
}

// Quota reports whether the project lacks quota.
func (f CreationFailure) Quota() bool { return strings.Contains(f.Code, "QUOTA") }

// NameTaken reports whether a VM or disk outside the group has the name.
func (f CreationFailure) NameTaken() bool { return strings.HasSuffix(f.Code, "ALREADY_EXISTS") }

func trimManagedInstance(member *compute.ManagedInstance) ManagedInstance {
	action := member.CurrentAction
	trimmed := ManagedInstance{
		Key:      cmp.Or(linkedKey(member.Instance), Key{Name: member.Name}),
		Exists:   member.Id != 0 || member.InstanceStatus != "",
		Creating: strings.HasPrefix(action, "CREATING"),
		Leaving: action == "DELETING" || action == "ABANDONING" ||
			member.TargetStatus == "DELETED" || member.TargetStatus == "ABANDONED",
		Standby: member.TargetStatus == "STOPPED" || member.TargetStatus == "SUSPENDED",
	}
	// The errors of an attempt stay on a member after a later one has worked.
	if errs := orZero(orZero(member.LastAttempt).Errors).Errors; len(errs) > 0 && (trimmed.Creating || action == "RECREATING") {
		trimmed.Failure = CreationFailure{intern(errs[0].Code), errs[0].Message}
	}
	return trimmed
}

func (c *Client) managedInstancePages(g Key) pageFunc[compute.ManagedInstance] {
	return func(ctx context.Context, _, token string) (page[compute.ManagedInstance], error) {
		if g.Zone != "" {
			call := c.api.InstanceGroupManagers.ListManagedInstances(g.Project, g.Zone, g.Name)
			reply, err := managedPage(ctx, call, token)
			return page[compute.ManagedInstance]{items: reply.ManagedInstances, next: reply.NextPageToken}, err
		}
		call := c.api.RegionInstanceGroupManagers.ListManagedInstances(g.Project, g.Region, g.Name)
		reply, err := managedPage(ctx, call, token)
		return page[compute.ManagedInstance]{items: reply.ManagedInstances, next: reply.NextPageToken}, err
	}
}

func managedPage[C listCall[C, *P], P any](ctx context.Context, call C, token string) (P, error) {
	if token != "" {
		call = call.PageToken(token)
	}
	reply, err := call.Context(ctx).Fields(managedInstanceFields).MaxResults(PageSize).Do()
	return orZero(reply), err
}

// MaxInstancesPerCall is the most VMs that one call may create in or delete from a managed group.
const MaxInstancesPerCall = 1000

// CreateInstances adds at most MaxInstancesPerCall members to a group, all or
// none. It returns once GCE has accepted them, which is before the VMs exist.
func (c *Client) CreateInstances(ctx context.Context, g Key, names []string) error {
	method := managedMethod(g.Scope, "createInstances")
	configs := mapEach(names, func(name string) *compute.PerInstanceConfig { return &compute.PerInstanceConfig{Name: name} })
	if g.Zone != "" {
		body := &compute.InstanceGroupManagersCreateInstancesRequest{Instances: configs}
		call := c.api.InstanceGroupManagers.CreateInstances(g.Project, g.Zone, g.Name, body)
		return write(ctx, c, method, g.Scope, call)
	}
	body := &compute.RegionInstanceGroupManagersCreateInstancesRequest{Instances: configs}
	call := c.api.RegionInstanceGroupManagers.CreateInstances(g.Project, g.Region, g.Name, body)
	return write(ctx, c, method, g.Scope, call)
}

// DeleteInstances deletes at most MaxInstancesPerCall members, and passes over
// those that have left. Either all the keys have a zone, or none has.
func (c *Client) DeleteInstances(ctx context.Context, g Key, members []Key) error {
	method := managedMethod(g.Scope, "deleteInstances")
	instances := mapEach(members, memberReference)
	if g.Zone != "" {
		body := &compute.InstanceGroupManagersDeleteInstancesRequest{Instances: instances, SkipInstancesOnValidationError: true}
		call := c.api.InstanceGroupManagers.DeleteInstances(g.Project, g.Zone, g.Name, body)
		return write(ctx, c, method, g.Scope, call)
	}
	body := &compute.RegionInstanceGroupManagersDeleteInstancesRequest{
		Instances: instances, SkipInstancesOnValidationError: true,
	}
	call := c.api.RegionInstanceGroupManagers.DeleteInstances(g.Project, g.Region, g.Name, body)
	return write(ctx, c, method, g.Scope, call)
}

// AbandonInstances takes at most MaxInstancesPerCall members out of a group, all
// or none, and deletes no VM.
func (c *Client) AbandonInstances(ctx context.Context, g Key, members []Key) error {
	method := managedMethod(g.Scope, "abandonInstances")
	instances := mapEach(members, memberReference)
	if g.Zone != "" {
		body := &compute.InstanceGroupManagersAbandonInstancesRequest{Instances: instances}
		call := c.api.InstanceGroupManagers.AbandonInstances(g.Project, g.Zone, g.Name, body)
		return write(ctx, c, method, g.Scope, call)
	}
	body := &compute.RegionInstanceGroupManagersAbandonInstancesRequest{Instances: instances}
	call := c.api.RegionInstanceGroupManagers.AbandonInstances(g.Project, g.Region, g.Name, body)
	return write(ctx, c, method, g.Scope, call)
}

func memberReference(member Key) string {
	if member.Zone == "" {
		return member.Name
	}
	return member.link("instances")
}
