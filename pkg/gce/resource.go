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
	keyed
	insert(context.Context, *Client) (Resource, error)
}

// List returns the selected resources of a kind. It leaves out those that this
// Client is still inserting, which GCE may list before they can be used.
func (c *Client) List(ctx context.Context, kind Kind, scope Scope, selector Selector) (Listing[Resource], error) {
	listing, err := c.listKind(ctx, kind, scope, selector)
	maps.DeleteFunc(listing.Items, func(_ string, resource Resource) bool { return c.inserting.has(resource.Ref()) })
	return listing, err
}

func (c *Client) listKind(ctx context.Context, kind Kind, scope Scope, selector Selector) (Listing[Resource], error) {
	switch kind {
	case KindAddress:
		return widen(c.listAddresses(ctx, scope, selector))
	case KindBackendService:
		return widen(c.listBackendServices(ctx, scope, selector))
	case KindFirewall:
		return widen(c.listFirewalls(ctx, scope, selector))
	case KindForwardingRule:
		return widen(c.listForwardingRules(ctx, scope, selector))
	case KindHealthCheck:
		return widen(c.listHealthChecks(ctx, scope, selector))
	case KindInstanceGroup:
		return widen(c.listInstanceGroups(ctx, scope, selector))
	case KindLegacyHealthCheck:
		return widen(c.listLegacyHealthChecks(ctx, scope, selector))
	case KindRoute:
		return widen(c.listRoutes(ctx, scope, selector))
	case KindTargetPool:
		return widen(c.listTargetPools(ctx, scope, selector))
	default:
		return Listing[Resource]{}, fmt.Errorf("cannot list %s", kind)
	}
}

func widen[R Resource](listing Listing[R], err error) (Listing[Resource], error) {
	items := make(map[string]Resource, len(listing.Items))
	for name, item := range listing.Items {
		items[name] = item
	}
	return Listing[Resource]{Items: items, Calls: listing.Calls}, err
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
	switch changed := changed.(type) {
	case *BackendService:
		return c.updateBackendService(ctx, changed)
	case *Firewall:
		return c.updateFirewall(ctx, old.(*Firewall), changed)
	case *ForwardingRule:
		return c.updateForwardingRule(ctx, old.(*ForwardingRule), changed)
	case *HealthCheck:
		return c.updateHealthCheck(ctx, old.(*HealthCheck), changed)
	case *TargetPool:
		return c.updateTargetPool(ctx, old.(*TargetPool), changed)
	default:
		return fmt.Errorf("cannot update %s", changed.Ref())
	}
}

// Delete removes a resource. It is no error if there is none.
func (c *Client) Delete(ctx context.Context, ref Ref) error {
	if err := c.delete(ctx, ref); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

func (c *Client) delete(ctx context.Context, r Ref) error {
	method := string(r.Kind) + ".delete"
	switch r.Kind {
	case KindAddress:
		return write(ctx, c, method, r.Scope, c.api.Addresses.Delete(r.Project, r.Region, r.Name))
	case KindBackendService:
		return write(ctx, c, "regionBackendServices.delete", r.Scope, c.api.RegionBackendServices.Delete(r.Project, r.Region, r.Name))
	case KindFirewall:
		return write(ctx, c, method, r.Scope, c.api.Firewalls.Delete(r.Project, r.Name))
	case KindForwardingRule:
		return write(ctx, c, method, r.Scope, c.api.ForwardingRules.Delete(r.Project, r.Region, r.Name))
	case KindHealthCheck:
		return write(ctx, c, method, r.Scope, c.api.HealthChecks.Delete(r.Project, r.Name))
	case KindInstanceGroup:
		return write(ctx, c, method, r.Scope, c.api.InstanceGroups.Delete(r.Project, r.Zone, r.Name))
	case KindLegacyHealthCheck:
		return write(ctx, c, method, r.Scope, c.api.HttpHealthChecks.Delete(r.Project, r.Name))
	case KindRoute:
		return write(ctx, c, method, r.Scope, c.api.Routes.Delete(r.Project, r.Name))
	case KindTargetPool:
		return write(ctx, c, method, r.Scope, c.api.TargetPools.Delete(r.Project, r.Region, r.Name))
	default:
		return fmt.Errorf("cannot delete %s", r)
	}
}
