package nodes

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// searchGrace is how old a Node of unknown zone must be to be deleted. Its VM can only be looked
// for in lists, and those may lack a VM that has just been created.
const searchGrace = 15 * time.Second

// deleter deletes the Nodes that a sync has queued for it, at a capped rate and only after asking
// GCE again. A mistake would last, because a running kubelet does not register its Node a second time.
type deleter struct {
	env      controllers.Env
	opts     Options
	log      *zap.Logger
	nodes    corelisters.NodeLister
	limit    *deletionLimit
	deleted  prometheus.Counter
	deferred prometheus.Counter

	// Set by open.
	queue   *runner.Runner[string]
	watcher *gcecache.Watcher[string]
}

func newDeleter(env controllers.Env, opts Options, nodes corelisters.NodeLister, log *zap.Logger) *deleter {
	metrics := promauto.With(env.Metrics)
	return &deleter{
		env: env, opts: opts, log: log, nodes: nodes,
		limit: &deletionLimit{perMinute: cmp.Or(max(opts.DeletionsPerMinute, 0), DefaultDeletionsPerMinute)},
		deleted: metrics.NewCounter(prometheus.CounterOpts{
			Name: "gce_reconciler_nodes_deleted_total",
			Help: "Nodes deleted because their VM was gone or replaced.",
		}),
		deferred: metrics.NewCounter(prometheus.CounterOpts{
			Name: "gce_reconciler_node_deletions_deferred_total",
			Help: "Times that the cap on deletions a minute made a Node wait.",
		}),
	}
}

func (d *deleter) open() {
	d.queue = runner.New(runner.Options{
		Name: "node-deletions", Workers: 8, FirstRetry: time.Second, LongestRetry: time.Minute,
		Log: d.log, Metrics: d.env.QueueMetrics,
	}, d.sync)
	d.watcher = gcecache.NewWatcher(d.env.Cache, d.queue.Wake)
}

func (d *deleter) sync(ctx context.Context, name string) error {
	view := d.watcher.View(name)
	defer view.Close()
	err := d.deleteIfDue(ctx, view, name)
	if err == nil {
		// This key is finished. Without this, the cache would go on looking for its VM.
		view.Unfollow()
	}
	return err
}

func (d *deleter) deleteIfDue(ctx context.Context, view *gcecache.View, name string) error {
	node, err := d.nodes.Get(name)
	if err != nil || !nodevm.Managed(node) {
		return nil //nolint:nilerr // A lister's only error is that the Node is gone.
	}
	match := nodevm.Find(view, d.env.Cluster.Project, node, time.Time{})
	if match.State == gcecache.Unknown && match.IdentityErr == nil {
		return runner.ErrWaiting
	}
	if deletionReason(node, match, d.opts) == "" {
		return nil
	}

	turn, wait := d.awaitTurn(node, match)
	if wait > 0 {
		d.queue.WakeAfter(name, wait)
		return runner.ErrWaiting
	}
	if match, err = d.readAgain(ctx, view, node, match.Key, turn); err != nil {
		return err
	}
	if reason := deletionReason(node, match, d.opts); reason != "" {
		return d.delete(ctx, node, reason, match.State == gcecache.Present)
	}
	return nil
}

func (d *deleter) awaitTurn(node *corev1.Node, match nodevm.Match) (turn time.Time, wait time.Duration) {
	if young := searchGrace - time.Since(node.CreationTimestamp.Time); match.Key == (gce.Key{}) && young > 0 {
		return time.Time{}, young
	}
	if turn, wait = d.limit.take(node.UID); wait > 0 {
		d.deferred.Inc()
	}
	return turn, wait
}

// readAgain asks GCE again: for the VM itself if its zone is known, and otherwise
// through lists begun after the Node's turn came.
func (d *deleter) readAgain(ctx context.Context, view *gcecache.View, node *corev1.Node, vm gce.Key, turn time.Time) (nodevm.Match, error) {
	if vm == (gce.Key{}) {
		match := nodevm.Find(view, d.env.Cluster.Project, node, turn)
		if match.State == gcecache.Unknown {
			return match, runner.ErrWaiting
		}
		return match, nil
	}
	answer, err := d.env.Cache.WitnessInstance(gce.WithCaller(ctx, "nodes", gce.Normal), vm)
	return nodevm.Match{State: answer.State, VM: answer.Value, Key: vm}, err
}

func (d *deleter) delete(ctx context.Context, node *corev1.Node, reason string, replaced bool) error {
	// The resource version also spares a Node that has turned Ready meanwhile.
	unchanged := &metav1.Preconditions{UID: &node.UID, ResourceVersion: &node.ResourceVersion}
	switch err := d.env.Kube.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{Preconditions: unchanged}); {
	case apierrors.IsNotFound(err):
		return nil
	case apierrors.IsConflict(err):
		return err
	case err != nil:
		d.env.Events.Eventf(node, corev1.EventTypeWarning, reasons.DeletingNodeFailed, "Deleting the Node failed: %v", err)
		return fmt.Errorf("deleting the Node: %w", err)
	}
	if replaced {
		announceReplacement(d.env.Events, node, reason)
	}
	d.env.Events.Event(node, corev1.EventTypeNormal, reasons.DeletingNode, "Deleted because "+reason)
	d.log.Info("Deleted Node", zap.String("node", node.Name), zap.String("reason", reason))
	d.deleted.Inc()
	return nil
}

// deletionLimit lets at most perMinute Nodes start on their deletion in any minute.
type deletionLimit struct {
	perMinute int

	mu    sync.Mutex
	taken []turn
}

type turn struct {
	node types.UID
	at   time.Time
}

// take returns when the Node's turn began, or else how long until one is free.
// A turn lasts a minute, so a retry needs no new one.
func (t *deletionLimit) take(node types.UID) (began time.Time, wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for len(t.taken) > 0 && now.Sub(t.taken[0].at) >= time.Minute {
		t.taken = t.taken[1:]
	}
	for _, taken := range t.taken {
		if taken.node == node {
			return taken.at, 0
		}
	}
	if len(t.taken) >= t.perMinute {
		return time.Time{}, t.taken[0].at.Add(time.Minute).Sub(now)
	}
	t.taken = append(t.taken, turn{node, now})
	return now, 0
}
