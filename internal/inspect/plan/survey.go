package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// LeakRules say where to look for leaks.
type LeakRules struct {
	LoadBalancers, Firewalls bool
	// Route picks the routes that may be the cluster's.
	Route func(*gce.Route) bool
	// RoutesNeeded means that the routes controller runs, so there is no plan without a list of routes.
	RoutesNeeded bool
}

// suspects are the resources that may have leaked, in an order in which they can be deleted.
type suspects struct {
	resources []gce.Resource
	notes     []string
}

// search is one list, and how it went.
type search struct {
	kind  gce.Kind
	scope gce.Scope
	found gce.Listing[gce.Resource]
	err   error
}

func survey(ctx context.Context, opts Options) (all suspects, err error) {
	searches := searchesFor(opts)
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range searches {
		group.Go(func() error { return s.run(ctx, opts) })
	}
	if err := group.Wait(); err != nil {
		return all, fmt.Errorf("reading GCE: %w", err)
	}
	for _, s := range searches {
		if s.err != nil {
			all.notes = append(all.notes, fmt.Sprintf("Leaked %s were not looked for: %v", s.kind, s.err))
		}
		for _, name := range slices.Sorted(maps.Keys(s.found.Items)) {
			if resource := s.found.Items[name]; suspect(resource, opts) {
				all.resources = append(all.resources, resource)
			}
		}
	}
	return all, nil
}

func searchesFor(opts Options) (searches []*search) {
	c := opts.Cluster
	add := func(scope gce.Scope, kinds ...gce.Kind) {
		for _, kind := range kinds {
			searches = append(searches, &search{kind: kind, scope: scope})
		}
	}
	if opts.Leaks.LoadBalancers {
		add(gce.Regional(c.Project, c.Region), gce.KindForwardingRule, gce.KindTargetPool, gce.KindBackendService, gce.KindAddress)
		add(gce.Global(c.Project), gce.KindHealthCheck, gce.KindLegacyHealthCheck)
	}
	if opts.Leaks.Firewalls {
		add(gce.Global(c.NetworkProject), gce.KindFirewall)
	}
	add(gce.Global(c.NetworkProject), gce.KindRoute)
	return searches
}

// run forgives a missing permission. If a controller needs it too, the rehearsal says so.
func (s *search) run(ctx context.Context, opts Options) error {
	selector := gce.Selector{Prefixes: names.PartPrefixes()}
	if s.kind == gce.KindRoute {
		selector = gce.Everything()
	}
	s.found, s.err = opts.GCE.Client.List(ctx, s.kind, s.scope, selector)
	if needed := s.kind == gce.KindRoute && opts.Leaks.RoutesNeeded; errors.Is(s.err, gce.ErrForbidden) && !needed {
		return nil
	}
	return s.err
}

func suspect(resource gce.Resource, opts Options) bool {
	_, named := names.OfPart(resource.Ref().Name)
	switch r := resource.(type) {
	case *gce.Route:
		return opts.Leaks.Route(r)
	case *gce.Firewall:
		return named && r.Network.Name == r.Scope.Resolve(opts.Cluster.Network).Name
	default:
		return named
	}
}
