// Package diskref reads which GCE disk a PersistentVolume names.
package diskref

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/csi-translation-lib/plugins"

	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	multiZone = "multi-zone"
	// placeholderDisk stands in for a disk that is still to be provisioned.
	placeholderDisk = "placeholder-for-provisioning"
)

// Placement is how much a volume's source says about where its disk is.
type Placement int

// The placements.
const (
	Anywhere Placement = iota
	InSomeZone
	InKnownZone
	InRegion
	InManyZones
)

// Ref is a volume's reference to its disk. The key has a zone only if the placement is
// InKnownZone, and a region only if it is InKnownZone or InRegion.
type Ref struct {
	gce.Key
	Placement Placement
}

// OnGCE reports whether the volume is a GCE disk.
func OnGCE(pv *corev1.PersistentVolume) bool {
	if inTree := pv.Spec.GCEPersistentDisk; inTree != nil {
		return inTree.PDName != placeholderDisk
	}
	return pv.Spec.CSI != nil && pv.Spec.CSI.Driver == plugins.GCEPDDriverName
}

// Of returns the disk of a volume that is OnGCE.
func Of(pv *corev1.PersistentVolume, cluster controllers.Cluster) (Ref, error) {
	if inTree := pv.Spec.GCEPersistentDisk; inTree != nil {
		if !gce.ValidName(inTree.PDName) {
			return Ref{}, fmt.Errorf("pdName %q cannot be the name of a disk", inTree.PDName)
		}
		return Ref{gce.Global(cluster.Project).Key(inTree.PDName), Anywhere}, nil
	}
	if disk, ok := parseHandle(pv.Spec.CSI.VolumeHandle, cluster); ok {
		return disk, nil
	}
	return Ref{}, fmt.Errorf(
		"volumeHandle %q is neither projects/PROJECT/zones/ZONE/disks/NAME nor projects/PROJECT/regions/REGION/disks/NAME", pv.Spec.CSI.VolumeHandle)
}

func parseHandle(handle string, cluster controllers.Cluster) (Ref, bool) {
	parts := strings.Split(handle, "/")
	if len(parts) != 6 || parts[0] != "projects" || parts[4] != "disks" {
		return Ref{}, false
	}
	project, level, location, name := specified(parts[1], cluster.Project), parts[2], parts[3], parts[5]
	switch {
	case !gce.ValidProject(project) || !gce.ValidName(name):
		return Ref{}, false
	case level == "regions":
		region := specified(location, cluster.Region)
		return Ref{gce.Regional(project, region).Key(name), InRegion}, gce.ValidName(region) && !gce.ValidZone(region)
	case level != "zones":
		return Ref{}, false
	case location == plugins.UnspecifiedValue:
		return Ref{gce.Global(project).Key(name), InSomeZone}, true
	case location == multiZone:
		return Ref{gce.Global(project).Key(name), InManyZones}, true
	default:
		return Ref{gce.Zonal(project, location).Key(name), InKnownZone}, gce.ValidZone(location)
	}
}

func specified(value, ours string) string {
	if value == plugins.UnspecifiedValue {
		return ours
	}
	return value
}
