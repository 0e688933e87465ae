package routes

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

const byRange = "routes/range"

// holder is a Node that has a range, with what is known of its VM.
type holder struct {
	node *corev1.Node
	vm   nodevm.Match
}

// podRanges returns the ranges of a Node that may be a VM. Another cloud's Node has none.
func podRanges(node *corev1.Node) []netip.Prefix {
	if node == nil || (node.Spec.ProviderID != "" && !strings.HasPrefix(node.Spec.ProviderID, "gce://")) {
		return nil
	}
	return nodenet.Ranges(node)
}

func rangeKeys(node *corev1.Node) (keys []string) {
	for _, prefix := range podRanges(node) {
		keys = append(keys, prefix.String())
	}
	return keys
}

// nodesWith returns the Nodes that have a range, oldest first.
func (c *Controller) nodesWith(destination netip.Prefix) []*corev1.Node {
	nodes := runner.Indexed[corev1.Node](c.nodes.GetIndexer(), byRange, destination.String())
	slices.SortFunc(nodes, func(a, b *corev1.Node) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return nodes
}

// holders returns the Nodes that have a range, with their VMs. The VM of a Node that has opted out is
// left Unknown, so its routes are neither made nor removed.
func (c *Controller) holders(view *gcecache.View, destination netip.Prefix) (holders []holder) {
	for _, node := range c.nodesWith(destination) {
		h := holder{node: node}
		if nodevm.Managed(node) {
			h.vm = nodevm.Find(view, c.env.Cluster.Project, node, time.Time{})
		}
		holders = append(holders, h)
	}
	return holders
}

func (c *Controller) nodeChanged(before, after *corev1.Node) {
	if before != nil && (after == nil || after.UID != before.UID) {
		c.ownWrites.Forget(before.UID)
	}
	if before == nil || after == nil || !routedAlike(before, after) {
		for _, destination := range slices.Concat(podRanges(before), podRanges(after)) {
			c.ranges.Add(destination)
		}
	} else if networkStatus(before) == networkStatus(after) {
		return
	}
	c.conditions.Wake(cmp.Or(after, before).Name)
}

func routedAlike(a, b *corev1.Node) bool {
	return a.UID == b.UID && a.Spec.ProviderID == b.Spec.ProviderID && nodevm.Managed(a) == nodevm.Managed(b) &&
		slices.Equal(podRanges(a), podRanges(b))
}

func networkStatus(node *corev1.Node) corev1.ConditionStatus {
	return nodevm.Condition(node, corev1.NodeNetworkUnavailable)
}
