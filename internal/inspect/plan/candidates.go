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
			if resource := s.found.Items[name]; mayHaveLeaked(resource, opts) {
				all.resources = append(all.resources, resource)
			}
		}
	}
	return all, nil
}

// searchesFor keeps the order of the descriptors, which is one in which resources can be deleted.
func searchesFor(opts Options) (searches []*search) {
	c := opts.Cluster
	region := gce.Regional(c.Project, c.Region)
	for _, d := range gce.Descriptors() {
		// The only zonal resources are instance groups, which belong to no one Service.
		wanted := opts.Leaks.LoadBalancers && d.Level != gce.LevelZonal
		if d.Kind == gce.KindFirewall {
			wanted = opts.Leaks.Firewalls
		}
		if wanted || (d.Kind == gce.KindRoute && opts.Leaks.Route != nil) {
			searches = append(searches, &search{kind: d.Kind, scope: d.Scope(region, c.NetworkProject)})
		}
	}
	return searches
}

// run does not fail on a missing permission. If a controller needs it too, the rehearsal will say so.
func (s *search) run(ctx context.Context, opts Options) error {
	selector := gce.Selector{Prefixes: names.PartPrefixes()}
	if s.kind == gce.KindRoute {
		selector = gce.Everything()
	}
	s.found, s.err = opts.GCE.Client.List(ctx, s.kind, s.scope, selector)
	needed := s.kind == gce.KindRoute && opts.Leaks.RoutesNeeded
	if errors.Is(s.err, gce.ErrForbidden) && !needed {
		return nil
	}
	return s.err
}

func mayHaveLeaked(resource gce.Resource, opts Options) bool {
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
