package gce

import (
	"context"
	"errors"
	"fmt"
	"maps"
)

// Kind is a kind of resource that we write, by its name in the API.
type Kind string

// The kinds.
const (
	KindAddress           Kind = "addresses"
	KindBackendService    Kind = "backendServices"
	KindFirewall          Kind = "firewalls"
	KindForwardingRule    Kind = "forwardingRules"
	KindHealthCheck       Kind = "healthChecks"
	KindInstanceGroup     Kind = "instanceGroups"
	KindLegacyHealthCheck Kind = "httpHealthChecks"
	KindRoute             Kind = "routes"
	KindTargetPool        Kind = "targetPools"
)

// Ref names a resource.
type Ref struct {
	Kind Kind
	Key
}

func (r Ref) String() string { return string(r.Kind) + "/" + r.Name }

func (r Ref) url() string { return r.link(string(r.Kind)) }

func linkedRef(link string) Ref {
	rest, _ := cutLast(link)
	return Ref{Kind(lastSegment(rest)), linkedKey(link)}
}

// Resource is a value of one of the kinds. It holds the fields that we own, in a
// normal form, so two that mean the same are equal.
type Resource interface {
	Ref() Ref
	// Describe returns the resource's description, which says whose it is.
	Describe() string
	// Fields returns the same fields in the same order for every value of a kind. Members are not among them.
	Fields() []Field
	// References returns what must exist before the resource does, and cannot be deleted until it has gone.
	References() []Ref
	keyed
	insert(context.Context, *Client) (Resource, error)
	// update gets an old value of the same kind and name.
	update(ctx context.Context, c *Client, old Resource) error
}

// List returns the selected resources of a kind. It leaves out those that this
// Client is still inserting, which GCE may list before they can be used.
func (c *Client) List(ctx context.Context, kind Kind, scope Scope, selector Selector) (Listing[Resource], error) {
	descriptor, known := kind.Descriptor()
	if !known {
		return Listing[Resource]{}, fmt.Errorf("cannot list %s", kind)
	}
	listing, err := descriptor.list(c, ctx, scope, selector)
	maps.DeleteFunc(listing.Items, func(_ string, resource Resource) bool { return c.inserting.has(resource.Ref()) })
	return listing, err
}

// Insert creates a resource, and returns it with what GCE chose for it.
func (c *Client) Insert(ctx context.Context, resource Resource) (Resource, error) {
	end := c.inserting.begin(resource.Ref())
	defer end()
	return resource.insert(ctx, c)
}

// Update turns old into changed, in place. It keeps the fields that we do not
// own, and ignores those that GCE cannot change.
func (c *Client) Update(ctx context.Context, old, changed Resource) error {
	if old.Ref() != changed.Ref() {
		return fmt.Errorf("cannot turn %s into %s", old.Ref(), changed.Ref())
	}
	return changed.update(ctx, c, old)
}

func errNoUpdate(resource Resource) error { return fmt.Errorf("cannot update %s", resource.Ref()) }

// Delete removes a resource. It is no error if there is none.
func (c *Client) Delete(ctx context.Context, ref Ref) error {
	descriptor, known := ref.Kind.Descriptor()
	if !known {
		return fmt.Errorf("cannot delete %s", ref)
	}
	if err := descriptor.delete(ctx, c, ref.Key); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}
