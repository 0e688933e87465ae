package ipam

import (
	"context"
	"fmt"
	"net/netip"
	"sync"

	corev1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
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
	// notInInformer holds the nodeRefs that the first list had and the informer has yet to show.
	notInInformer sync.Map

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

// nodeChanged records a Node's ranges itself. If that waited in the queue, they could be given out again.
func (a *RangeAllocator) nodeChanged(before, after *corev1.Node) {
	if before != nil && (after == nil || after.UID != before.UID) {
		a.queue.Add(refOf(before))
	}
	if after == nil {
		return
	}
	a.notInInformer.Delete(refOf(after))
	if hasRanges(after) {
		a.ledger.record(refOf(after), nodenet.Ranges(after))
	} else {
		a.queue.WakeAfter(refOf(after), initialDelay(after))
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
	// Another cloud's Node needs a range like any other, so only the label exempts one.
	if hasRanges(node) || nodevm.OptedOut(node) {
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
		message := err.Error() + "; this Node gets a pod range when another is deleted"
		a.warnings.Set(ref, node, warnings.Warning{Reason: reasonNoRange, Message: message})
		return runner.ErrWaiting
	}
	if _, err := assign(ctx, a.env.Kube, node, ranges); err != nil {
		return err
	}
	a.ledger.record(ref, ranges)
	return nil
}

const (
	replaceNode = "A Node's ranges cannot be changed: drain and delete the Node, then restart its kubelet to register it again"
	// maxOverlaps bounds the Events of a Node whose range covers thousands of others.
	maxOverlaps = 3
)

// problems says what is wrong with the ranges that a Node has.
func (o RangeOptions) problems(ranges []netip.Prefix, overlaps []claim) (found []warnings.Warning) {
	for _, held := range ranges {
		if !nodenet.Covers(o.ClusterCIDRs, held) {
			found = append(found, warnings.Warning{
				Reason:  reasons.CIDROutsideCluster,
				Message: fmt.Sprintf("The pod range %s is not within --cluster-cidr %v", held, o.ClusterCIDRs),
			})
		}
	}
	for _, other := range overlaps[:min(len(overlaps), maxOverlaps)] {
		found = append(found, warnings.Warning{
			Reason: reasons.CIDROverlap,
			Message: fmt.Sprintf("The pod ranges %v overlap %s. Check that only one process runs with --allocate-node-cidrs. %s",
				ranges, other.describe(), replaceNode),
		})
	}
	return found
}

func (c claim) describe() string {
	if c.holder == (nodeRef{}) {
		return "--service-cluster-ip-range " + c.String()
	}
	return c.String() + " of Node " + c.holder.name
}
