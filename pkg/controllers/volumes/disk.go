package volumes

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/csi-translation-lib/plugins"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	multiZone = "multi-zone"
	// placeholderDisk stands in for a disk that is still to be provisioned.
	placeholderDisk = "placeholder-for-provisioning"
)

// placement is how much a volume's source says about where its disk is.
type placement int

const (
	anywhere placement = iota
	inSomeZone
	inKnownZone
	inRegion
	inManyZones
)

// diskRef is a volume's reference to its disk. The key has a zone only if the placement is
// inKnownZone, and a region only if it is inKnownZone or inRegion.
type diskRef struct {
	gce.Key
	placement placement
}

func onGCEDisk(pv *corev1.PersistentVolume) bool {
	if inTree := pv.Spec.GCEPersistentDisk; inTree != nil {
		return inTree.PDName != placeholderDisk
	}
	return pv.Spec.CSI != nil && pv.Spec.CSI.Driver == plugins.GCEPDDriverName
}

func diskOf(pv *corev1.PersistentVolume, cluster controllers.Cluster) (diskRef, error) {
	if inTree := pv.Spec.GCEPersistentDisk; inTree != nil {
		if !gce.ValidName(inTree.PDName) {
			return diskRef{}, newProblem(reasons.InvalidDiskReference, fmt.Sprintf("pdName %q cannot be the name of a disk", inTree.PDName))
		}
		return diskRef{gce.Global(cluster.Project).Key(inTree.PDName), anywhere}, nil
	}
	if disk, ok := parseHandle(pv.Spec.CSI.VolumeHandle, cluster); ok {
		return disk, nil
	}
	return diskRef{}, newProblem(reasons.InvalidDiskReference, fmt.Sprintf(
		"volumeHandle %q is neither projects/PROJECT/zones/ZONE/disks/NAME nor projects/PROJECT/regions/REGION/disks/NAME", pv.Spec.CSI.VolumeHandle))
}

func parseHandle(handle string, cluster controllers.Cluster) (diskRef, bool) {
	parts := strings.Split(handle, "/")
	if len(parts) != 6 || parts[0] != "projects" || parts[4] != "disks" {
		return diskRef{}, false
	}
	project, level, location, name := specified(parts[1], cluster.Project), parts[2], parts[3], parts[5]
	switch {
	case !gce.ValidProject(project) || !gce.ValidName(name):
		return diskRef{}, false
	case level == "regions":
		region := specified(location, cluster.Region)
		return diskRef{gce.Regional(project, region).Key(name), inRegion}, gce.ValidName(region) && !gce.ValidZone(region)
	case level != "zones":
		return diskRef{}, false
	case location == plugins.UnspecifiedValue:
		return diskRef{gce.Global(project).Key(name), inSomeZone}, true
	case location == multiZone:
		return diskRef{gce.Global(project).Key(name), inManyZones}, true
	default:
		return diskRef{gce.Zonal(project, location).Key(name), inKnownZone}, gce.ValidZone(location)
	}
}

func specified(value, ours string) string {
	if value == plugins.UnspecifiedValue {
		return ours
	}
	return value
}
