package gce

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
)

// Kind is a kind of resource, by its name in the API. Each kind that we create has a [Descriptor].
type Kind string

// The kinds that have no Descriptor.
const (
	KindInstance     Kind = "instances"
	KindDisk         Kind = "disks"
	KindManagedGroup Kind = "instanceGroupManagers"
)

// Ref names a resource.
type Ref struct {
	Kind Kind
	Key
}

func (r Ref) String() string { return string(r.Kind) + "/" + r.Name }

// Global and regional health checks are two kinds, but have one name in URLs.

func (r Ref) url() string {
	if r.Kind == KindRegionalHealthCheck {
		return r.link(string(KindHealthCheck))
	}
	return r.link(string(r.Kind))
}

func linkedRef(link string) Ref {
	rest, _ := cutLast(link)
	ref := Ref{Kind(lastSegment(rest)), linkedKey(link)}
	if ref.Kind == KindHealthCheck && ref.Region != "" {
		ref.Kind = KindRegionalHealthCheck
	}
	return ref
}

// Resource is a value of one of the kinds. It holds the fields that we own, in a
// normal form, so two that mean the same are equal.
type Resource interface {
	Ref() Ref
	// Describe returns the resource's description, which says whose it is.
	Describe() string
	keyed
	fields() []Field
	references() []Ref
	insert(context.Context, *Client) (Resource, error)
	// update gets an old value of the same kind and name.
	update(ctx context.Context, c *Client, old Resource) error
}

// Fields returns the same fields in the same order for every value of a kind. Members are not among them.
func Fields(resource Resource) []Field { return resource.fields() }

// References returns what must exist before the resource does, and cannot be deleted until it has gone.
func References(resource Resource) []Ref { return resource.references() }

// AfterUpdate returns the resource as a successful Update to changed leaves it. current is the
// latest known value, or nil. The result is nil if it depends on current and that is nil.
func AfterUpdate(current, changed Resource) Resource {
	if descriptor, _ := changed.Ref().Kind.Descriptor(); descriptor.afterUpdate != nil {
		return descriptor.afterUpdate(current, changed)
	}
	return changed
}

// validate refuses a resource that GCE would accept, but that must never be written.
func validate(resource Resource) error {
	if descriptor, _ := resource.Ref().Kind.Descriptor(); descriptor.validate != nil {
		return descriptor.validate(resource)
	}
	return nil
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
	if err := validate(resource); err != nil {
		return nil, err
	}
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
	if err := validate(changed); err != nil {
		return err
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

// inserting counts the inserts that this Client is running, so that List can leave their resources out.
type inserting struct {
	mu    sync.Mutex
	byRef map[Ref]int
}

func (i *inserting) begin(ref Ref) (end func()) {
	i.add(ref, 1)
	return func() { i.add(ref, -1) }
}

func (i *inserting) add(ref Ref, n int) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.byRef[ref] += n
	if i.byRef[ref] == 0 {
		delete(i.byRef, ref)
	}
}

func (i *inserting) has(ref Ref) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.byRef[ref] > 0
}
