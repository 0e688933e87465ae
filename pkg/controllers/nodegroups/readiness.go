package nodegroups

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/health"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
)

// readiness is the content of the Ready condition.
type readiness struct{ reason, message string }

// isWarning reports whether the readiness calls for a Warning Event.
func (r readiness) isWarning() bool {
	quiet := []string{
		reasons.AsDesired, reasons.Creating, reasons.WaitingForNodes, reasons.Draining, reasons.Deleting,
		reasons.SizeContested, // The rivals package sends its Warning.
	}
	return !slices.Contains(quiet, r.reason)
}

// whyLeftAlone says why the group must not be resized, or returns the zero value.
func whyLeftAlone(o observed) readiness {
	switch {
	case len(o.otherClaims) > 0:
		return readiness{reasons.ClaimedTwice, "The managed instance group is also claimed by " +
			strings.Join(o.otherClaims, ", ") + ". Delete all but one of the NodeGroups."}
	case o.managed == nil:
		return readiness{reasons.GroupNotFound, fmt.Sprintf("There is no managed instance group %s in %s.",
			o.Spec.InstanceGroupManager, o.Spec.Zone+o.Spec.Region)}
	case o.managed.Autoscaled:
		return readiness{reasons.Autoscaled,
			"A GCE autoscaler is attached to the managed instance group. Delete the autoscaler or this NodeGroup."}
	case o.sizeContested:
		return readiness{reasons.SizeContested,
			"Another writer keeps resizing the managed instance group. The next repair is put off."}
	default:
		return readiness{}
	}
}

// progress says how far the resize has come, or what holds it up.
func (p *plan) progress(o observed) readiness {
	status, desired := p.status, o.Spec.Replicas
	failing := o.where(func(m member) bool { return m.Failure.Code != "" && !m.Exists && !m.failedPlaceholder() })
	switch {
	case len(p.delete) > 0 && o.memory.deleteFailure != readiness{}:
		return o.memory.deleteFailure
	case status.Backoff != nil:
		return readiness{status.Backoff.Reason, status.Backoff.Message}
	case len(p.cordon)+len(p.drain) > 0:
		return p.drainProgress(o)
	case p.unremovable > 0:
		return p.blockedShrink(o)
	case len(failing) > 0:
		return failureOf(failing)
	case p.awaitingOperation:
		return readiness{reasons.Creating, fmt.Sprintf(
			"%d of %d VMs exist. Waiting for an earlier operation, which may still add VMs.", status.Replicas, desired)}
	case status.Replicas < desired:
		return readiness{reasons.Creating, fmt.Sprintf("%d of %d VMs exist.", status.Replicas, desired)}
	case len(o.members) > int(desired) || o.leaving():
		return readiness{reasons.Deleting, "Surplus VMs are being deleted."}
	case status.ReadyReplicas < desired:
		return readiness{reasons.WaitingForNodes,
			fmt.Sprintf("%d of %d VMs have a Ready Node.", status.ReadyReplicas, desired)}
	default:
		return readiness{reasons.AsDesired, "Every VM has a Ready Node."}
	}
}

func (p *plan) blockedShrink(o observed) readiness {
	kept := o.where(func(m member) bool { return o.whyKept(m) != "" })
	return readiness{reasons.ScaleDownBlocked, fmt.Sprintf("%s too many, and none may be removed. Node %s stays because %s.",
		prose.Count(p.unremovable, "VM"), kept[0].node.Name, o.whyKept(kept[0]))}
}

// health leaves a group that is as desired without a series of its own.
func (r readiness) health(name string) health.Status {
	switch {
	case r.reason == reasons.AsDesired:
		return health.Status{State: health.Ready}
	case r.isWarning() || r.reason == reasons.SizeContested:
		return health.Status{Name: name, State: health.Failing, Reason: r.reason}
	default:
		return health.Status{Name: name, State: health.Pending, Reason: r.reason}
	}
}

func (p *plan) drainProgress(o observed) readiness {
	for _, m := range p.drain {
		if obstacle := o.memory.drains[m.Name].obstacle; obstacle != "" {
			return readiness{reasons.DrainBlocked, fmt.Sprintf("Node %s: %s", m.node.Name, obstacle)}
		}
	}
	return readiness{reasons.Draining, fmt.Sprintf("Nodes left to drain: %d.", len(p.cordon)+len(p.drain))}
}
