package nodes

import (
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// observe finds the Node's VM. A Node that is about to be bound to it needs recent
// reads, and if even those may be stale, the VM is read once more.
func (c *Controller) observe(view *gcecache.View, node *corev1.Node) nodevm.Match {
	since := c.memory.since(node)
	if !c.needsBinding(node) {
		c.finder.Forget(node.Name)
		return nodevm.Find(view, c.env.Cluster.Project, node, since)
	}
	match, retryIn := c.finder.Find(view, node, since)
	if nodevm.Uninitialized(node) && since.IsZero() && c.mayBeStale(node, match) {
		match, retryIn = c.finder.Find(view, node, c.memory.requireFreshRead(node))
	}
	if retryIn > 0 {
		c.queue.WakeAfter(node.Name, retryIn)
	}
	if match.SkippedZone != nil && c.memory.hadNode(match.VM) {
		// This VM has had a Node already, so the new Node may well be its successor's, in the zone that is down.
		return nodevm.Match{Err: match.SkippedZone}
	}
	return match
}

// needsBinding reports whether we have yet to tie the Node to a VM, by initialising it or by recording the VM's id.
func (c *Controller) needsBinding(node *corev1.Node) bool {
	return c.opts.Initialize && (nodevm.Uninitialized(node) || node.Annotations[instanceIDAnnotation] == "")
}

// mayBeStale reports whether the cache may hold an earlier VM of a joining Node's
// name, or the right VM as it was while booting.
func (c *Controller) mayBeStale(node *corev1.Node, match nodevm.Match) bool {
	if match.State != gcecache.Present {
		// If two zones have a VM of this name, one of them may have been deleted since it was read.
		return match.IdentityErr != nil
	}
	_, err := nodeAddresses(node, match.VM, c.opts)
	// With DeleteReplaced, a healthy Node would be deleted if we recorded the id of an earlier VM of its name.
	return err != nil || !match.VM.Running() || c.memory.hadNode(match.VM) || c.opts.DeleteReplaced
}

// permittedOptions returns what may be done to a Node. One without a providerID is looked for in the
// configured project and region, so a mistake there would bind it to another VM of its name, or delete it.
func (c *Controller) permittedOptions(node *corev1.Node) (Options, error) {
	opts := c.opts
	if node.Spec.ProviderID != "" {
		return opts, nil
	}
	switch err := c.gate.Confirm(node.Name, settings.Project, settings.Region); {
	case errors.Is(err, settings.ErrUnconfirmed):
		// Until some Node's VM has been found there, a VM that is missing proves nothing.
		opts.Lifecycle = false
		return opts, nil
	case settings.IsContradiction(err):
		c.warnings.Set(node.Name, node, warnings.Warning{Reason: settings.Reason, Message: err.Error()})
		return opts, runner.ErrWaiting
	default:
		return opts, err
	}
}
