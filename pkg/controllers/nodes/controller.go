// Package nodes initialises each Node from its VM, keeps its addresses current, and taints or
// deletes it when the VM stops or goes.
package nodes

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// instanceIDAnnotation holds the numeric id of the VM last seen behind a Node.
const instanceIDAnnotation = "gce-reconciler.dev/instance-id"

// DefaultDeletionsPerMinute is the cap on Node deletions if Options set none.
const DefaultDeletionsPerMinute = 100

// Workers only wait for the API server, and this many keep it busy.
const workers = 32

// Options say what the controller does.
type Options struct {
	// Initialize initialises new Nodes, and keeps addresses and VM ids current.
	Initialize bool
	// Lifecycle taints Nodes whose VM has stopped, and deletes NotReady ones whose VM is gone.
	Lifecycle bool
	// IPv6First lists IPv6 addresses before IPv4 ones.
	IPv6First bool
	// InternalDNS adds the VM's DNS name to the addresses.
	InternalDNS bool
	// OutOfServiceTaint also marks a stopped VM's Node out of service, which frees its volumes.
	OutOfServiceTaint bool
	// DeleteReplaced deletes a Node when another VM has taken its VM's name.
	DeleteReplaced     bool
	DeletionsPerMinute int
	// Joining, if set, adds to the write that makes a Node schedulable.
	Joining JoiningFunc
}

// JoiningFunc returns the labels and annotations that a Node must have from the
// start. If it is not ready, the Node is synced again when a read that it made through the view is answered.
type JoiningFunc func(*gcecache.View, *corev1.Node, *gce.Instance) (labels, annotations map[string]string, ready bool)

// Controller reconciles Nodes.
type Controller struct {
	env      controllers.Env
	opts     Options
	log      *zap.Logger
	informer cache.SharedIndexInformer
	nodes    corelisters.NodeLister
	memory   *memory
	finder   *nodevm.Finder
	rivals   *rivals.Tracker
	warnings *warnings.Board[string]
	// writeFailures holds the warnings about failed writes. They are kept apart, or a sync between two attempts
	// would clear them, and each attempt would raise the Event again.
	writeFailures *warnings.Board[string]
	deleter       *deleter
	stops         *prometheus.CounterVec
	ownWrites     runner.OwnWrites[*corev1.Node]

	// Set by Run.
	queue   *runner.Runner[string]
	watcher *gcecache.Watcher[string]
	gate    *settings.Gate[string]
}

// New returns a Controller.
func New(env controllers.Env, opts Options) *Controller {
	informer := env.Informers.Core().V1().Nodes()
	c := &Controller{
		env:           env,
		opts:          opts,
		log:           env.Log.Named("nodes"),
		informer:      informer.Informer(),
		nodes:         informer.Lister(),
		memory:        newMemory(),
		finder:        nodevm.NewFinder(env.Cluster.Project),
		rivals:        rivals.NewTracker(env, "nodes"),
		warnings:      warnings.NewBoard[string](env.Events),
		writeFailures: warnings.NewBoard[string](env.Events),
		stops:         newStopCounter(env.Metrics),
	}
	c.deleter = newDeleter(env, opts, c.nodes, c.log)
	c.measureJoining()
	c.measureMissing()
	return c
}

// Run works until ctx ends, and returns once all its writes have.
func (c *Controller) Run(ctx context.Context) error {
	if !cache.WaitForCacheSync(ctx.Done(), c.informer.HasSynced) {
		return nil
	}
	c.queue = runner.New(runner.Options{
		Name: "nodes", Workers: workers, FirstRetry: 50 * time.Millisecond, LongestRetry: time.Minute,
		Log: c.log, Metrics: c.env.QueueMetrics,
	}, c.sync)
	c.watcher = gcecache.NewWatcher(c.env.Cache, c.queue.Wake)
	c.gate = settings.NewGate(c.env.Settings, c.queue.Wake)
	c.deleter.open()
	if _, err := c.informer.AddEventHandler(runner.OnChange(c.nodeChanged)); err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching Nodes: %w", err)
	}
	runner.RunAll(ctx, c.queue.Run, c.deleter.queue.Run)
	return nil
}

func (c *Controller) nodeChanged(before, after *corev1.Node) {
	if after != nil && (before == nil || after.UID != before.UID) && c.needsBinding(after) {
		c.finder.Registered(after)
	}
	if before != nil && (after == nil || after.UID != before.UID) {
		c.memory.noteDeleted(before)
		c.ownWrites.Forget(before.UID)
		c.warnings.Clear(before.Name)
		c.writeFailures.Clear(before.Name)
		c.queue.Add(before.Name)
		return
	}
	// This frees the copy of our last write now, and not when a long queue has come round to the Node.
	// It takes the informer's version, since this event may be an older one.
	if cached, err := c.nodes.Get(after.Name); err == nil {
		c.ownWrites.Latest(cached)
	}
	if before != nil && turnedNotReady(before, after) {
		c.memory.requireFreshRead(after)
	}
	c.queue.Add(after.Name)
}

func (c *Controller) sync(ctx context.Context, name string) error {
	node, err := c.nodes.Get(name)
	if err == nil && c.ownWrites.Latest(node) != node {
		// The informer lacks our last write, and will queue the Node when it has it.
		return runner.ErrWaiting
	}
	view := c.watcher.View(name)
	defer view.Close()
	if err != nil || !nodevm.Managed(node) {
		c.memory.forget(name)
		c.finder.Forget(name)
		return nil // A lister's only error is that the Node is gone.
	}

	opts, err := c.permittedOptions(node)
	if err != nil {
		return err
	}
	match, justStopped := c.observe(view, node), false
	if opts.Lifecycle {
		match, justStopped = c.confirmStop(view, node, match)
	}
	c.reportStop(node, match)
	changes := planChanges(node, match, justStopped, opts, time.Now())
	changes.warnings = append(changes.warnings, c.missingVM(view, node, match)...)
	if match.State != gcecache.Unknown || len(changes.warnings) > 0 {
		c.warnings.Set(name, node, changes.warnings...)
	}
	if changes.revisitIn > 0 {
		c.queue.WakeAfter(name, changes.revisitIn)
	}
	if changes.deletion != "" {
		c.deleter.queue.Wake(name)
		return nil
	}
	if changes.joins && c.opts.Joining != nil {
		extraLabels, annotations, ready := c.opts.Joining(view, node, match.VM)
		if !ready {
			// Joining gives up on a slow GCE after a timeout. No event marks that moment, so poll.
			c.queue.WakeAfter(name, 5*time.Second)
			return runner.ErrWaiting
		}
		changes.labels, changes.annotations = labels.Merge(changes.labels, extraLabels), labels.Merge(changes.annotations, annotations)
	}
	return c.apply(ctx, node, changes)
}
