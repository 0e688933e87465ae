package ipam

import (
	"fmt"
	"net/netip"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
)

const (
	replaceNode = "A Node's ranges cannot be changed: drain and delete the Node, then restart its kubelet to register it again"
	// maxOverlaps bounds the Events of a Node whose range covers thousands of others.
	maxOverlaps = 3
)

// problems says what is wrong with the ranges that a Node has.
func (o RangeOptions) problems(ranges []netip.Prefix, overlaps []claim) (found []warnings.Warning) {
	for _, held := range ranges {
		if !nodenet.Covers(o.ClusterCIDRs, held) {
			found = append(found, warnings.Warning{
				Reason:  reasons.CIDROutsideCluster,
				Message: fmt.Sprintf("The pod range %s is not within --cluster-cidr %v", held, o.ClusterCIDRs),
			})
		}
	}
	for _, other := range overlaps[:min(len(overlaps), maxOverlaps)] {
		found = append(found, warnings.Warning{
			Reason:  reasons.CIDROverlap,
			Message: fmt.Sprintf("The pod ranges %v overlap %s. Check that only one process runs with --allocate-node-cidrs. %s", ranges, other.describe(), replaceNode),
		})
	}
	return found
}

func (c claim) describe() string {
	if c.holder == (nodeRef{}) {
		return "--service-cluster-ip-range " + c.String()
	}
	return c.String() + " of Node " + c.holder.name
}
