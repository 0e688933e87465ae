package gce

import (
	"context"
	"slices"

	"google.golang.org/api/compute/v1"
)

// Disk is a zonal or regional persistent disk.
type Disk struct {
	Key
	// Zones are the zones in which a VM can attach the disk, sorted.
	Zones []string
	// MultiZone marks a disk as one zone's copy of a multi-zone volume.
	MultiZone bool
}

// ListDisks returns the selected disks of a zone, or the regional ones of a region.
func (c *Client) ListDisks(ctx context.Context, scope Scope, selector Selector) (Listing[*Disk], error) {
	open := func(l *compute.DiskList) page[compute.Disk] {
		return page[compute.Disk]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
	}
	if scope.Zone != "" {
		newCall := func() *compute.DisksListCall { return c.api.Disks.List(scope.Project, scope.Zone) }
		return list(ctx, c, "disks.list", scope, selector, pages(newCall, "name,labels", open), trimDisk)
	}
	newCall := func() *compute.RegionDisksListCall { return c.api.RegionDisks.List(scope.Project, scope.Region) }
	return list(ctx, c, "regionDisks.list", scope, selector, pages(newCall, "name,replicaZones", open), trimDisk)
}

func trimDisk(scope Scope, disk *compute.Disk) *Disk {
	zones := []string{scope.Zone}
	if scope.Zone == "" {
		zones = mapEach(disk.ReplicaZones, lastSegment)
		slices.Sort(zones)
	}
	_, multiZone := disk.Labels["goog-gke-multi-zone"]
	return &Disk{Key: scope.Key(disk.Name), Zones: zones, MultiZone: multiZone}
}

// AttachedDisks names a VM's persistent disks, its boot disk included. It is apart
// from Instance because few clusters need it, and it would swell every list of VMs.
type AttachedDisks struct {
	Key
	Disks []string
}

// ListAttachedDisks returns the disks of the selected VMs of a zone.
func (c *Client) ListAttachedDisks(ctx context.Context, zone Scope, selector Selector) (Listing[*AttachedDisks], error) {
	fetch := c.instancePages(zone, "name,disks(type,source)")
	return list(ctx, c, "instances.list", zone, selector, fetch, func(zone Scope, vm *compute.Instance) *AttachedDisks {
		persistent := slices.DeleteFunc(vm.Disks, func(disk *compute.AttachedDisk) bool { return disk.Type == "SCRATCH" })
		names := mapEach(persistent, func(disk *compute.AttachedDisk) string { return lastSegment(disk.Source) })
		return &AttachedDisks{zone.Key(vm.Name), names}
	})
}
