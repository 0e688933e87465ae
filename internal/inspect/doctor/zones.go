package doctor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// checkZones lists each zone whole, so as to see the VMs that the prefix misses.
func (e *checker) checkZones(ctx context.Context) (inv inventory, complete bool) {
	zones := e.zonesToList()
	listings, errs := make([]gce.Listing[*gce.Instance], len(zones)), make([]error, len(zones))
	var running sync.WaitGroup
	for i, zone := range zones {
		running.Go(func() { listings[i], errs[i] = e.listZone(ctx, zone) })
	}
	running.Wait()
	e.skipUnusableZones(zones, errs)
	if cmp.Or(errs...) != nil {
		e.reportFailedZones(zones, errs)
		return inv, false
	}
	vms := map[gce.Key]*gce.Instance{}
	for _, listing := range listings {
		for _, vm := range listing.Items {
			vms[vm.Key] = vm
		}
	}
	e.check("zones").ok("%s listed, with %s in all.", prose.Count(len(zones), "zone"), prose.Count(len(vms), "VM"))
	return e.matchNodes(vms), true
}

// skipUnusableZones clears the error of each zone that GCE lists but refuses to read, as
// long as another zone answers and no Node is in it. The controllers skip it too.
func (e *checker) skipUnusableZones(zones []gce.Scope, errs []error) {
	if !slices.Contains(errs[:len(e.zones)], nil) {
		return
	}
	inUse := e.zonesOfNodes()
	for i, zone := range zones {
		refused := errors.Is(errs[i], gce.ErrInvalid) || errors.Is(errs[i], gce.ErrForbidden) || errors.Is(errs[i], gce.ErrNotFound)
		if refused && !slices.Contains(inUse, zone) {
			e.check("zones").add(Warning, "Zone "+zone.Zone+" is listed, but cannot be used: "+explain(errs[i]),
				"Nothing, unless you mean to run Nodes there.")
			e.down, errs[i] = append(e.down, zone), nil
		}
	}
}

// reportFailedZones reports a refusal once for each project, since IAM is the same in every zone.
func (e *checker) reportFailedZones(zones []gce.Scope, errs []error) {
	refused := map[string]bool{}
	for i, zone := range zones {
		forbidden := errors.Is(errs[i], gce.ErrForbidden)
		if errs[i] == nil || (forbidden && refused[zone.Project]) {
			continue
		}
		e.check("zones").passed(errs[i], readFix(errs[i], "compute.instances.get and compute.instances.list", zone))
		if forbidden {
			refused[zone.Project] = true
		} else {
			e.down = append(e.down, zone)
		}
	}
}

// listZone first asks for one VM, so that a zone which does not answer fails sooner than a long list would.
func (e *checker) listZone(ctx context.Context, zone gce.Scope) (gce.Listing[*gce.Instance], error) {
	probe, cancel := context.WithTimeout(ctx, ReachTimeout)
	defer cancel()
	if _, err := e.client.GetInstance(probe, zone.Key(probeName)); err != nil && !errors.Is(err, gce.ErrNotFound) {
		return gce.Listing[*gce.Instance]{}, err
	}
	return e.client.ListInstances(ctx, zone, gce.Everything())
}

// zonesToList are the region's, and any other that a providerID names.
func (e *checker) zonesToList() []gce.Scope {
	zones := e.zonesOfRegion()
	for _, zone := range e.zonesOfNodes() {
		if !slices.Contains(zones, zone) {
			zones = append(zones, zone)
		}
	}
	return zones
}

func (e *checker) zonesOfRegion() (zones []gce.Scope) {
	for _, zone := range e.zones {
		zones = append(zones, gce.Zonal(e.project, zone))
	}
	return zones
}

func (e *checker) zonesOfNodes() (zones []gce.Scope) {
	for _, node := range cmp.Or(e.cluster, &cluster{}).nodes {
		if key, _ := nodevm.Declared(e.project, node); key.Name != "" && !slices.Contains(zones, key.Scope) {
			zones = append(zones, key.Scope)
		}
	}
	return zones
}
