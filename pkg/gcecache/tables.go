package gcecache

import (
	"context"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// forever is the maximum age of an answer that does not go out of date.
const forever = 365 * 24 * time.Hour

// tables holds one table for each kind of resource.
type tables struct {
	zones         *table[[]string]
	instances     *table[*gce.Instance]
	hostnames     *table[[]gce.Key]
	disks         *table[*gce.Disk]
	attached      *table[*gce.AttachedDisks]
	machineTypes  *table[*gce.MachineType]
	managedGroups *table[*gce.ManagedGroup]
	// reservations holds a region's addresses by IP, and groupsByPrefix a zone's groups by name prefix.
	reservations   *table[[]*gce.Address]
	groupsByPrefix *table[[]*gce.InstanceGroup]
	operations     *table[operationList]
	resources      map[gce.Kind]*table[gce.Resource]
}

func newTables(c *Cache, instancePrefix string) tables {
	api := c.client
	return tables{
		zones: newTable(c, kind[[]string]{
			name: "zones", list: c.listZones, unfiltered: true, urgent: true, maxAge: time.Hour,
		}),
		instances: newTable(c, kind[*gce.Instance]{
			name: "instances", list: api.ListInstances, get: api.GetInstance, prefix: instancePrefix,
			polled: true, urgent: true, summarize: api.ListInstanceSummaries, matchesSummary: (*gce.Instance).HasSummary,
			source: gce.KindInstance, interrupted: vmInterrupted,
		}),
		hostnames: newTable(c, kind[[]gce.Key]{
			name: "hostnames", list: c.listHostnames, unfiltered: true, maxAge: 10 * c.refresh,
		}),
		disks: newTable(c, kind[*gce.Disk]{name: "disks", list: api.ListDisks, source: gce.KindDisk}),
		attached: newTable(c, kind[*gce.AttachedDisks]{
			name: "attachedDisks", list: api.ListAttachedDisks, prefix: instancePrefix, polled: true, urgent: true,
			source: gce.KindInstance,
		}),
		machineTypes: newTable(c, kind[*gce.MachineType]{
			name: "machineTypes", get: api.GetMachineType, urgent: true, maxAge: forever,
		}),
		reservations: newTable(c, kind[[]*gce.Address]{
			name: "reservations", list: c.listReservations, unfiltered: true, polled: true, source: gce.KindAddress,
		}),
		groupsByPrefix: newTable(c, kind[[]*gce.InstanceGroup]{
			name: "groupFamilies", list: c.listGroupsByPrefix, byPrefix: true, polled: true, source: gce.KindInstanceGroup,
		}),
		managedGroups: newTable(c, kind[*gce.ManagedGroup]{
			name: "instanceGroupManagers", list: api.ListManagedGroups, get: api.GetManagedGroup, polled: true,
			source: gce.KindManagedGroup,
		}),
		operations: newTable(c, kind[operationList]{
			name: "operations", list: c.listOperations, unfiltered: true, succeedsWhenRefused: true, maxAge: forever,
		}),
		resources: resourceTables(c),
	}
}

func vmInterrupted(before, after *gce.Instance) bool {
	return before.ID != after.ID || (after.Stopped() && !before.Stopped())
}

func resourceTables(c *Cache) map[gce.Kind]*table[gce.Resource] {
	tables := map[gce.Kind]*table[gce.Resource]{}
	for _, descriptor := range gce.Descriptors() {
		of := descriptor.Kind
		list := func(ctx context.Context, scope gce.Scope, selector gce.Selector) (gce.Listing[gce.Resource], error) {
			return c.client.List(ctx, of, scope, selector)
		}
		tables[of] = newTable(c, kind[gce.Resource]{name: string(of), list: list, polled: true, source: of, avoidsForeign: true})
	}
	return tables
}
