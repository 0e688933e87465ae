package gce

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// Level says where the resources of a kind live.
type Level int

// The levels.
const (
	LevelGlobal Level = iota + 1
	// LevelNetwork is global too, but in the project of the network, which on a Shared VPC is the host.
	LevelNetwork
	LevelRegional
	LevelZonal
)

// Descriptor describes one kind of resource. With the methods of the kind's [Resource] type, it is all
// that the rest of the program knows of the kind: the cache's tables and the IAM roles are built from it.
type Descriptor struct {
	Kind  Kind
	Level Level
	// Noun is the kind's name after "gcloud compute".
	Noun string
	// RefersTo holds the kinds that a resource of this kind can use.
	RefersTo []Kind
	// ReadPermissions are those that listing needs, starting with the kind's "list" permission.
	// WritePermissions are those that the other calls need, on the resource and on what it refers to.
	ReadPermissions, WritePermissions []string
	// Optional means that only the load balancers of --lb-backend-services have this kind.
	// An account without its permissions must go on working, so nothing else may read it.
	Optional bool

	list   func(*Client, context.Context, Scope, Selector) (Listing[Resource], error)
	delete func(context.Context, *Client, Key) error

	// The rest are optional. See [validate] and [AfterUpdate] for the first two.
	validate    func(Resource) error
	afterUpdate func(current, changed Resource) Resource
	// simulateInsert returns a new resource with what GCE would add to it. It runs under the Rehearsal's lock.
	simulateInsert func(*Rehearsal, Resource) Resource
}

// descriptors is filled while the package is initialised, by each kind's own file.
var descriptors = map[Kind]Descriptor{}

func register(d Descriptor) Kind { //nolint:unparam // A result lets each file call it in a declaration.
	descriptors[d.Kind] = d
	return d.Kind
}

// Descriptors returns every kind that we write, each before the kinds that it can refer to.
// That is an order in which resources can be deleted.
func Descriptors() []Descriptor {
	return slices.SortedFunc(maps.Values(descriptors), func(a, b Descriptor) int {
		return cmp.Or(b.depth()-a.depth(), cmp.Compare(a.Kind, b.Kind))
	})
}

// depth is the length of the longest chain of references that starts at the kind.
func (d Descriptor) depth() (depth int) {
	for _, kind := range d.RefersTo {
		depth = max(depth, descriptors[kind].depth()+1)
	}
	return depth
}

// Descriptor returns the kind's Descriptor, if it is a kind that we write.
func (k Kind) Descriptor() (Descriptor, bool) {
	d, known := descriptors[k]
	return d, known
}

// Scope returns where a cluster keeps the resources of this kind. For a zonal kind, that is the region of the zones.
func (d Descriptor) Scope(region Scope, networkProject string) Scope {
	switch d.Level {
	case LevelGlobal:
		return Global(region.Project)
	case LevelNetwork:
		return Global(networkProject)
	default:
		return region
	}
}

// asResources adapts the list of one kind to a Descriptor.
func asResources[R Resource](
	list func(*Client, context.Context, Scope, Selector) (Listing[R], error),
) func(*Client, context.Context, Scope, Selector) (Listing[Resource], error) {
	return func(c *Client, ctx context.Context, scope Scope, selector Selector) (Listing[Resource], error) {
		listing, err := list(c, ctx, scope, selector)
		items := make(map[string]Resource, len(listing.Items))
		for name, item := range listing.Items {
			items[name] = item
		}
		return Listing[Resource]{Items: items, Calls: listing.Calls}, err
	}
}
