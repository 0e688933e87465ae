package nodegroups

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
)

// The reasons of the Ready condition.
const (
	reasonAsDesired       = reasons.AsDesired
	reasonCreating        = reasons.Creating
	reasonWaitingForNodes = reasons.WaitingForNodes
	reasonDraining        = reasons.Draining
	reasonDeleting        = reasons.Deleting
	reasonSizeContested   = reasons.SizeContested

	reasonStockout       = reasons.Stockout
	reasonQuota          = reasons.QuotaExceeded
	reasonCreationFailed = reasons.CreationFailed
	reasonDrainBlocked   = reasons.DrainBlocked
	reasonDeletionFailed = reasons.DeletionFailed
	reasonUnreadable     = reasons.GroupUnreadable
	reasonNotFound       = reasons.GroupNotFound
	reasonAutoscaled     = reasons.Autoscaled
	reasonClaimedTwice   = reasons.ClaimedTwice
)

// verdict is the content of the Ready condition.
type verdict struct{ reason, message string }

// troubled reports whether the verdict calls for a Warning Event.
func (v verdict) troubled() bool {
	// A contested size has had its Warning from the tracker of rivals.
	quiet := []string{reasonAsDesired, reasonCreating, reasonWaitingForNodes, reasonDraining, reasonDeleting, reasonSizeContested}
	return !slices.Contains(quiet, v.reason)
}

// refusal says why the group must be left alone, if so.
func refusal(o observed) verdict {
	switch {
	case len(o.rivals) > 0:
		return verdict{reasonClaimedTwice, "The managed instance group is also claimed by " + strings.Join(o.rivals, ", ") + ". Delete all but one of the NodeGroups."}
	case o.managed == nil:
		return verdict{reasonNotFound, fmt.Sprintf("There is no managed instance group %s in %s.", o.Spec.InstanceGroupManager, o.Spec.Zone+o.Spec.Region)}
	case o.managed.Autoscaled:
		return verdict{reasonAutoscaled, "A GCE autoscaler is attached to the managed instance group. Delete the autoscaler or this NodeGroup."}
	case o.sizeContested:
		return verdict{reasonSizeContested, "Another writer keeps resizing the managed instance group. The next repair is put off."}
	default:
		return verdict{}
	}
}

func (p *plan) progress(o observed) verdict {
	status, desired := p.status, o.Spec.Replicas
	failing := o.where(func(m member) bool { return m.Failure.Code != "" && !m.Exists && !m.stillborn() })
	switch {
	case len(p.delete) > 0 && o.memory.deleteFailure != verdict{}:
		return o.memory.deleteFailure
	case status.Backoff != nil:
		return verdict{status.Backoff.Reason, status.Backoff.Message}
	case len(p.cordon)+len(p.drain) > 0:
		return p.drainProgress(o)
	case len(failing) > 0:
		return failureOf(failing)
	case status.Replicas < desired:
		return verdict{reasonCreating, fmt.Sprintf("%d of %d VMs exist.", status.Replicas, desired)}
	case len(o.members) > int(desired) || o.leaving():
		return verdict{reasonDeleting, "Surplus VMs are being deleted."}
	case status.ReadyReplicas < desired:
		return verdict{reasonWaitingForNodes, fmt.Sprintf("%d of %d VMs have a Ready Node.", status.ReadyReplicas, desired)}
	default:
		return verdict{reasonAsDesired, "Every VM has a Ready Node."}
	}
}

func (p *plan) drainProgress(o observed) verdict {
	for _, m := range p.drain {
		if obstacle := o.memory.drains[m.Name].obstacle; obstacle != "" {
			return verdict{reasonDrainBlocked, fmt.Sprintf("Node %s: %s", m.node.Name, obstacle)}
		}
	}
	return verdict{reasonDraining, fmt.Sprintf("Nodes left to drain: %d.", len(p.cordon)+len(p.drain))}
}
