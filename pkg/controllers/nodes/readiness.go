package nodes

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
)

func readiness(node *corev1.Node) corev1.ConditionStatus {
	return nodevm.Condition(node, corev1.NodeReady)
}

func ready(node *corev1.Node) bool { return readiness(node) == corev1.ConditionTrue }

// turnedNotReady leaves out a Node's first report, which is routinely NotReady.
func turnedNotReady(before, after *corev1.Node) bool {
	return !ready(after) && readiness(before) != "" && readiness(before) != readiness(after)
}
