package hosts

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
)

// Eligible reports whether a Node belongs behind load balancers.
// It ignores readiness and cordons, which are the health check's business.
func Eligible(node *corev1.Node) bool {
	return nodevm.Managed(node) && node.DeletionTimestamp == nil && !nodevm.HasTaint(node, nodevm.AutoscalerTaint) && !excluded(node)
}

func excluded(node *corev1.Node) bool {
	value, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]
	exclude, err := strconv.ParseBool(strings.ToLower(value))
	return labelled && (exclude || err != nil)
}

// Draining reports whether a Node is not Eligible only because it is about to go. Its Pods may still be serving.
func Draining(node *corev1.Node) bool {
	return nodevm.Managed(node) && !excluded(node) && !Eligible(node)
}
