// Package loadbalancers creates, changes and deletes the L4 load balancers of
// Services. Who is behind them is the business of lbhosts.
//
// It makes no decisions. A sync gathers what the planner in internal/lb/model asks for, starts the
// steps that it returns, and stores the Service's status. The end of the steps brings the next sync.
package loadbalancers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/writelog"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/clusterid"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

const (
	// workers only wait for the API server. Steps run in the background.
	workers = 16
	// maxWriting is how many load balancers are written at once. GCE allows a project 500 running operations.
	maxWriting = 128
	// informerLag is how long the informer is given to show a ConfigMap that we have created.
	informerLag = time.Second
)

// Controller reconciles load balancers.
type Controller struct {
	env       controllers.Env
	opts      model.Options
	log       *zap.Logger
	hosts     *hosts.Tracker
	services  *names.Services
	clusterID *clusterid.Source
	rivals    *rivals.Tracker
	ownWrites runner.OwnWrites[*corev1.Service]
	writing   *semaphore.Weighted
	writes    *writelog.Log
	metrics   metrics
	unclaimed *warnings.Board[item]

	// Set by Run.
	queue     *runner.Runner[item]
	watcher   *gcecache.Watcher[item]
	startedAt time.Time

	// mu spans a whole pass of the planner, so that no two load balancers
	// decide on the same quota or shared part without seeing each other.
	mu     sync.Mutex
	peers  map[types.UID]*model.Peer
	states map[types.UID]*serviceState
	shared map[model.SharedSet]*sharedState
	lastID names.ClusterID
	// idSentAt is when we last asked for the ConfigMap with the cluster ID to be created.
	idSentAt time.Time
	// ingressGCELease names a Lease that ingress-gce is renewing, if any.
	ingressGCELease string
}

// item is a unit of work: one Service, a set of shared parts, or the search for leftovers.
type item struct {
	// uid tells a Service from a later one with the same name, since both may have parts at once.
	service string
	uid     types.UID
	shared  model.SharedSet
	// unclaimed marks the look at a Service that is left to ingress-gce.
	unclaimed bool
}

var leftovers item

func itemOf(service *corev1.Service) item { return item{service: names.Key(service), uid: service.UID} }

func (it item) String() string {
	switch {
	case it.shared != "":
		return "shared " + string(it.shared) + " parts"
	case it.unclaimed:
		return "unclaimed " + it.service
	default:
		return cmp.Or(it.service, "leftovers")
	}
}

// progress is what an item's next pass takes over.
type progress struct {
	*model.Peer
	outcomes []model.Outcome
	edited   bool
}

type serviceState struct {
	progress
	waitsForPeers bool
	// degraded is the reason under which the Service is counted in the metric.
	degraded string
}

type sharedState struct {
	progress
	status       model.SharedStatus
	clusterIDErr error
	users        map[gce.Ref][]gce.Ref
}

// New returns a Controller. hosts comes from the lbhosts controller, which must run too.
func New(env controllers.Env, hosts *hosts.Tracker, opts Options) *Controller {
	c := &Controller{
		env:       env,
		opts:      opts.forPlanner(),
		log:       env.Log.Named("loadbalancers"),
		hosts:     hosts,
		services:  names.NewServices(env.Informers, opts.forPlanner().Ownership()),
		clusterID: clusterid.New(env),
		rivals:    rivals.NewTracker(env, "loadbalancers"),
		writing:   semaphore.NewWeighted(maxWriting),
		writes: writelog.New(env, "loadbalancers", gce.KindForwardingRule, gce.KindTargetPool, gce.KindBackendService,
			gce.KindFirewall, gce.KindHealthCheck, gce.KindLegacyHealthCheck, gce.KindRegionalHealthCheck),
		metrics:   newMetrics(env.Metrics),
		unclaimed: warnings.NewBoard[item](env.Events),
		peers:     map[types.UID]*model.Peer{},
		states:    map[types.UID]*serviceState{},
		shared:    map[model.SharedSet]*sharedState{},
	}
	for _, set := range model.SharedSets() {
		c.shared[set] = &sharedState{progress: progress{Peer: &model.Peer{}}}
	}
	return c
}

