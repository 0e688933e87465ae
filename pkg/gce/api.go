package gce

import "context"

// API is what a cache needs of a [Client] or a [Rehearsal]. Another type can
// implement it only by embedding one of them.
type API interface {
	FiltersLocally() bool
	ListZones(context.Context, Scope) ([]string, error)
	GetInstance(context.Context, Key) (*Instance, error)
	ListInstances(context.Context, Scope, Selector) (Listing[*Instance], error)
	ListHostnames(context.Context, Scope) (Listing[string], error)
	ListDisks(context.Context, Scope, Selector) (Listing[*Disk], error)
	ListAttachedDisks(context.Context, Scope, Selector) (Listing[*AttachedDisks], error)
	GetMachineType(context.Context, Key) (*MachineType, error)
	GetManagedGroup(context.Context, Key) (*ManagedGroup, error)
	ListManagedGroups(context.Context, Scope, Selector) (Listing[*ManagedGroup], error)
	List(context.Context, Kind, Scope, Selector) (Listing[Resource], error)

	Insert(context.Context, Resource) (Resource, error)
	Update(ctx context.Context, old, changed Resource) error
	Delete(context.Context, Ref) error
	AddPoolMembers(context.Context, Key, []Key) error
	RemovePoolMembers(context.Context, Key, []Key) error
	AddGroupMembers(context.Context, Key, []Key) error
	RemoveGroupMembers(context.Context, Key, []Key) error
	SetFirewallTags(context.Context, Key, []string) error
	CreateInstances(context.Context, Key, []string) error
	DeleteInstances(context.Context, Key, []Key) error
	AbandonInstances(context.Context, Key, []Key) error

	sealed()
}

func (*Client) sealed() {}
