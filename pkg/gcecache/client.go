package gcecache

import (
	"context"
	"errors"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// client is gce.API and the further calls that the cache uses. They are declared
// here because gce.API is released, and so cannot gain methods.
type client interface {
	gce.API
	DescribeZones(context.Context, gce.Scope) ([]gce.Zone, error)
	ListInstanceSummaries(context.Context, gce.Scope, gce.Selector) (gce.Listing[*gce.Instance], error)
	ListNewestInstances(context.Context, gce.Scope, time.Time) (map[string]*gce.Instance, bool, error)
	PullChanges(context.Context, string, func(gce.Change)) (int, error)
	ListRecentOperations(context.Context, gce.Scope) ([]gce.Operation, error)
	AwaitOperation(context.Context, gce.Key) (gce.Operation, error)
	AttachEndpoints(context.Context, gce.Key, []gce.Endpoint) error
	DetachEndpoints(context.Context, gce.Key, []gce.Endpoint) error
}

var _, _ client = (*gce.Client)(nil), (*gce.Rehearsal)(nil)

func clientFor(api gce.API) client {
	if full, ok := api.(client); ok {
		return full
	}
	return basicClient{api}
}

// basicClient adapts a caller's own type that has only the methods of gce.API.
// The cache then works as it does without the permissions for operations, and cannot fill endpoint groups
// or take audit entries.
type basicClient struct{ gce.API }

func (c basicClient) DescribeZones(ctx context.Context, region gce.Scope) (zones []gce.Zone, err error) {
	names, err := c.ListZones(ctx, region)
	for _, name := range names {
		zones = append(zones, gce.Zone{Name: name})
	}
	return zones, err
}

func (c basicClient) ListInstanceSummaries(
	ctx context.Context, zone gce.Scope, selector gce.Selector,
) (gce.Listing[*gce.Instance], error) {
	return c.ListInstances(ctx, zone, selector)
}

func (basicClient) ListNewestInstances(context.Context, gce.Scope, time.Time) (map[string]*gce.Instance, bool, error) {
	return nil, false, nil
}

func (basicClient) PullChanges(context.Context, string, func(gce.Change)) (int, error) {
	return 0, errors.ErrUnsupported
}

func (basicClient) ListRecentOperations(context.Context, gce.Scope) ([]gce.Operation, error) {
	return nil, gce.ErrForbidden
}

func (basicClient) AwaitOperation(context.Context, gce.Key) (gce.Operation, error) {
	return gce.Operation{}, gce.ErrForbidden
}

func (basicClient) AttachEndpoints(context.Context, gce.Key, []gce.Endpoint) error {
	return errors.ErrUnsupported
}

func (basicClient) DetachEndpoints(context.Context, gce.Key, []gce.Endpoint) error {
	return errors.ErrUnsupported
}