// Run works until ctx ends, and returns once all its writes have.
func (c *Controller) Run(ctx context.Context) error {
	if !cache.WaitForCacheSync(ctx.Done(), c.services.Informer.HasSynced, c.clusterID.Informer.HasSynced) {
		return nil
	}
	c.queue = runner.New(runner.Options{
		Name: "load-balancers", Workers: workers, FirstRetry: time.Second, LongestRetry: 30 * time.Second,
		Log: c.log, Metrics: c.env.QueueMetrics,
	}, c.sync)
	c.watcher, c.startedAt = gcecache.NewWatcher(c.env.Cache, c.queue.Wake), time.Now()
	c.hosts.Subscribe(c.wakeAll)
	c.hosts.Problems.Subscribe(c.wakeAll)
	c.hosts.Filled.Subscribe(c.wakeByKey)
	c.env.Settings.Subscribe(c.wakeAll)
	handler, servicesErr := c.services.Informer.AddEventHandler(runner.OnChange(c.serviceChanged))
	_, idErr := c.clusterID.Informer.AddEventHandler(runner.OnChange(func(_, _ *corev1.ConfigMap) { c.wakeAll() }))
	err := errors.Join(servicesErr, idErr)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching Services: %w", err)
	}
	// A shared part would seem to be unused while its user was not yet among the peers.
	if err == nil {
		cache.WaitForCacheSync(ctx.Done(), handler.HasSynced)
	}
	c.queue.Add(leftovers)
	// By then an earlier leader's inserts have ended, and are listed.
	c.queue.RemindAfter(leftovers, gcecache.LongestWrite)
	// The first look comes before any pass, or a restart would take the notice off each Service and put it back.
	c.lookForIngressGCE(ctx)
	runner.RunAll(gce.WithCaller(ctx, "loadbalancers", gce.Normal), c.queue.Run, c.watchForIngressGCE)
	return nil
}

func (c *Controller) serviceChanged(before, after *corev1.Service) {
	c.noteUnclaimed(before, after)
	c.mu.Lock()
	defer c.mu.Unlock()
	if before != nil && (after == nil || after.UID != before.UID) {
		if state := c.states[before.UID]; state != nil {
			state.Service, state.Gone = before, true
			c.queue.Add(itemOf(before))
			c.wakeNeighbours()
		}
		before = nil
	}
	if after == nil || (c.states[after.UID] == nil && !c.opts.Concerns(after)) {
		return
	}
	state := c.track(after)
	state.Service = after
	if before != nil && names.Edited(before, after) {
		state.edited = true
		for _, shared := range c.shared {
			shared.edited = true
		}
	}
	c.queue.Add(itemOf(after))
	c.wakeNeighbours()
}

// track returns a Service's state, which it makes if there is none. It needs the lock.
func (c *Controller) track(service *corev1.Service) *serviceState {
	if c.states[service.UID] == nil {
		c.peers[service.UID] = &model.Peer{Service: service, Memory: model.NewMemory(service, c.opts)}
		c.states[service.UID] = &serviceState{progress: progress{Peer: c.peers[service.UID]}}
	}
	return c.states[service.UID]
}

func (c *Controller) wakeAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wakeServices()
	c.wakeNeighbours()
}

func (c *Controller) wakeByKey(key string) {
	if service := c.services.Get(key); service != nil {
		c.queue.Wake(itemOf(service))
	}
}

// wakeServices needs the lock.
func (c *Controller) wakeServices() {
	for _, state := range c.states {
		c.queue.Wake(itemOf(state.Service))
	}
}

// wakeNeighbours wakes the items whose plans may depend on a Service other than their own. It needs the lock.
func (c *Controller) wakeNeighbours() {
	for set := range c.shared {
		c.queue.Wake(item{shared: set})
	}
	for _, state := range c.states {
		if state.waitsForPeers {
			c.queue.Wake(itemOf(state.Service))
		}
	}
}

func (c *Controller) sync(ctx context.Context, it item) error {
	switch {
	case it == leftovers:
		return c.findLeftovers(ctx)
	case it.unclaimed:
		return c.reportIfUnclaimed(it)
	case c.hosts.Current() == nil:
		return runner.ErrWaiting
	case it.shared != "":
		return c.syncShared(ctx, it)
	default:
		return c.syncService(ctx, it)
	}
}
