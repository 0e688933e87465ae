// Package ipam gives each Node its pod ranges: a RangeAllocator cuts them from the
// cluster's range, and a CloudAllocator copies them from the Node's VM.
package ipam

import (
	"context"
	"fmt"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/patch"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

const (
	// Workers only wait for the API server, and this many keep it busy.
	workers = 32
	// headStart is how long a joining Node is left to the nodes controller, whose
	// patches fail if one of ours lands between its read and its write.
	headStart = 5 * time.Second

	reasonNoRange = reasons.CIDRNotAvailable
)

func newQueue[K comparable](env controllers.Env, sync func(context.Context, K) error) *runner.Runner[K] {
	return runner.New(runner.Options{
		Name: "ipam", Workers: workers, FirstRetry: 100 * time.Millisecond, LongestRetry: 15 * time.Second,
		Log: env.Log.Named("ipam"), Metrics: env.QueueMetrics,
	}, sync)
}

func initialDelay(node *corev1.Node) time.Duration {
	if nodevm.Uninitialized(node) {
		return headStart
	}
	return 0
}

func hasRanges(node *corev1.Node) bool { return node.Spec.PodCIDR != "" || len(node.Spec.PodCIDRs) > 0 }

// assign writes the ranges if this very Node still has none, and returns it as stored. It does not
// require the same resource version, which the other writes to a joining Node keep changing.
func assign(ctx context.Context, kube kubernetes.Interface, node *corev1.Node, ranges []netip.Prefix) (*corev1.Node, error) {
	after := node.DeepCopy()
	after.Spec.PodCIDR = ranges[0].String()
	for _, podRange := range ranges {
		after.Spec.PodCIDRs = append(after.Spec.PodCIDRs, podRange.String())
	}
	stored, err := patch.CompareAndSwap(ctx, kube.CoreV1().Nodes(), node, after)
	if err != nil {
		return nil, fmt.Errorf("setting the pod ranges %v on a Node that had none: %w", ranges, err)
	}
	return stored, nil
}
