// Package attachguard is an admission webhook that refuses a VolumeAttachment
// while its Node has no free slot. It asks nothing of GCE.
//
// Informers lag, and an admitted attachment does not exist yet, so the replicas
// also write what they admit into a ledger for each Node, by compare-and-swap.
package attachguard

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
)

// Options are what a Guard needs.
type Options struct {
	Kube      kubernetes.Interface
	Informers informers.SharedInformerFactory
	// Limit gives a Node's limit, if it has one.
	Limit   func(*corev1.Node) (limit int, limited bool)
	Log     *zap.Logger
	Metrics prometheus.Registerer
}

// Guard answers AdmissionReviews over HTTP. Any number may run at once.
type Guard struct {
	kube      kubernetes.Interface
	watched   *watched
	limit     func(*corev1.Node) (int, bool)
	nodeLocks *nodeLocks
	log       *zap.Logger
	metrics   *metrics
}

// New must be called before the informers start.
func New(o Options) (*Guard, error) {
	watched, err := watch(o.Informers)
	if err != nil {
		return nil, err
	}
	return &Guard{kube: o.Kube, watched: watched, limit: o.Limit, nodeLocks: newNodeLocks(), log: o.Log, metrics: newMetrics(o.Metrics)}, nil
}

// nodeFull means that the request is denied, not that the guard has failed.
type nodeFull struct {
	node        string
	used, limit int
}

func (f *nodeFull) Error() string {
	return fmt.Sprintf("Node %s is at its limit of %d volumes, with %d attached, attaching or detaching", f.node, f.limit, f.used)
}

// claim is a request for one of a Node's slots.
type claim struct {
	attachment *storagev1.VolumeAttachment
	node       *corev1.Node
	limit      int
	dryRun     bool
}

func (g *Guard) admit(ctx context.Context, attachment *storagev1.VolumeAttachment, dryRun bool) error {
	if !attachlimit.Counts(attachment) {
		return nil
	}
	if !g.watched.synced() {
		return errors.New("the informers have not synced yet")
	}
	node, err := g.node(ctx, attachment.Spec.NodeName)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("reading the Node: %w", err)
	}
	if limit, limited := g.limit(node); limited {
		return g.reserve(ctx, claim{attachment: attachment, node: node, limit: limit, dryRun: dryRun})
	}
	return nil
}

// node asks the API server for a Node that is newer than the informer.
func (g *Guard) node(ctx context.Context, name string) (*corev1.Node, error) {
	if node, err := g.watched.nodes.Get(name); err == nil {
		return node, nil
	}
	return g.kube.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
}
