// Package nodenet reads a Node's pod ranges, and writes its NetworkUnavailable
// condition for whichever controller owns it.
package nodenet

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
)

// Set says whether the Node's Pods can be reached, unless the condition does already.
// A network plugin's own reason for the same answer stands.
func Set(ctx context.Context, kube kubernetes.Interface, node *corev1.Node, available bool, message string) error {
	now := metav1.Now()
	condition := corev1.NodeCondition{
		Type: corev1.NodeNetworkUnavailable, Status: corev1.ConditionTrue, Reason: reasons.NoRouteCreated, Message: message,
		LastHeartbeatTime: now, LastTransitionTime: now,
	}
	if available {
		condition.Status, condition.Reason = corev1.ConditionFalse, reasons.RouteCreated
	}
	if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == condition.Type && c.Status == condition.Status }) {
		return nil
	}
	conditions, err := json.Marshal([]corev1.NodeCondition{condition})
	if err != nil {
		return err
	}
	// The UID keeps the answer from a successor of the same name.
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"conditions":%s}}`, node.UID, conditions)
	if _, err := kube.CoreV1().Nodes().PatchStatus(ctx, node.Name, patch); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("setting NetworkUnavailable: %w", err)
	}
	return nil
}
