package gce

import (
	"context"

	"google.golang.org/api/compute/v1"
)

const groupFields = "name,network,subnetwork"

// KindInstanceGroup is an unmanaged instance group.
const KindInstanceGroup Kind = "instanceGroups"

var _ = register(Descriptor{
	Kind: KindInstanceGroup, Level: LevelZonal, Noun: "instance-groups unmanaged",
	ReadPermissions: []string{"compute.instanceGroups.list", "compute.instanceGroups.get"},
	WritePermissions: []string{
		"compute.instanceGroups.create", "compute.instanceGroups.delete", "compute.instanceGroups.update",
		"compute.instances.use",
	},
	list: asResources((*Client).listInstanceGroups),
	delete: func(ctx context.Context, c *Client, k Key) error {
		return write(ctx, c, "instanceGroups.delete", k.Scope, c.api.InstanceGroups.Delete(k.Project, k.Zone, k.Name))
	},
	simulateInsert: func(r *Rehearsal, resource Resource) Resource {
		group := resource.(*InstanceGroup)
		return &InstanceGroup{Key: group.Key, Network: group.Network, Members: r.memberSets.of(nil)}
	},
})

// InstanceGroup holds one zone's VMs behind internal load balancers. An insert makes it empty.
type InstanceGroup struct {
	Key
	// Network may read back as the zero Key while the group is empty, whatever was
	// written. Such a group cannot be a backend until it has a member.
	Network Key
	// Subnet is the one that all members share, or the zero Key if none is fixed yet.
	Subnet  Key
	Members *Members
}

// Ref implements Resource.
func (g *InstanceGroup) Ref() Ref { return Ref{KindInstanceGroup, g.Key} }

// Describe implements Resource. It is empty because ingress-gce shares the group, so only its name identifies it.
func (g *InstanceGroup) Describe() string { return "" }

// A group has nothing to set but its members.
func (g *InstanceGroup) fields() []Field { return nil }

func (g *InstanceGroup) references() []Ref { return nil }

func (g *InstanceGroup) update(context.Context, *Client, Resource) error { return errNoUpdate(g) }

func (g *InstanceGroup) insert(ctx context.Context, c *Client) (Resource, error) {
	body := &compute.InstanceGroup{Name: g.Name, Network: g.Network.link("networks")}
	call := c.api.InstanceGroups.Insert(g.Project, g.Zone, body)
	if err := write(ctx, c, "instanceGroups.insert", g.Scope, call); err != nil {
		return nil, err
	}
	read := c.api.InstanceGroups.Get(g.Project, g.Zone, g.Name)
	return get(ctx, c, "instanceGroups.get", g.Scope, read, groupFields, c.trimGroup)
}

// trimGroup leaves the group empty. Its members take another call.
func (c *Client) trimGroup(zone Scope, group *compute.InstanceGroup) *InstanceGroup {
	return &InstanceGroup{
		Key: zone.Key(group.Name), Network: linkedKey(group.Network), Subnet: linkedKey(group.Subnetwork),
		Members: c.memberSets.of(nil),
	}
}

// listInstanceGroups costs at least one more call for each group, to read its members.
func (c *Client) listInstanceGroups(ctx context.Context, zone Scope, selector Selector) (Listing[*InstanceGroup], error) {
	newCall := func() *compute.InstanceGroupsListCall { return c.api.InstanceGroups.List(zone.Project, zone.Zone) }
	fetch := pages(newCall, groupFields, func(l *compute.InstanceGroupList) page[compute.InstanceGroup] {
		return page[compute.InstanceGroup]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
	})
	groups, err := list(ctx, c, "instanceGroups.list", zone, selector, fetch, c.trimGroup)
	if err != nil {
		return Listing[*InstanceGroup]{}, err
	}
	for name, group := range groups.Items {
		// GCE would refuse to list the members of a group that is not ready.
		if c.inserting.has(group.Ref()) {
			delete(groups.Items, name)
			continue
		}
		calls, err := c.readMembers(ctx, group)
		if err != nil {
			return Listing[*InstanceGroup]{}, err
		}
		groups.Calls += calls
	}
	return groups, nil
}

func (c *Client) readMembers(ctx context.Context, group *InstanceGroup) (calls int, err error) {
	newCall := func() *compute.InstanceGroupsListInstancesCall {
		all := &compute.InstanceGroupsListInstancesRequest{InstanceState: "ALL"}
		return c.api.InstanceGroups.ListInstances(group.Project, group.Zone, group.Name, all)
	}
	fetch := pages(newCall, "instance",
		func(l *compute.InstanceGroupsListInstances) page[compute.InstanceWithNamedPorts] {
			return page[compute.InstanceWithNamedPorts]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
		})
	var links []string
	calls, err = eachItem(ctx, c, "instanceGroups.listInstances", group.Scope, "", fetch,
		func(member *compute.InstanceWithNamedPorts) {
			links = append(links, member.Instance)
		})
	group.Members = c.memberSets.fromLinks(links)
	return calls, err
}

// AddGroupMembers adds at most MaxMembersPerCall VMs to a group.
func (c *Client) AddGroupMembers(ctx context.Context, group Key, vms []Key) error {
	body := &compute.InstanceGroupsAddInstancesRequest{Instances: instanceReferences(vms)}
	call := c.api.InstanceGroups.AddInstances(group.Project, group.Zone, group.Name, body)
	return write(ctx, c, "instanceGroups.addInstances", group.Scope, call)
}

// RemoveGroupMembers removes at most MaxMembersPerCall VMs from a group.
func (c *Client) RemoveGroupMembers(ctx context.Context, group Key, vms []Key) error {
	body := &compute.InstanceGroupsRemoveInstancesRequest{Instances: instanceReferences(vms)}
	call := c.api.InstanceGroups.RemoveInstances(group.Project, group.Zone, group.Name, body)
	return write(ctx, c, "instanceGroups.removeInstances", group.Scope, call)
}
