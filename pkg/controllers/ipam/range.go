package ipam

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

// RangeAllocator cuts Nodes' ranges from the cluster's. It never calls GCE.
type RangeAllocator struct {
	env      controllers.Env
	opts     RangeOptions
	informer cache.SharedIndexInformer
	nodes    corelisters.NodeLister
	warnings *warnings.Board[nodeRef]
	// unwatched holds the nodeRefs that the first list had and the informer has yet to show.
	unwatched sync.Map

	// Set by Run.
	queue  *runner.Runner[nodeRef]
	ledger *ledger
	gate   *settings.Gate[nodeRef]
}

// NewRangeAllocator returns a RangeAllocator.
func NewRangeAllocator(env controllers.Env, opts RangeOptions) *RangeAllocator {
	informer := env.Informers.Core().V1().Nodes()
	return &RangeAllocator{
		env: env, opts: opts, informer: informer.Informer(), nodes: informer.Lister(),
		warnings: warnings.NewBoard[nodeRef](env.Events),
	}
}

// Run works until ctx ends, and returns once all its writes have.
func (a *RangeAllocator) Run(ctx context.Context) error {
	if err := a.opts.Validate(); err != nil {
		return err
	}
	a.queue = newQueue(a.env, a.sync)
	a.ledger = newLedger(a.opts, a.queue.Wake)
	a.gate = settings.NewGate(a.env.Settings, a.queue.Wake)
	a.rebuild(ctx)
	handler, err := a.informer.AddEventHandler(runner.OnChange(a.nodeChanged))
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching Nodes: %w", err)
	}
	if err == nil {
		cache.WaitForCacheSync(ctx.Done(), handler.HasSynced)
	}
	// Once ctx has ended, this only shuts the queue down.
	a.queue.Run(ctx)
	return nil
}

// nodeChanged records ranges at once: behind a long queue they would look free.
func (a *RangeAllocator) nodeChanged(before, after *corev1.Node) {
	if before != nil && (after == nil || after.UID != before.UID) {
		a.queue.Add(refOf(before))
	}
	if after == nil {
		return
	}
	a.unwatched.Delete(refOf(after))
	if hasRanges(after) {
		a.ledger.record(refOf(after), nodenet.Ranges(after))
	} else {
		a.queue.WakeAfter(refOf(after), turnIn(after))
	}
}

func (a *RangeAllocator) sync(ctx context.Context, ref nodeRef) error {
	node, err := a.nodes.Get(ref.name)
	if err != nil || node.UID != ref.uid {
		return a.releaseIfGone(ctx, ref)
	}
	if ranges, overlaps, assigned := a.ledger.lookUp(ref); assigned {
		a.warnings.Set(ref, node, a.opts.problems(ranges, overlaps)...)
		return nil
	}
	if hasRanges(node) || optedOut(node) {
		return nil
	}
	return a.allocate(ctx, node)
}

func (a *RangeAllocator) allocate(ctx context.Context, node *corev1.Node) error {
	ref := refOf(node)
	if err := a.gate.Check(ref, settings.ClusterCIDR); err != nil {
		if settings.IsContradiction(err) {
			a.warnings.Set(ref, node, warnings.Warning{Reason: settings.Reason, Message: err.Error()})
		}
		return runner.ErrWaiting
	}
	ranges, err := a.ledger.offer(ref)
	if err != nil {
		a.warnings.Set(ref, node, warnings.Warning{Reason: reasonNoRange, Message: err.Error() + "; this Node gets a pod range when another is deleted"})
		return runner.ErrWaiting
	}
	if err := assign(ctx, a.env.Kube, node, ranges); err != nil {
		return err
	}
	a.ledger.record(ref, ranges)
	return nil
}

// optedOut goes by the label alone: another cloud's Node needs a range like any other.
func optedOut(node *corev1.Node) bool {
	return !nodevm.Managed(&corev1.Node{ObjectMeta: node.ObjectMeta})
}
