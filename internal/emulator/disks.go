package emulator

import (
	"cmp"

	compute "google.golang.org/api/compute/v1"
)

func (e *Emulator) serveDisks() {
	e.Disks = newCollection(e, kind[compute.Disk]{
		api: "disks", name: "compute#disk", scope: zonal, complete: completeDisk,
		insertTakes: []string{"sourceImage"},
		inUse: func(k key) error {
			disk, _ := e.Disks.store.get(k)
			return inUseByAny(k, disk.Users)
		},
	})
	e.RegionDisks = newCollection(e, kind[compute.Disk]{
		api: "regionDisks", collection: "disks", name: "compute#disk", scope: regional, complete: completeDisk,
	})
	e.Disks.store.serveLifecycle()
	e.RegionDisks.store.serveGet()
	e.RegionDisks.store.serveList()
}

func completeDisk(k key, disk, _ *compute.Disk) {
	disk.Status = cmp.Or(disk.Status, "READY")
	disk.SizeGb = cmp.Or(disk.SizeGb, 10)
	disk.Type = expandReference(cmp.Or(disk.Type, "pd-balanced"), k.place, "diskTypes")
	for i, zone := range disk.ReplicaZones {
		disk.ReplicaZones[i] = place{k.project, zonal, lastSegment(zone)}.link()
	}
}
