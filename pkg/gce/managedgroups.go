package gce

import (
	"cmp"
	"context"
	"errors"
	"slices"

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
func ManagedGroupRef(key Key) Ref { return Ref{kindManagedGroup, key} }

// GetManagedGroup returns a group with its members, or ErrNotFound.
func (c *Client) GetManagedGroup(ctx context.Context, key Key) (group *ManagedGroup, err error) {
	if method := managedMethod(key.Scope, "get"); key.Zone != "" {
		group, err = get(ctx, c, method, key.Scope, c.api.InstanceGroupManagers.Get(key.Project, key.Zone, key.Name), managedGroupFields, trimManagedGroup)
	} else {
		group, err = get(ctx, c, method, key.Scope, c.api.RegionInstanceGroupManagers.Get(key.Project, key.Region, key.Name), managedGroupFields, trimManagedGroup)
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
		return pages(newCall, managedGroupFields, func(l *compute.InstanceGroupManagerList) page[compute.InstanceGroupManager] {
			return page[compute.InstanceGroupManager]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
		})
	}
	newCall := func() *compute.RegionInstanceGroupManagersListCall {
		return c.api.RegionInstanceGroupManagers.List(s.Project, s.Region)
	}
	return pages(newCall, managedGroupFields, func(l *compute.RegionInstanceGroupManagerList) page[compute.InstanceGroupManager] {
		return page[compute.InstanceGroupManager]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
	})
}

func (c *Client) readManagedInstances(ctx context.Context, group *ManagedGroup) (calls int, err error) {
	method := managedMethod(group.Scope, "listManagedInstances")
	calls, err = eachItem(ctx, c, method, group.Scope, "", c.managedInstancePages(group.Key), func(member *compute.ManagedInstance) {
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
