package lbhosts

import (
	"fmt"
	"slices"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// reportLeftOut warns the Nodes that cannot join their group, and has the excluded ones tried again later.
func (c *Controller) reportLeftOut(group gce.Key, plan hosts.GroupPlan) {
	const reason = reasons.NotInInstanceGroup
	leftOut := map[string]warnings.Warning{}
	for _, host := range plan.OtherSubnet {
		leftOut[host.Node] = warnings.Warning{Reason: reason, Message: fmt.Sprintf(
			"VM %s gets no internal load-balancer traffic: group %s holds VMs of another subnet", host.VM.Name, group.Name)}
	}
	for _, host := range plan.Excluded {
		leftOut[host.Node] = warnings.Warning{Reason: reason, Message: fmt.Sprintf(
			"VM %s gets no internal load-balancer traffic: %s", host.VM.Name, whyExcluded(host))}
		if delay := time.Until(host.Until); delay > 0 {
			c.queue.WakeAfter(item{partGroup, group.Zone}, delay)
		}
	}
	c.nodeWarnings.set(item{partGroup, group.Zone}, leftOut)
}

// whyExcluded gives the same words whichever call met GCE's limit, so that the Node gets only one Event.
func whyExcluded(host hosts.ExcludedHost) string {
	if _, balancedElsewhere := gce.BalancedTwice(host.Reason); balancedElsewhere {
		return "it is behind another backend service, and a VM can be in at most one load-balanced instance group " +
			"(instanceInMultipleLoadBalancedIgs)"
	}
	return host.Reason.Error()
}

// checkExcluded returns the failure, if any, that Services should hear of. It is normal for a few Nodes, such as
// those of the control plane, to be behind somebody else's load balancer, so that counts only if all of them are.
func (c *Controller) checkExcluded(plan hosts.GroupPlan) error {
	someHostFits := slices.ContainsFunc(c.hosts.Current().Hosts, func(host hosts.Host) bool {
		return !c.hosts.Exclusions.Remembers(host.VM.Key)
	})
	for _, host := range plan.Excluded {
		if _, balancedElsewhere := gce.BalancedTwice(host.Reason); !balancedElsewhere || !someHostFits {
			err := fmt.Errorf("cannot add VM %s to its instance group: %s", host.VM.Name, whyExcluded(host))
			return blocked{err, raceGrace}
		}
	}
	return nil
}

// reportFull raises one Event for a zone. It gives no count, or else every Node that joins would raise another.
func (c *Controller) reportFull(group gce.Key, full bool) {
	it := item{partGroup, group.Zone}
	if !full {
		c.warnings.Clear(it)
	} else if service := c.eventTarget(names.Kind.OnInstanceGroups); service != nil {
		c.warnings.Set(it, service, warnings.Warning{Reason: reasons.InstanceGroupFull, Message: fmt.Sprintf(
			"Zone %s has more Nodes than the %d that group %s holds, and the rest get no internal load-balancer traffic. "+
				"Nodes with endpoints of Services with the Local traffic policy are chosen first.",
			group.Zone, hosts.MaxGroupSize, group.Name)})
	}
}
