package volumes

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/gce-reconciler/gce-reconciler/internal/diskref"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// changes is what one volume lacks. The zero value is nothing.
type changes struct {
	labels   map[string]string
	affinity *corev1.VolumeNodeAffinity
}

// planChanges returns what the volume lacks, given its disk's sorted zones. If
// anything on it disagrees with them, it returns a conflict and changes nothing.
func planChanges(pv *corev1.PersistentVolume, disk diskref.Ref, zones []string) (changes, error) {
	region := gce.RegionOf(zones[0])
	if err := checkAgreement(pv, disk, zones, region); err != nil {
		return changes{}, err
	}
	c := changes{labels: map[string]string{}}
	for key, value := range map[string]string{corev1.LabelTopologyZone: joinZones(zones), corev1.LabelTopologyRegion: region} {
		// Four long zone names overflow a label. The affinity still places the volume.
		if _, labelled := pv.Labels[key]; !labelled && len(value) <= content.LabelValueMaxLength {
			c.labels[key] = value
		}
	}
	if pv.Spec.NodeAffinity == nil {
		c.affinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: zones}},
		}}}}
	}
	return c, nil
}

func checkAgreement(pv *corev1.PersistentVolume, disk diskref.Ref, zones []string, region string) error {
	actual := "disk " + disk.Name + " is in " + joinZones(zones)
	for _, key := range zoneLabels() {
		if value, labelled := lenient.Lookup(pv.Labels, key); labelled && !slices.Equal(splitZones(value), zones) {
			return conflict("label "+key, value, actual)
		}
	}
	for _, key := range []string{corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion} {
		if value, labelled := lenient.Lookup(pv.Labels, key); labelled && value != region {
			return conflict("label "+key, value, actual)
		}
	}
	allowed := affinityZones(pv)
	if len(allowed) > 0 && !slices.ContainsFunc(allowed, func(zone string) bool { return slices.Contains(zones, zone) }) {
		return conflict("the node affinity", joinZones(allowed), actual)
	}
	return nil
}

// problem is why a volume is left as it is. It becomes an Event, not a retry.
type problem struct {
	warnings.Warning
	// grace is how old the volume must be before the Event is raised.
	grace time.Duration
}

func (p *problem) Error() string { return p.Message }

func newProblem(reason, message string) *problem {
	return &problem{Warning: warnings.Warning{Reason: reason, Message: message}}
}

func conflict(source, says, other string) *problem {
	return newProblem(reasons.TopologyConflict, fmt.Sprintf("%s says %q, but %s; nothing was changed", source, says, other))
}
