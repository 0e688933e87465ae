package nodes

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
)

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
		// The Hostname is copied from the Node, so a rival could vary it.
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
