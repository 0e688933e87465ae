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
	// ClusterUID, if set, has the parts of ingress-gce's kinds looked for too.
	ClusterUID names.ClusterUID
	// Route picks the routes that may be the cluster's. If it is nil, none is looked for.
	Route func(*gce.Route) bool
	// RoutesNeeded means that the routes controller runs, so there is no plan without a list of routes.
	RoutesNeeded bool
}

// candidates are the resources that may have leaked, in an order in which they can be deleted.
type candidates struct {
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

func listCandidates(ctx context.Context, opts Options) (all candidates, err error) {
	searches, err := searchesFor(ctx, opts)
	if err != nil {
		return all, fmt.Errorf("reading GCE: %w", err)
	}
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
			if resource := s.found.Items[name]; mayHaveLeaked(resource, opts) {
				all.resources = append(all.resources, resource)
			}
		}
	}
	return all, nil
}

// searchesFor keeps the order of the descriptors, which is one in which resources can be deleted.
func searchesFor(ctx context.Context, opts Options) (searches []*search, err error) {
	c := opts.Cluster
	region := gce.Regional(c.Project, c.Region)
	for _, d := range gce.Descriptors() {
		// Instance groups belong to no one Service.
		wanted := opts.Leaks.LoadBalancers && d.Kind != gce.KindInstanceGroup && (!d.Optional || opts.Leaks.ClusterUID != "")
		if d.Kind == gce.KindFirewall {
			wanted = opts.Leaks.Firewalls
		}
		switch {
		case !wanted && (d.Kind != gce.KindRoute || opts.Leaks.Route == nil):
		case d.Level != gce.LevelZonal:
			searches = append(searches, &search{kind: d.Kind, scope: d.Scope(region, c.NetworkProject)})
		default:
			zones, err := opts.GCE.ListZones(ctx, region)
			if err != nil {
				return nil, err
			}
			for _, zone := range zones {
				searches = append(searches, &search{kind: d.Kind, scope: gce.Zonal(c.Project, zone)})
			}
		}
	}
	return searches, nil
}

// run does not fail on a missing permission. If a controller needs it too, the rehearsal will say so.
func (s *search) run(ctx context.Context, opts Options) error {
	selector := gce.Selector{Prefixes: names.PartPrefixes()}
	if opts.Leaks.ClusterUID != "" {
		selector.Prefixes = append(selector.Prefixes, opts.Leaks.ClusterUID.Prefixes()...)
	}
	if s.kind == gce.KindRoute {
		selector = gce.Everything()
	}
	s.found, s.err = opts.GCE.Client.List(ctx, s.kind, s.scope, selector)
	needed := s.kind == gce.KindRoute && opts.Leaks.RoutesNeeded
	// A zone that the project cannot use refuses every call.
	if (errors.Is(s.err, gce.ErrForbidden) && !needed) || (s.err != nil && s.scope.Zone != "" && ctx.Err() == nil) {
		return nil
	}
	return s.err
}

func mayHaveLeaked(resource gce.Resource, opts Options) bool {
	_, named := names.OfPart(resource.Ref().Name)
	named = named || opts.Leaks.ClusterUID.Names(resource.Ref().Name)
	switch r := resource.(type) {
	case *gce.Route:
		return opts.Leaks.Route(r)
	case *gce.Firewall:
		return named && r.Network.Name == r.Scope.Resolve(opts.Cluster.Network).Name
	default:
		return named
	}
}
