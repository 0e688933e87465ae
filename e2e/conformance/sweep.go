package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

const (
	// sweepPasses allows for resources that are not ready, or that a managed group makes meanwhile.
	sweepPasses = 6
	// sweepPause lets a write arrive that the reconciler had in flight when it was stopped.
	sweepPause = 5 * time.Second
)

// sweep deletes what is named after the prefix. It goes by lists, not by what it remembers, so
// it also finds what a killed run has left. It succeeds when a whole pass finds nothing.
func (s *scratch) sweep() error {
	var errs []error
	ours := namedAfter(s.prefix)
	for range sweepPasses {
		found := 0
		errs = []error{attempt(func() {
			s.sleep(sweepPause)
			for _, operation := range s.runningOperations() {
				if ours(base(operation.TargetLink)) {
					_ = attempt(func() { s.finish(operation) }) // However it ends, the lists then show what it made.
				}
			}
		})}
		for _, k := range s.kinds() {
			var listed []string
			errs = append(errs, attempt(func() { listed = k.list() }))
			for _, name := range slices.DeleteFunc(listed, func(name string) bool { return !ours(name) }) {
				found++
				if err := attempt(func() { s.try(k.delete(name)).mustBeAccepted() }); err != nil {
					errs = append(errs, fmt.Errorf("deleting %s: %w", name, err))
				}
			}
		}
		if err := errors.Join(errs...); s.ctx.Err() != nil || found == 0 && err == nil {
			return s.ctx.Err()
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return errors.New("resources keep appearing")
}

// namedAfter knows the reconciler's names too. Those have the prefix inside them, or else its hash.
func namedAfter(prefix string) func(name string) bool {
	hashed := names.ClusterUID(prefix).Prefixes()
	if validPrefix.MatchString(prefix) {
		for i := range maxQuestions {
			hashed = append(hashed, names.ClusterUID(questionPrefix(prefix, i)).Prefixes()...)
		}
	}
	return func(name string) bool {
		return strings.Contains(name, prefix) || slices.ContainsFunc(hashed, func(start string) bool { return strings.HasPrefix(name, start) })
	}
}

func (s *scratch) runningOperations() []*compute.Operation {
	const running = "status ne DONE"
	return slices.Concat(
		read(s, s.ZoneOperations.List(s.id, s.zone).Filter(running)).Items,
		read(s, s.RegionOperations.List(s.id, s.region).Filter(running)).Items,
		read(s, s.GlobalOperations.List(s.id).Filter(running)).Items)
}

// A kind is one sort of resource that a run can make.
type kind struct {
	list   func() []string
	delete func(name string) write
}

// kinds puts each kind before those that it refers to.
func (s *scratch) kinds() []kind {
	return []kind{
		{
			lister(s, s.ForwardingRules.List(s.id, s.region)),
			func(name string) write { return s.ForwardingRules.Delete(s.id, s.region, name) },
		},
		{
			lister(s, s.RegionBackendServices.List(s.id, s.region)),
			func(name string) write { return s.RegionBackendServices.Delete(s.id, s.region, name) },
		},
		{lister(s, s.TargetPools.List(s.id, s.region)), func(name string) write { return s.TargetPools.Delete(s.id, s.region, name) }},
		{
			lister(s, s.NetworkEndpointGroups.List(s.id, s.zone)),
			func(name string) write { return s.NetworkEndpointGroups.Delete(s.id, s.zone, name) },
		},
		{lister(s, s.Routes.List(s.id)), func(name string) write { return s.Routes.Delete(s.id, name) }},
		{lister(s, s.Firewalls.List(s.id)), func(name string) write { return s.Firewalls.Delete(s.id, name) }},
		{
			lister(s, s.RegionHealthChecks.List(s.id, s.region)),
			func(name string) write { return s.RegionHealthChecks.Delete(s.id, s.region, name) },
		},
		{lister(s, s.HealthChecks.List(s.id)), func(name string) write { return s.HealthChecks.Delete(s.id, name) }},
		{
			lister(s, s.HttpHealthChecks.List(s.id)),
			func(name string) write { return s.HttpHealthChecks.Delete(s.id, name) },
		},
		{
			lister(s, s.InstanceGroupManagers.List(s.id, s.zone)),
			func(name string) write { return s.InstanceGroupManagers.Delete(s.id, s.zone, name) },
		},
		{
			lister(s, s.RegionInstanceGroupManagers.List(s.id, s.region)),
			func(name string) write { return s.RegionInstanceGroupManagers.Delete(s.id, s.region, name) },
		},
		{
			lister(s, s.InstanceGroups.List(s.id, s.zone)),
			func(name string) write { return s.InstanceGroups.Delete(s.id, s.zone, name) },
		},
		{lister(s, s.Instances.List(s.id, s.zone)), func(name string) write { return s.Instances.Delete(s.id, s.zone, name) }},
		{
			lister(s, s.InstanceTemplates.List(s.id)),
			func(name string) write { return s.InstanceTemplates.Delete(s.id, name) },
		},
		{lister(s, s.Disks.List(s.id, s.zone)), func(name string) write { return s.Disks.Delete(s.id, s.zone, name) }},
		{lister(s, s.Addresses.List(s.id, s.region)), func(name string) write { return s.Addresses.Delete(s.id, s.region, name) }},
		{lister(s, s.Subnetworks.List(s.id, s.region)), func(name string) write { return s.Subnetworks.Delete(s.id, s.region, name) }},
		{lister(s, s.Networks.List(s.id)), func(name string) write { return s.Networks.Delete(s.id, name) }},
	}
}

// lister returns the names on every page of a list. Each kind's page has its own type, but they all have the same JSON.
func lister[Page json.Marshaler](s *scratch, list call[Page]) func() []string {
	return func() (names []string) {
		var options []googleapi.CallOption
		for {
			var page struct {
				Items         []struct{ Name string }
				NextPageToken string
			}
			encoded, err := read(s, list, options...).MarshalJSON()
			must(errors.Join(err, json.Unmarshal(encoded, &page)))
			for _, item := range page.Items {
				names = append(names, item.Name)
			}
			if page.NextPageToken == "" {
				return names
			}
			options = []googleapi.CallOption{googleapi.QueryParameter("pageToken", page.NextPageToken)}
		}
	}
}
