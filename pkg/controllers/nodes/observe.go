package nodes

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// observe finds the Node's VM. A Node that is about to be bound to it needs recent
// reads, and gets one more look if there is cause to doubt those.
func (c *Controller) observe(view *gcecache.View, node *corev1.Node) nodevm.Match {
	since := c.memory.since(node)
	if !c.binds(node) {
		c.finder.Forget(node.Name)
		return nodevm.Find(view, c.env.Cluster.Project, node, since)
	}
	match, retryIn := c.finder.Find(view, node, since)
	if nodevm.Uninitialized(node) && since.IsZero() && c.doubts(node, match) {
		match, retryIn = c.finder.Find(view, node, c.memory.lookAgain(node))
	}
	if retryIn > 0 {
		c.queue.WakeAfter(node.Name, retryIn)
	}
	if match.SkippedZone != nil && c.memory.retired(match.VM) {
		// This VM has had a Node already, so the new Node may well be its successor's, in the zone that is down.
		return nodevm.Match{Err: match.SkippedZone}
	}
	return match
}

// binds reports whether we have yet to tie the Node to a VM, by initialising it or by recording the VM's id.
func (c *Controller) binds(node *corev1.Node) bool {
	return c.opts.Initialize && (nodevm.Uninitialized(node) || node.Annotations[instanceIDAnnotation] == "")
}

// doubts reports whether the cache may hold a predecessor of a joining Node's
// VM, or that VM while it was still booting.
func (c *Controller) doubts(node *corev1.Node, match nodevm.Match) bool {
	if match.State != gcecache.Present {
		// One of two namesakes may be a predecessor in another zone.
		return match.Refusal != nil
	}
	_, err := nodeAddresses(node, match.VM, c.opts)
	// With DeleteReplaced, recording a predecessor's id would cost a healthy Node its life.
	return err != nil || !match.VM.Running() || c.memory.retired(match.VM) || c.opts.DeleteReplaced
}
