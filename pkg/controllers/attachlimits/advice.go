package attachlimits

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
)

const (
	reasonRestart = reasons.CSIDriverRestartNeeded
	// labelNeeds says when a restart of the driver helps.
	labelNeeds = "The driver reads the label only from v1.17.14, v1.18.1 or v1.19.0 on, " +
		"and only if its node plugin's service account has the RBAC right get on nodes, which kOps does not grant."
)

// unknownLimit is the warning for an automatic limit whose inputs cannot be read from GCE.
func unknownLimit(node *corev1.Node, f observedLimit) warnings.Warning {
	outcome := "The Node has no limit of ours until then."
	if f.known {
		outcome = fmt.Sprintf("The limit is %d until then.", f.limit)
	} else if published := attachlimit.Published(node); published != attachlimit.None {
		outcome = fmt.Sprintf("The limit is %d until then.", published)
	}
	return warnings.Warning{Reason: reasons.AttachLimitUnknown, Message: fmt.Sprintf(
		"The attach limit of this %s VM cannot be worked out until GCE answers: %v. %s", f.machineType, f.readErr, outcome)}
}

// staleCount says what to do about a CSINode whose count we may not change.
func staleCount(count int, f observedLimit) []warnings.Warning {
	switch {
	case sharedCore(f.machineType):
		return []warnings.Warning{{Reason: reasons.AttachLimitIgnored, Message: fmt.Sprintf(
			"The scheduler allows %d volumes here, not %d: the PD CSI driver takes no override on %s, and the API server does not let us "+
				"change the CSINode. Only --attach-guard can hold a lower limit.", count, f.limit, f.machineType)}}
	case count == min(f.limit, maxOverride):
		return nil
	default:
		return []warnings.Warning{{Reason: reasonRestart, Message: fmt.Sprintf(
			"The scheduler allows %d volumes here, not %d. Restart the PD CSI driver's Pod on this Node: it reads the limit only as it starts, "+
				"and the API server does not let us change the CSINode. %s", count, f.limit, labelNeeds)}}
	}
}

// warnOfExcess warns of a limit that is higher than GCE or the driver allows. It raises one Event
// for each machine type and limit, not for each Node.
func (c *Controller) warnOfExcess(node *corev1.Node, f observedLimit) {
	if f.machineType == "" || f.limit <= min(f.maxVolumes, maxOverride) || (f.maxVolumes == 0 && f.limit <= maxOverride) {
		return
	}
	message := fmt.Sprintf("The limit of %d volumes is above the maximum.", f.limit)
	if f.maxVolumes > 0 {
		message += fmt.Sprintf(" GCE will refuse to attach more than %d disks besides the boot disk to a VM of type %s.", f.maxVolumes, f.machineType)
	}
	if f.limit > maxOverride {
		message += fmt.Sprintf(" The PD CSI driver tells the scheduler %d at most.", maxOverride)
	}
	own, _ := lenient.Lookup(node.Annotations, attachlimit.Annotation)
	c.warnings.Set(fmt.Sprintf("%s/%d/%t", f.machineType, f.limit, own != ""), node,
		warnings.Warning{Reason: reasons.AttachLimitTooHigh, Message: message})
}
