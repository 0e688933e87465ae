package nodes

import (
	"context"
	"encoding/json"
	"fmt"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
)

// nodePatch is a JSON merge patch. Its resource version makes it conditional,
// which it must be because it replaces whole lists.
type nodePatch struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		ProviderID string          `json:"providerID,omitempty"`
		Taints     *[]corev1.Taint `json:"taints,omitempty"`
	} `json:"spec,omitzero"`
	Status struct {
		Addresses []corev1.NodeAddress `json:"addresses,omitempty"`
	} `json:"status,omitzero"`
}

// apply makes at most two writes. Addresses go first, so that no Pod lands on a
// Node without them.
func (c *Controller) apply(ctx context.Context, node *corev1.Node, changes changes) error {
	err := c.write(ctx, node, c.withoutContested(node, changes))
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err == nil && (changes.addresses != nil || changes.editsSpecOrMetadata()):
		c.refusals.Clear(node.Name)
	case err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil:
		c.refusals.Set(node.Name, node, warnings.Warning{Reason: reasons.NodeUpdateFailed, Message: "Retrying after an error in " + err.Error()})
	}
	return err
}

func (c *Controller) write(ctx context.Context, node *corev1.Node, changes changes) (err error) {
	repairs := repairsOf(node, changes)
	if changes.addresses != nil {
		var patch nodePatch
		patch.Status.Addresses = changes.addresses
		if node, err = c.patch(ctx, node, patch, "status"); err != nil {
			return fmt.Errorf("setting addresses: %w", err)
		}
		c.rivals.Wrote(repairs.addresses)
	}
	if !changes.editsSpecOrMetadata() {
		return nil
	}

	patch := nodePatch{Metadata: metav1.ObjectMeta{Labels: changes.labels, Annotations: changes.annotations}}
	patch.Spec.ProviderID, patch.Spec.Taints = changes.providerID, changes.taints
	if node, err = c.patch(ctx, node, patch); err != nil {
		return fmt.Errorf("updating the Node: %w", err)
	}
	c.recordRepairs(repairs, changes)
	c.log.Debug("Updated Node", zap.String("node", node.Name), zap.String("providerID", node.Spec.ProviderID))
	if changes.replacement != "" {
		announceReplacement(c.env.Events, node, changes.replacement)
	}
	return nil
}

func (c *Controller) patch(ctx context.Context, node *corev1.Node, patch nodePatch, subresources ...string) (*corev1.Node, error) {
	patch.Metadata.ResourceVersion = node.ResourceVersion
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	patched, err := c.env.Kube.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, body, metav1.PatchOptions{}, subresources...)
	if err != nil {
		return nil, err
	}
	c.memory.wrote(patched)
	return patched, nil
}

func announceReplacement(events record.EventRecorder, node *corev1.Node, replacement string) {
	events.Event(node, corev1.EventTypeWarning, reasons.VMReplaced, replacement)
}
