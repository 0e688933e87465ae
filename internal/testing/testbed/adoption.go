package testbed

import (
	_ "embed"
	"encoding/json"
	"path"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// adoption is the state that cloud-provider-gcp left after serving four Nodes and
// six Services against a Compute stand-in, with the cluster name "ref" and routes on.
//
//go:embed testdata/adoption.json
var adoption []byte

// Incumbent is a cluster as cloud-provider-gcp runs it.
type Incumbent struct {
	ClusterID string
	Nodes     []struct {
		Name, PodCIDR, ProviderID string
		NetworkTags               []string
	}
	Services []corev1.Service
	// Resources holds the body of each GCE resource, by path.
	Resources map[string]json.RawMessage
}

// AddIncumbentNodes creates that cluster's VMs, Nodes and ID, and nothing else of it.
func (b *Bed) AddIncumbentNodes() Incumbent {
	b.T.Helper()
	var cluster Incumbent
	b.Must(json.Unmarshal(adoption, &cluster))
	for _, n := range cluster.Nodes {
		vm := emulator.VM{Name: n.Name, Zone: path.Base(path.Dir(n.ProviderID)), Tags: n.NetworkTags}
		b.Must(b.GCE.AddVMs(vm))
		node := b.SettledNode(vm)
		node.Spec.PodCIDR, node.Spec.PodCIDRs = n.PodCIDR, []string{n.PodCIDR}
		b.CreateNode(node)
	}
	id := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "ingress-uid"}, Data: map[string]string{"uid": cluster.ClusterID}}
	_, err := b.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(b.T.Context(), id, metav1.CreateOptions{})
	b.Must(err)
	return cluster
}

// AddIncumbentCluster creates the whole of that cluster.
func (b *Bed) AddIncumbentCluster() Incumbent {
	b.T.Helper()
	cluster := b.AddIncumbentNodes()
	b.Must(b.GCE.Load(adoption))
	for _, service := range cluster.Services {
		_, err := b.Kube.CoreV1().Services(service.Namespace).Create(b.T.Context(), &service, metav1.CreateOptions{})
		b.Must(err)
	}
	return cluster
}
