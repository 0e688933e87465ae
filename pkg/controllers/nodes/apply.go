package nodes

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/record"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/patch"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
)

// apply makes at most two writes. Addresses go first, so that no Pod lands on a
// Node without them.
func (c *Controller) apply(ctx context.Context, node *corev1.Node, changes changes) error {
	err := c.write(ctx, node, c.withoutContested(node, changes))
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err == nil && (changes.addresses != nil || changes.editsSpecOrMetadata()):
		c.writeFailures.Clear(node.Name)
	case err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil:
		c.writeFailures.Set(node.Name, node, warnings.Warning{Reason: reasons.NodeUpdateFailed, Message: "Retrying after an error in " + err.Error()})
	}
	return err
}

func (c *Controller) write(ctx context.Context, node *corev1.Node, changes changes) (err error) {
	repairs := repairsOf(node, changes)
	if changes.addresses != nil {
		after := node.DeepCopy()
		after.Status.Addresses = changes.addresses
		node, err = c.patch(ctx, node, after, "status")
		if err != nil {
			return fmt.Errorf("setting addresses: %w", err)
		}
		c.rivals.Wrote(repairs.addresses)
	}
	if !changes.editsSpecOrMetadata() {
		return nil
	}

	after := node.DeepCopy()
	after.Labels = labels.Merge(node.Labels, changes.labels)
	after.Annotations = labels.Merge(node.Annotations, changes.annotations)
	after.Spec.ProviderID = cmp.Or(changes.providerID, node.Spec.ProviderID)
	if changes.taints != nil {
		after.Spec.Taints = *changes.taints
	}
	node, err = c.patch(ctx, node, after)
	if err != nil {
		return fmt.Errorf("updating the Node: %w", err)
	}
	c.recordRepairs(repairs, changes)
	c.log.Debug("Updated Node", zap.String("node", node.Name), zap.String("providerID", node.Spec.ProviderID))
	if changes.replacement != "" {
		announceReplacement(c.env.Events, node, changes.replacement)
	}
	return nil
}

func (c *Controller) patch(ctx context.Context, before, after *corev1.Node, subresources ...string) (*corev1.Node, error) {
	stored, err := patch.Apply(ctx, c.env.Kube.CoreV1().Nodes(), before, after, subresources...)
	if err == nil {
		c.ownWrites.Wrote(before, stored)
	}
	return stored, err
}

func announceReplacement(events record.EventRecorder, node *corev1.Node, replacement string) {
	events.Event(node, corev1.EventTypeWarning, reasons.VMReplaced, replacement)
}

// repairs describes each field of a Node's changes to the tracker of rival writers.
type repairs struct{ addresses, labels, annotations, taints rivals.Write }

func repairsOf(node *corev1.Node, c changes) repairs {
	r := repairs{
		addresses:   rivals.Write{Object: node, Field: "status.addresses"},
		labels:      rivals.Write{Object: node, Field: "the topology and instance-type labels"},
		annotations: rivals.Write{Object: node, Field: "the annotation " + instanceIDAnnotation, Value: c.annotations[instanceIDAnnotation]},
		taints:      rivals.Write{Object: node, Field: "spec.taints"},
	}
	for _, address := range c.addresses {
		// The Hostname is copied from the Node. A rival that varied it would make each repair look like a new value.
		if address.Type != corev1.NodeHostName {
			r.addresses.Value += address.Address + " "
		}
	}
	if c.taints != nil {
		// Only the taints that we add or remove count, since the others are anybody's.
		r.taints.Value = fmt.Sprint(keysOnlyIn(*c.taints, node.Spec.Taints), keysOnlyIn(node.Spec.Taints, *c.taints))
	}
	return r
}

func keysOnlyIn(these, others []corev1.Taint) (keys []string) {
	for _, taint := range these {
		if !slices.Contains(others, taint) {
			keys = append(keys, taint.Key)
		}
	}
	return keys
}

// withoutContested drops the changes that must wait because another writer keeps undoing them.
func (c *Controller) withoutContested(node *corev1.Node, planned changes) changes {
	r, allowed := repairsOf(node, planned), planned
	waits := func(w rivals.Write) bool {
		delay := c.rivals.Wait(w)
		if delay > 0 {
			c.queue.WakeAfter(node.Name, delay)
		}
		return delay > 0
	}
	if planned.addresses != nil && waits(r.addresses) {
		allowed.addresses = nil
	}
	if planned.joins {
		// The labels must come with the write that makes the Node schedulable, so they all go or wait together.
		if waits(r.taints) {
			return changes{addresses: allowed.addresses}
		}
		return allowed
	}
	if len(planned.labels) > 0 && waits(r.labels) {
		allowed.labels = nil
	}
	if len(planned.annotations) > 0 && waits(r.annotations) {
		allowed.annotations, allowed.replacement = nil, ""
	}
	if planned.taints != nil && waits(r.taints) {
		allowed.taints = nil
	}
	return allowed
}

// recordRepairs tells the tracker of a patch to the Node's metadata and spec.
func (c *Controller) recordRepairs(r repairs, written changes) {
	if written.taints != nil {
		c.rivals.Wrote(r.taints)
	}
	if written.joins {
		return
	}
	if len(written.labels) > 0 {
		c.rivals.Wrote(r.labels)
	}
	if len(written.annotations) > 0 {
		c.rivals.Wrote(r.annotations)
	}
}
