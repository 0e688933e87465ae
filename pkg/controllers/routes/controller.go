// Package routes gives each pod range a VPC route to its Node's VM, and says in
// NetworkUnavailable whether a Node has its routes.
//
// One queue works on destinations, so that a range's old and new routes have one
// writer. The other works on Nodes, so that no condition waits for an operation
// that is not its own.
//
// A route serves a Node, whatever its name, if it is in the cluster's network and leads from one of the Node's
// ranges to the Node's VM or that VM's IP. So routes are adopted without a write, and a new cluster name duplicates
// none. On a Shared VPC the next hop is the IP, since GCE takes only a VM of the route's own project. A stale route
// is deleted before its range's new one is made, so that traffic is not split.
// Somebody else's route does not count if it has tags, since it may not apply to the Nodes.
package routes

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/health"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/writelog"
	"github.com/gce-reconciler/gce-reconciler/internal/node/orphans"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

const (
	// maxOperations is the number of route workers, each with one operation at a time.
	maxOperations    = 200
	conditionWorkers = 32
)

// Options say which routes are this cluster's.
type Options struct {
	// ClusterName starts the name of each route.
	ClusterName string
	// ClusterCIDRs bound what may be deleted.
	ClusterCIDRs []netip.Prefix
	// SkipCondition leaves NetworkUnavailable to another writer.
	SkipCondition bool
	// CloudAllocator says that the allocator of that name runs. It clears NetworkUnavailable
	// on a Node whose ranges are its VM's own, so this controller leaves that to it.
	CloudAllocator bool
}

// Controller reconciles the routes of pod ranges.
type Controller struct {
	env      controllers.Env
	opts     Options
	log      *zap.Logger
	owner    owner
	nodes    cache.SharedIndexInformer
	routes   *table
	states   *routeStates
	warnings *warnings.Board[string]
	// pacedWarnings are by route name, since their Nodes are gone.
	pacedWarnings *warnings.Board[string]
	rivals        *rivals.Tracker
	writes        *writelog.Log
	health        *health.Gauges[netip.Prefix]
	ownWrites     runner.OwnWrites[*corev1.Node]

	// Set by Run.
	ranges     *runner.Runner[netip.Prefix]
	conditions *runner.Runner[string]
	watcher    *gcecache.Watcher[netip.Prefix]
	// rereads wakes a Node's condition when the route that GCE refused it has been read.
	rereads *gcecache.Watcher[string]
	quota   *quota
	gate    *settings.Gate[netip.Prefix]
	orphans *orphans.Pacer[netip.Prefix]
}

// New returns a Controller.
func New(env controllers.Env, opts Options) *Controller {
	return &Controller{
		env:      env,
		opts:     opts,
		log:      env.Log.Named("routes"),
		owner:    newOwner(env.Cluster, opts),
		nodes:    env.Informers.Core().V1().Nodes().Informer(),
		routes:   newTable(),
		states:   newRouteStates(),
		warnings: warnings.NewBoard[string](env.Events),

		pacedWarnings: warnings.NewBoard[string](env.Events),
		rivals:        rivals.NewTracker(env, "routes"),
		writes:        writelog.New(env, "routes", gce.KindRoute),
		health:        health.New[netip.Prefix](env.Metrics, "route"),
	}
}

// Run works until ctx ends, and returns once all its writes have.
func (c *Controller) Run(ctx context.Context) error {
	if !cache.WaitForCacheSync(ctx.Done(), c.nodes.HasSynced) {
		return nil
	}
	c.ranges = runner.New(c.queueOptions("routes", maxOperations), c.syncRange)
	c.conditions = runner.New(c.queueOptions("route-conditions", conditionWorkers), c.syncCondition)
	c.watcher = gcecache.NewWatcher(c.env.Cache, c.ranges.Wake)
	c.rereads = gcecache.NewWatcher(c.env.Cache, c.conditions.Wake)
	c.quota = newQuota(c.ranges.Add)
	c.gate = settings.NewGate(c.env.Settings, c.ranges.Wake)
	c.orphans = orphans.NewPacer(c.env, "routes", c.ranges.Wake)

	ctx, stop := context.WithCancel(gce.WithCaller(ctx, "routes", gce.Normal))
	defer stop()
	err := c.watch(ctx)
	if ctx.Err() != nil {
		err = nil
	} else if err != nil {
		// The queues still have to be shut down.
		stop()
	}
	runner.RunAll(ctx, c.ranges.Run, c.conditions.Run, c.quota.run, c.orphans.Run)
	return err
}

// watch returns once every Node and every route is known.
func (c *Controller) watch(ctx context.Context) error {
	indexErr := c.nodes.AddIndexers(cache.Indexers{byRange: runner.IndexByEach(rangeKeys)})
	_, handlerErr := c.nodes.AddEventHandler(runner.OnChange(c.nodeChanged))
	if err := errors.Join(indexErr, handlerErr); err != nil {
		return fmt.Errorf("watching Nodes: %w", err)
	}
	// Every route is followed, since one that works serves its Node under any name.
	return c.env.Cache.Follow(ctx, gce.KindRoute, c.owner.scope, "", c.routeChanged)
}

func (c *Controller) routeChanged(name string, resource gce.Resource) {
	route, _ := resource.(*gce.Route)
	if route == nil {
		c.pacedWarnings.Clear(name)
	}
	for _, destination := range c.routes.set(name, route) {
		c.ranges.Wake(destination)
	}
}

func (c *Controller) queueOptions(name string, workers int) runner.Options {
	return runner.Options{
		Name: name, Workers: workers, FirstRetry: time.Second, LongestRetry: time.Minute,
		Log: c.log, Metrics: c.env.QueueMetrics,
	}
}
