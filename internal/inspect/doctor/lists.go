package doctor

import (
	"context"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const firewallsList = "compute.firewalls.list"

func (e *exam) balancerReads() []*read {
	if !e.LoadBalancers {
		return nil
	}
	external, internal := e.serves(names.External), e.serves(names.Internal)
	parts := func(permission string, kind gce.Kind, scope gce.Scope) *read {
		return e.resourceRead(permission, kind, scope, external || internal, names.PartPrefixes()...)
	}
	reads := []*read{
		parts("compute.forwardingRules.list", gce.KindForwardingRule, e.region()),
		parts("compute.addresses.list", gce.KindAddress, e.region()),
		parts("compute.targetPools.list", gce.KindTargetPool, e.region()),
		parts("compute.regionBackendServices.list", gce.KindBackendService, e.region()),
		parts("compute.healthChecks.list", gce.KindHealthCheck, gce.Global(e.project)),
		parts("compute.httpHealthChecks.list", gce.KindLegacyHealthCheck, gce.Global(e.project)),
	}
	if !e.conf.SkipFirewalls {
		reads = append(reads, parts(firewallsList, gce.KindFirewall, gce.Global(e.networkProject)))
	}
	for _, zone := range e.zones {
		reads = append(reads, e.resourceRead("compute.instanceGroups.list and compute.instanceGroups.get",
			gce.KindInstanceGroup, gce.Zonal(e.project, zone), internal, names.ClusterID("").InstanceGroup()))
	}
	return reads
}

func (e *exam) otherReads() (reads []*read) {
	if e.Routes {
		reads = append(reads, e.resourceRead("compute.routes.list", gce.KindRoute, gce.Global(e.networkProject), true, ""))
	}
	if zone := gce.Zonal(e.project, e.zones[0]); e.Volumes {
		reads = append(reads, &read{permissions: "compute.disks.list", scope: zone, list: func(ctx context.Context) (int, error) {
			return callsOf(e.client.ListDisks(ctx, zone, gce.Selector{Names: []string{"reconciler-doctor"}}))
		}})
	}
	return reads
}

func (e *exam) groupReads() (reads []*read) {
	for scope, names := range e.managedGroups() {
		reads = append(reads, &read{
			permissions: "compute.instanceGroupManagers.list and compute.instanceGroupManagers.get", scope: scope, polled: true,
			list: func(ctx context.Context) (int, error) {
				return callsOf(e.client.ListManagedGroups(ctx, scope, gce.Selector{Names: names}))
			},
		})
	}
	return reads
}

func (e *exam) resourceRead(permissions string, kind gce.Kind, scope gce.Scope, polled bool, prefixes ...string) *read {
	return &read{permissions: permissions, scope: scope, polled: polled, list: func(ctx context.Context) (int, error) {
		return callsOf(e.client.List(ctx, kind, scope, gce.Selector{Prefixes: prefixes}))
	}}
}

func callsOf[V any](listing gce.Listing[V], err error) (int, error) { return listing.Calls, err }
