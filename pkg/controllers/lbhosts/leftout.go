package lbhosts

import (
	"fmt"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func (c *Controller) reportLeftOut(group gce.Key, hosts *hosts.Set, plan hosts.GroupPlan) {
	const reason = reasons.NotInInstanceGroup
	leftOut := map[string]warnings.Warning{}
	for _, host := range plan.OtherSubnet {
		leftOut[host.Node] = warnings.Warning{Reason: reason, Message: fmt.Sprintf(
			"VM %s gets no internal load-balancer traffic: group %s holds VMs of another subnet", host.VM.Name, group.Name)}
	}
	for _, host := range hosts.InZone(group.Zone) {
		if exclusion, excluded := c.hosts.Exclusions.Of(host.VM.Key); excluded {
			leftOut[host.Node] = warnings.Warning{Reason: reason, Message: fmt.Sprintf(
				"VM %s gets no internal load-balancer traffic: %v", host.VM.Name, exclusion.Reason)}
			c.queue.WakeAfter(item{partGroup, group.Zone}, time.Until(exclusion.Until))
		}
	}
	c.onNodes.set(item{partGroup, group.Zone}, leftOut)
}

// reportFull raises one Event for a zone. It gives no count, which would make a new one of every join.
func (c *Controller) reportFull(group gce.Key, full bool) {
	it := item{partGroup, group.Zone}
	if !full {
		c.warnings.Clear(it)
	} else if service := c.eventTarget(names.Internal); service != nil {
		c.warnings.Set(it, service, warnings.Warning{Reason: reasons.InstanceGroupFull, Message: fmt.Sprintf(
			"Zone %s has more Nodes than the %d that group %s holds, and the rest get no internal load-balancer traffic. "+
				"Nodes with endpoints of Services with the Local traffic policy are chosen first.", group.Zone, hosts.MaxGroupSize, group.Name)})
	}
}
