package ipam

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// CloudAllocator gives each Node its VM's ranges, and then clears its NetworkUnavailable condition.
//
// It never sets that condition. kOps selects this allocator even where VMs have no alias range, and
// there kube-controller-manager gives out the ranges and routes or the network plugin deliver them.
type CloudAllocator struct {
	env       controllers.Env
	opts      CloudOptions
	informer  cache.SharedIndexInformer
	nodes     corelisters.NodeLister
	warnings  *warnings.Board[string]
	reused    reusedNames
	finder    *nodevm.Finder
	rivals    *rivals.Tracker
	ownWrites runner.OwnWrites[*corev1.Node]

	// Set by Run.
	queue   *runner.Runner[string]
	watcher *gcecache.Watcher[string]
}

// NewCloudAllocator returns a CloudAllocator.
func NewCloudAllocator(env controllers.Env, opts CloudOptions) *CloudAllocator {
	informer := env.Informers.Core().V1().Nodes()
	return &CloudAllocator{
		env: env, opts: opts, informer: informer.Informer(), nodes: informer.Lister(),
		warnings: warnings.NewBoard[string](env.Events), reused: reusedNames{changed: map[string]time.Time{}},
		finder: nodevm.NewFinder(env.Cluster.Project), rivals: rivals.NewTracker(env, "ipam"),
	}
}

// Run works until ctx ends, and returns once all its writes have.
func (a *CloudAllocator) Run(ctx context.Context) error {
	if !cache.WaitForCacheSync(ctx.Done(), a.informer.HasSynced) {
		return nil
	}
	a.queue = newQueue(a.env, a.sync)
	a.watcher = gcecache.NewWatcher(a.env.Cache, a.queue.Wake)
	if _, err := a.informer.AddEventHandler(runner.OnChange(a.nodeChanged)); err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching Nodes: %w", err)
	}
	a.queue.Run(ctx)
	return nil
}

func (a *CloudAllocator) nodeChanged(before, after *corev1.Node) {
	if before != nil && (after == nil || after.UID != before.UID) {
		a.reused.left(before.Name)
		a.ownWrites.Forget(before.UID)
		a.warnings.Clear(before.Name)
		a.queue.Add(before.Name)
	} else if before == nil {
		a.reused.joined(after.Name)
	}
	if after != nil && !hasRanges(after) {
		a.finder.Registered(after)
	}
	if after != nil {
		a.queue.WakeAfter(after.Name, initialDelay(after))
	}
}

func (a *CloudAllocator) sync(ctx context.Context, name string) error {
	view := a.watcher.View(name)
	defer view.Close()
	node, err := a.nodes.Get(name)
	if err != nil {
		a.finder.Forget(name)
		if kept := a.reused.expire(name); kept > 0 {
			a.queue.WakeAfter(name, kept)
		}
		return nil // A lister's only error is that the Node is gone.
	}
	node = a.ownWrites.Latest(node)
	if !nodevm.Managed(node) || node.Spec.ProviderID == "" {
		return nil
	}
	match := a.findVM(view, node)
	if match.State != gcecache.Present || !match.VM.Running() {
		// Only a running VM is sure to have all its ranges. The nodes controller reports the rest.
		return runner.ErrWaiting
	}
	return a.apply(ctx, node, match.VM)
}

// findVM needs recent reads for a Node that has no ranges yet, since they cannot be changed later.
func (a *CloudAllocator) findVM(view *gcecache.View, node *corev1.Node) nodevm.Match {
	since := a.reused.since(node.Name)
	if hasRanges(node) {
		a.finder.Forget(node.Name)
		return nodevm.Find(view, a.env.Cluster.Project, node, since)
	}
	match, retryIn := a.finder.Find(view, node, since)
	if retryIn > 0 {
		a.queue.WakeAfter(node.Name, retryIn)
	}
	return match
}

func (a *CloudAllocator) apply(ctx context.Context, node *corev1.Node, vm *gce.Instance) error {
	ranges, problem := a.opts.plan(node, vm)
	if problem != nil && hasRanges(node) && a.opts.Routes {
		a.warnings.Clear(node.Name)
		return nil
	}
	if problem != nil {
		a.warnings.Set(node.Name, node, *problem)
		return nil
	}
	a.warnings.Clear(node.Name)
	if len(ranges) == 0 {
		return a.markAvailable(ctx, node)
	}
	// The informer's event for this write queues the Node again, and that sync sets the condition.
	stored, err := assign(ctx, a.env.Kube, node, ranges)
	if err == nil {
		a.ownWrites.Wrote(node, stored)
	}
	return err
}

func (a *CloudAllocator) markAvailable(ctx context.Context, node *corev1.Node) error {
	if nodevm.Condition(node, corev1.NodeNetworkUnavailable) == corev1.ConditionFalse {
		return nil
	}
	write := rivals.Write{Object: node, Field: "the NetworkUnavailable condition"}
	if delay := a.rivals.Wait(write); delay > 0 {
		a.queue.WakeAfter(node.Name, delay)
		return nil
	}
	stored, err := nodenet.Set(ctx, a.env.Kube, node, true, "The Node's pod ranges belong to its VM")
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	a.ownWrites.Wrote(node, stored)
	a.rivals.Wrote(write)
	return nil
}

// nameMemory is far longer than the cache takes to notice that a VM was replaced.
const nameMemory = time.Hour

// reusedNames remembers when a Node of each name was last deleted or registered again. An older read may
// show the VM of the earlier Node, and a range copied from that could not be undone.
type reusedNames struct {
	mu      sync.Mutex
	changed map[string]time.Time
}

func (r *reusedNames) left(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changed[name] = time.Now()
}

func (r *reusedNames) joined(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, reused := r.changed[name]; reused {
		r.changed[name] = time.Now()
	}
}

// since is the zero time for a name that no earlier Node had.
func (r *reusedNames) since(name string) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changed[name]
}

// expire forgets a name that has long been vacant, or says how much longer it is kept.
func (r *reusedNames) expire(name string) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := time.Until(r.changed[name].Add(nameMemory))
	if kept <= 0 {
		delete(r.changed, name)
	}
	return kept
}
