// Package nodegroups keeps managed instance groups at the size that their
// NodeGroups ask for. It adds and removes VMs by name, and records the names in
// the status before it acts, so that any step can be repeated by any leader.
//
// GCE refuses a call in which any name is a member's, so a repeated call cannot make the group overshoot. New names
// are picked only when no earlier call can still add VMs. A placeholder whose name clashes is abandoned and not
// deleted, since nobody knows whether a deletion would spare the outside VM or disk of that name.
package nodegroups

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"go.uber.org/zap"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/groupclient"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/health"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/writelog"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// pollInterval is how often a group is read while it changes, and how often a drain is checked.
const pollInterval = 5 * time.Second

// Controller reconciles NodeGroups.
type Controller struct {
	env    controllers.Env
	log    *zap.Logger
	client groupclient.Client
	nodes  cache.SharedIndexInformer
	rivals *rivals.Tracker
	writes *writelog.Log
	health *health.Gauges[string]
	// randIntN returns a random number below n.
	randIntN func(n int) int

	ownWrites runner.OwnWrites[*v1alpha1.NodeGroup]

	mu       sync.Mutex
	memories map[string]*memory

	// Set by Run.
	groups  cache.SharedIndexInformer
	queue   *runner.Runner[string]
	watcher *gcecache.Watcher[string]
	gate    *settings.Gate[string]
}

// New returns a Controller.
func New(env controllers.Env) *Controller {
	client := env.NodeGroups
	if client == nil {
		client = groupclient.FromDynamic(env.Dynamic)
	}
	return &Controller{
		client:   client,
		env:      env,
		log:      env.Log.Named("nodegroups"),
		nodes:    env.Informers.Core().V1().Nodes().Informer(),
		rivals:   rivals.NewTracker(env, "nodegroups"),
		writes:   writelog.New(env, "nodegroups", managedGroupKind),
		health:   health.New[string](env.Metrics, "node_group"),
		randIntN: rand.IntN,
		memories: map[string]*memory{},
	}
}

// Run works until ctx ends, and returns when no write of its own is in flight.
// It idles for as long as NodeGroups cannot be listed.
func (c *Controller) Run(ctx context.Context) (err error) {
	if c.groups, err = c.newGroupInformer(); err != nil {
		return fmt.Errorf("watching NodeGroups: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() { c.groups.RunWithContext(ctx) })
	if !cache.WaitForCacheSync(ctx.Done(), c.groups.HasSynced, c.nodes.HasSynced) {
		return nil
	}
	return c.work(ctx)
}

func (c *Controller) work(ctx context.Context) error {
	c.queue = runner.New(runner.Options{
		Name: "nodegroups", Workers: 16, FirstRetry: 250 * time.Millisecond, LongestRetry: time.Minute,
		Log: c.log, Metrics: c.env.QueueMetrics,
	}, c.sync)
	c.watcher = gcecache.NewWatcher(c.env.Cache, c.queue.Wake)
	c.gate = settings.NewGate(c.env.Settings, c.queue.Wake)
	if err := c.nodes.AddIndexers(nodeIndexers()); err != nil && ctx.Err() == nil {
		return fmt.Errorf("indexing Nodes: %w", err)
	}
	if _, err := c.nodes.AddEventHandler(runner.OnChange(c.nodeChanged)); err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching Nodes: %w", err)
	}
	if _, err := c.groups.AddEventHandler(runner.OnChange(c.groupChanged)); err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching NodeGroups: %w", err)
	}
	c.log.Info("Watching NodeGroups")
	c.queue.Run(ctx)
	return nil
}

func (c *Controller) sync(ctx context.Context, name string) error {
	view := c.watcher.View(name)
	defer view.Close()
	stored, _, _ := c.groups.GetStore().GetByKey(name) // A store has no errors.
	group, exists := stored.(*v1alpha1.NodeGroup)
	if !exists || group.DeletionTimestamp != nil {
		c.forget(name)
		return c.setCordon(ctx, name, c.indexedNodes(byCordoner, name), false)
	}
	if err := groupclient.Malformed(group); err != nil {
		c.warnMalformed(group, err)
		return fmt.Errorf("decoding the NodeGroup: %w", err)
	}
	s := &groupSync{Controller: c, group: group, key: c.target(group), memory: c.memoryOf(group), view: view}
	return s.run(ctx)
}
