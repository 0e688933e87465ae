package ipam_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/ipam"
)

// retried is longer than the longest backoff.
const retried = 20 * time.Second

type world struct{ *testbed.Bed }

func run(t *testing.T, test func(world)) {
	t.Helper()
	testbed.Run(t, emulator.Config{}, func(b *testbed.Bed) { test(world{b}) })
}

func prefixes(list string) (parsed []netip.Prefix) {
	for _, text := range strings.Fields(list) {
		parsed = append(parsed, netip.MustParsePrefix(text))
	}
	return parsed
}

func cluster(list string) ipam.RangeOptions { return ipam.RangeOptions{ClusterCIDRs: prefixes(list)} }

// startRange runs a RangeAllocator, after any changes to its Env.
func (w world) startRange(opts ipam.RangeOptions, tweaks ...func(controllers.Env)) (stop func()) {
	defer w.Pass(time.Second)
	return w.Start(func(env controllers.Env) []testbed.Controller {
		for _, tweak := range tweaks {
			tweak(env)
		}
		return []testbed.Controller{ipam.NewRangeAllocator(env, opts)}
	})
}

func newNode(name string, edits ...func(*corev1.Node)) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	for _, edit := range edits {
		edit(node)
	}
	return node
}

func (w world) join(name string, edits ...func(*corev1.Node)) {
	w.CreateNode(newNode(name, edits...))
	w.Pass(0)
}

func (w world) joinMany(count int) {
	for i := range count {
		w.CreateNode(newNode(fmt.Sprint("node-", i)))
	}
}

func (w world) leave(name string) {
	w.DeleteNode(name)
	w.Pass(0)
}

func holding(list string) func(*corev1.Node) {
	ranges := strings.Fields(list)
	return func(node *corev1.Node) { node.Spec.PodCIDR, node.Spec.PodCIDRs = ranges[0], ranges }
}

func uninitialized(node *corev1.Node) {
	node.Spec.Taints = []corev1.Taint{{Key: cloudproviderapi.TaintExternalCloudProvider}}
}

func optedOut(node *corev1.Node) {
	node.Labels = map[string]string{"components.gke.io/gke-unmanaged-node": "true"}
}

func onAWS(node *corev1.Node) { node.Spec.ProviderID = "aws:///us-east-1a/i-0123" }

func (w world) nodes() []corev1.Node {
	list, err := w.Kube.CoreV1().Nodes().List(w.T.Context(), metav1.ListOptions{})
	w.Must(err)
	return list.Items
}

func expect[T comparable](w world, what string, got, want T) {
	w.T.Helper()
	if got != want {
		w.T.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (w world) expectRanges(name, want string) {
	w.T.Helper()
	spec := w.Node(name).Spec
	primary, _, _ := strings.Cut(want, " ")
	expect(w, "podCIDRs of "+name, strings.Join(spec.PodCIDRs, " "), want)
	expect(w, "podCIDR of "+name, spec.PodCIDR, primary)
}
