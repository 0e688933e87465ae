package volumes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	cloudvolume "k8s.io/cloud-provider/volume"
	"k8s.io/csi-translation-lib/plugins"

	"github.com/gce-reconciler/gce-reconciler/internal/diskref"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// regionalReplicas is the number of zones that hold a regional disk.
const regionalReplicas = 2

// declaredZones returns the disk's zones, sorted, if the volume itself gives
// them: by its handle, else by a label, else by its affinity. Otherwise nil.
func declaredZones(pv *corev1.PersistentVolume, disk diskref.Ref) ([]string, error) {
	if disk.Placement == diskref.InKnownZone {
		return []string{disk.Zone}, nil
	}
	for _, key := range zoneLabels() {
		value, labelled := lenient.Lookup(pv.Labels, key)
		if !labelled {
			continue
		}
		zones := splitZones(value)
		if !fits(disk, zones) {
			return nil, conflict("label "+key, value, "that cannot be where this disk is")
		}
		return zones, nil
	}
	// An affinity may be narrower or wider than the disk, and then it says nothing.
	if zones := affinityZones(pv); fits(disk, zones) {
		return zones, nil
	}
	return nil, nil
}

// fits reports whether the disk could be in exactly these zones.
func fits(d diskref.Ref, zones []string) bool {
	for _, zone := range zones {
		if region := gce.RegionOf(zone); !gce.ValidZone(zone) || region != gce.RegionOf(zones[0]) || (d.Region != "" && region != d.Region) {
			return false
		}
	}
	switch d.Placement {
	case diskref.InRegion:
		return len(zones) == regionalReplicas
	case diskref.InManyZones:
		return len(zones) > 0
	case diskref.Anywhere:
		return len(zones) == 1 || len(zones) == regionalReplicas
	default:
		return len(zones) == 1
	}
}

func zoneLabels() []string {
	return []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone}
}

func splitZones(label string) []string {
	return sets.List(sets.New(strings.Split(label, cloudvolume.LabelMultiZoneDelimiter)...))
}

func joinZones(zones []string) string {
	return strings.Join(zones, cloudvolume.LabelMultiZoneDelimiter)
}

// affinityZones returns the zones to which the affinity confines the volume,
// sorted, or nil if it does not confine it to named zones.
func affinityZones(pv *corev1.PersistentVolume) []string {
	if pv.Spec.NodeAffinity == nil || pv.Spec.NodeAffinity.Required == nil {
		return nil
	}
	zones := sets.New[string]()
	for _, term := range pv.Spec.NodeAffinity.Required.NodeSelectorTerms {
		i := slices.IndexFunc(term.MatchExpressions, namesZones)
		if i < 0 {
			return nil
		}
		for _, value := range term.MatchExpressions[i].Values {
			zones.Insert(splitZones(value)...)
		}
	}
	return sets.List(zones)
}

func namesZones(requirement corev1.NodeSelectorRequirement) bool {
	return requirement.Operator == corev1.NodeSelectorOpIn &&
		(requirement.Key == plugins.GCEPDTopologyKey || slices.Contains(zoneLabels(), requirement.Key))
}
