package volumes

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/diskref"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// lookupGrace is how long a new volume may wait for its disk, or for GCE, before we say so.
const lookupGrace = 30 * time.Second

// lookUpZones asks the cache where the disk is. The cache batches such misses
// and looks again, with backoff, for a disk that is not there yet.
func lookUpZones(view *gcecache.View, disk diskref.Ref) ([]string, error) {
	search := findDisks(view, disk)
	switch {
	case search.Err != nil && (search.Outage != gcecache.ZoneUnusable || len(search.Found) == 0):
		// Affinity can never be corrected, so only a zone that cannot hold a disk is passed over.
		return nil, lookupProblem(reasons.DiskLookupDelayed, fmt.Sprintf("Disk %s cannot be looked up for now: %v", disk.Name, search.Err))
	case search.Pending:
		return nil, runner.ErrWaiting
	case len(search.Found) == 0:
		return nil, lookupProblem(reasons.DiskNotFound, fmt.Sprintf("Disk %s was not found in project %s; still looking", disk.Name, disk.Project))
	case disk.Placement == diskref.InManyZones:
		return multiZoneCopies(disk, search.Found)
	case len(search.Found) > 1:
		return nil, newProblem(reasons.AmbiguousDisk, fmt.Sprintf(
			"There is a disk %s in each of %s; say which is meant with the label topology.kubernetes.io/zone", disk.Name, locations(search.Found)))
	case len(search.Found[0].Zones) == 0:
		return nil, lookupProblem(reasons.DiskLookupDelayed, fmt.Sprintf("GCE names no replica zone for disk %s", disk.Name))
	default:
		return search.Found[0].Zones, nil
	}
}

func findDisks(view *gcecache.View, disk diskref.Ref) gcecache.Search[*gce.Disk] {
	switch disk.Placement {
	case diskref.Anywhere:
		return view.FindDisk(disk.Project, disk.Name)
	case diskref.InRegion:
		answer := view.Disk(disk.Key)
		if answer.State == gcecache.Present {
			return gcecache.Search[*gce.Disk]{Found: []*gce.Disk{answer.Value}}
		}
		return gcecache.Search[*gce.Disk]{Pending: answer.State == gcecache.Unknown, Err: answer.Err}
	default:
		return view.FindZonalDisk(disk.Project, disk.Name)
	}
}

// multiZoneCopies counts only labelled disks, as the CSI driver attaches no other.
func multiZoneCopies(disk diskref.Ref, found []*gce.Disk) ([]string, error) {
	var zones []string
	for _, candidate := range found {
		if candidate.MultiZone {
			zones = append(zones, candidate.Zone)
		}
	}
	if len(zones) == 0 {
		return nil, newProblem(reasons.DiskNotFound, fmt.Sprintf(
			"Disk %s in %s lacks the label goog-gke-multi-zone, which a multi-zone volume needs", disk.Name, locations(found)))
	}
	slices.Sort(zones)
	return zones, nil
}

func locations(disks []*gce.Disk) string {
	names := make([]string, len(disks))
	for i, disk := range disks {
		names[i] = disk.Location()
	}
	return strings.Join(names, ", ")
}

// lookupProblem returns a problem that is routine for a new volume.
func lookupProblem(reason, message string) *problem {
	p := newProblem(reason, message)
	p.grace = lookupGrace
	return p
}
