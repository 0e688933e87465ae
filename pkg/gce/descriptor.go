package gce

import "context"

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

// Descriptor is all that is particular to one kind of resource and is not a method of its values.
// The cache's tables, the IAM roles, doctor and plan are all built from the Descriptors.
type Descriptor struct {
	Kind  Kind
	Level Level
	// Noun is the kind's name after "gcloud compute".
	Noun string
	// ReadPermissions are those that a list needs, its own first. WritePermissions are those that
	// every other call needs, on the resource and on what it refers to.
	ReadPermissions, WritePermissions []string

	list   func(*Client, context.Context, Scope, Selector) (Listing[Resource], error)
	delete func(context.Context, *Client, Key) error
}

// Descriptors returns every kind that we write, each before the kinds that it can refer to.
// That is an order in which resources can be deleted.
func Descriptors() []Descriptor {
	return []Descriptor{
		forwardingRules, targetPools, backendServices, addresses, healthChecks, legacyHealthChecks,
		instanceGroups, firewalls, routes,
	}
}

// Descriptor returns the kind's Descriptor, if it is a kind that we write.
func (k Kind) Descriptor() (Descriptor, bool) {
	for _, d := range Descriptors() {
		if d.Kind == k {
			return d, true
		}
	}
	return Descriptor{}, false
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
