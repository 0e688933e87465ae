// Package loadbalancers creates, changes and deletes the L4 load balancers of
// Services. Who is behind them is the business of lbhosts.
//
// A sync reads a Service's parts from the cache, works out the parts that it
// should have (desired.go), compares the two (compare.go) and runs the first
// stage of steps (execute.go). The writes wake it again, until no step is left.
// So nothing is remembered that a restart would miss.
package loadbalancers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/clusterid"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// Workers spend their time waiting for operations, of which GCE allows 500 at once.
const workers = 128

// Controller reconciles load balancers.
type Controller struct {
	env       controllers.Env
	opts      Options
	log       *zap.Logger
	hosts     *hosts.Tracker
	services  *names.Services
	clusterID *clusterid.Source
	lastID    atomic.Pointer[names.ClusterID]
	owners    map[names.Kind]*owner
	memories  memories
	unseen    unseen
	denial    denial
	rivals    *rivals.Tracker

	// Set by Run.
	began   time.Time
	queue   *runner.Runner[item]
	watcher *gcecache.Watcher[item]
	gate    *settings.Gate[item]
}

// item is a unit of work: one Service, or the shared parts of one kind.
type item struct {
	service string
	shared  names.Kind
}

func (it item) String() string {
	if it.shared != "" {
		return "shared " + string(it.shared) + " parts"
	}
	return it.service
}

// New returns a Controller. hosts comes from the lbhosts controller, which must run too.
func New(env controllers.Env, hosts *hosts.Tracker, opts Options) *Controller {
	return &Controller{
		env:       env,
		opts:      opts.withDefaults(),
		log:       env.Log.Named("loadbalancers"),
		hosts:     hosts,
		services:  names.NewServices(env.Informers, names.Ownership{ILBSubsets: opts.ILBSubsets}),
		clusterID: clusterid.New(env),
		rivals:    rivals.NewTracker(env, "loadbalancers"),
		unseen:    unseen{byItem: map[item]time.Time{}},
		owners:    map[names.Kind]*owner{names.External: newOwner(), names.Internal: newOwner()},
	}
}

// Run works until ctx ends, and returns once all its writes have.
func (c *Controller) Run(ctx context.Context) error {
	if !cache.WaitForCacheSync(ctx.Done(), c.services.Informer.HasSynced, c.clusterID.Informer.HasSynced) {
		return nil
	}
	if c.began = time.Now(); c.env.Rehearsal {
		c.began = c.began.Add(-takeover)
	}
	c.queue = runner.New(runner.Options{
		Name: "load-balancers", Workers: workers, FirstRetry: time.Second, LongestRetry: 5 * time.Minute,
		Log: c.log, Metrics: c.env.QueueMetrics,
	}, c.sync)
	c.watcher = gcecache.NewWatcher(c.env.Cache, c.queue.Wake)
	c.gate = settings.NewGate(c.env.Settings, c.queue.Wake)
	c.hosts.Subscribe(c.wakeAll)
	_, servicesErr := c.services.Informer.AddEventHandler(runner.OnChange(c.serviceChanged))
	_, idErr := c.clusterID.Informer.AddEventHandler(runner.OnChange(func(_, _ *corev1.ConfigMap) { c.wakeAll() }))
	if err := errors.Join(servicesErr, idErr); err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching Services: %w", err)
	}
	c.queue.Run(gce.WithCaller(ctx, "loadbalancers", gce.Normal))
	return nil
}

func (c *Controller) concerns(service *corev1.Service) bool {
	return service != nil && (c.services.Serves(service) || c.services.Dismantles(service))
}

func (c *Controller) serviceChanged(before, after *corev1.Service) {
	if !c.concerns(before) && !c.concerns(after) {
		return
	}
	if after == nil {
		before, after = nil, before
	}
	if it := (item{service: names.Key(after)}); edited(before, after) {
		c.memories.forget(it)
		c.queue.Add(it)
	} else {
		c.queue.Wake(it)
	}
	c.wakeOwners()
}

// edited tells a user's change, which deserves a fresh start, from our own patches.
func edited(before, after *corev1.Service) bool {
	return before == nil || before.UID != after.UID || !before.DeletionTimestamp.Equal(after.DeletionTimestamp) ||
		!maps.Equal(before.Annotations, after.Annotations) || !equality.Semantic.DeepEqual(before.Spec, after.Spec)
}

func (c *Controller) wakeAll() {
	c.wakeServices()
	c.wakeOwners()
}

func (c *Controller) wakeServices() {
	for _, service := range c.services.Matching(c.concerns) {
		c.queue.Wake(item{service: names.Key(service)})
	}
}

func (c *Controller) wakeOwners() {
	for kind := range c.owners {
		c.queue.Wake(item{shared: kind})
	}
}

func (c *Controller) sync(ctx context.Context, it item) error {
	if c.hosts.Current() == nil {
		return runner.ErrWaiting
	}
	view := c.watcher.View(it)
	defer view.Close()
	// The memory is taken first, so that an edit cannot pair the old Service with the new memory.
	j := &job{Controller: c, item: it, view: view, memory: c.memories.of(it), site: c.currentSite()}
	if it.shared != "" {
		return j.syncShared(ctx)
	}
	switch service := c.services.Get(it.service); {
	case !c.concerns(service):
		c.memories.forget(it)
		c.unseen.forget(it)
		return nil
	case c.services.Serves(service):
		return (&serviceJob{j, service}).serve(ctx)
	default:
		return (&serviceJob{j, service}).dismantle(ctx)
	}
}
