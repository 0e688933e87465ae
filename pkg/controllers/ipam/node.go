// Package ipam gives each Node its pod ranges: a RangeAllocator cuts them from the
// cluster's range, and a CloudAllocator copies them from the Node's VM.
package ipam

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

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

func turnIn(node *corev1.Node) time.Duration {
	if nodevm.Uninitialized(node) {
		return headStart
	}
	return 0
}

func hasRanges(node *corev1.Node) bool { return node.Spec.PodCIDR != "" || len(node.Spec.PodCIDRs) > 0 }

type patchStep[V any] struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value V      `json:"value"`
}

// assign writes the ranges if this very Node still has none. Unlike a resource
// version, that condition survives the other writes that a joining Node gets.
func assign(ctx context.Context, kube kubernetes.Interface, node *corev1.Node, ranges []netip.Prefix) error {
	patch, err := json.Marshal([]any{
		patchStep[types.UID]{"test", "/metadata/uid", node.UID},
		patchStep[*string]{"test", "/spec/podCIDR", nil},
		patchStep[[]string]{"test", "/spec/podCIDRs", nil},
		patchStep[netip.Prefix]{"add", "/spec/podCIDR", ranges[0]},
		patchStep[[]netip.Prefix]{"add", "/spec/podCIDRs", ranges},
	})
	if err != nil {
		return err
	}
	if _, err := kube.CoreV1().Nodes().Patch(ctx, node.Name, types.JSONPatchType, patch, metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("setting the pod ranges %v on a Node that had none: %w", ranges, err)
	}
	return nil
}
