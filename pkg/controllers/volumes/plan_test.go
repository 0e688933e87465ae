package volumes

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/diskref"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

// outcome is a plan in words. The zero value is no change.
type outcome struct{ Zone, Region, Affinity, Problem string }

func planWithoutGCE(pv *corev1.PersistentVolume) (changes, error) {
	disk, err := diskref.Of(pv, controllers.Cluster{Project: "proj", Region: region})
	if err != nil {
		return changes{}, newProblem("InvalidDiskReference", err.Error())
	}
	zones, err := declaredZones(pv, disk)
	if err != nil {
		return changes{}, err
	}
	if zones == nil {
		return changes{}, newProblem("needs GCE", "")
	}
	return planChanges(pv, disk, zones)
}

func TestPlan(t *testing.T) {
	const zoneKey, both = corev1.LabelTopologyZone, zoneA + "__" + zoneB
	zonal, regional := "projects/proj/zones/"+zoneA+"/disks/d", "projects/proj/regions/"+region+"/disks/d"
	conflict, invalid, lookUp := outcome{Problem: "TopologyConflict"}, outcome{Problem: "InvalidDiskReference"}, outcome{Problem: "needs GCE"}
	far := "northamerica-northeast1"
	for name, test := range map[string]struct {
		pv   *corev1.PersistentVolume
		want outcome
	}{
		"zone in the handle":   {csi(zonal), outcome{Zone: zoneA, Region: region, Affinity: zoneA}},
		"another region":       {csi("projects/UNSPECIFIED/zones/europe-west1-b/disks/d"), outcome{Zone: "europe-west1-b", Region: "europe-west1", Affinity: "europe-west1-b"}},
		"unsorted label stays": {labelled(inTree("d"), zoneKey, zoneB+"__"+zoneA), outcome{Region: region, Affinity: zoneA + "," + zoneB}},
		"beta label":           {labelled(inTree("d"), corev1.LabelFailureDomainBetaZone, zoneA), outcome{Zone: zoneA, Region: region, Affinity: zoneA}},
		"regional affinity":    {confined(csi(regional), zoneB, zoneA), outcome{Zone: both, Region: region}},
		"wider affinity stays": {confined(csi(zonal), zoneA, zoneB), outcome{Zone: zoneA, Region: region}},
		"complete":             {confined(labelled(labelled(csi(zonal), zoneKey, zoneA), corev1.LabelTopologyRegion, region), zoneA), outcome{}},
		"zones overflow label": {confined(csi("projects/proj/zones/multi-zone/disks/d"), far+"-a", far+"-b", far+"-c"), outcome{Region: far}},

		"bare in-tree":             {inTree("d"), lookUp},
		"bare regional":            {csi(regional), lookUp},
		"half a regional affinity": {confined(csi(regional), zoneA), lookUp},

		"other zone label":      {labelled(csi(zonal), zoneKey, zoneB), conflict},
		"other region label":    {labelled(csi(zonal), corev1.LabelTopologyRegion, "us-east1"), conflict},
		"other affinity":        {confined(csi(zonal), zoneB), conflict},
		"labels disagree":       {labelled(labelled(inTree("d"), zoneKey, zoneA), corev1.LabelFailureDomainBetaZone, zoneB), conflict},
		"empty segment":         {labelled(inTree("d"), zoneKey, zoneA+"__"), conflict},
		"regional in one zone":  {labelled(csi(regional), zoneKey, zoneA), conflict},
		"zones of two regions":  {labelled(inTree("d"), zoneKey, zoneA+"__us-east1-b"), conflict},
		"handle is only a name": {csi("d"), invalid},
		"handle of no level":    {csi("projects/proj/global/x/disks/d"), invalid},
		"zone for a region":     {csi("projects/proj/regions/" + zoneA + "/disks/d"), invalid},
		"name is a pattern":     {inTree("d.*"), invalid},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := planWithoutGCE(test.pv)
			got := outcome{Zone: c.labels[zoneKey], Region: c.labels[corev1.LabelTopologyRegion]}
			if c.affinity != nil {
				got.Affinity = strings.Join(c.affinity.Required.NodeSelectorTerms[0].MatchExpressions[0].Values, ",")
			}
			if p, ok := errors.AsType[*problem](err); ok {
				got.Problem = p.Reason
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("plan (-want +got):\n%s", diff)
			}
		})
	}
}
