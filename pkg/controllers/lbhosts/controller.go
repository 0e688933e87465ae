// Package lbhosts keeps the right VMs behind load balancers. It is the
// one writer of target-pool members, instance-group members, the endpoints of endpoint groups and firewall target tags.
package lbhosts

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/writelog"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/clusterid"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/node/orphans"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// Workers spend their time waiting for operations, of which GCE allows 500 at once.
const workers = 256

// Options say how hosts are chosen and what is left to others.
type Options struct {
	// NodeTags are the firewall target tags. If empty, they come from the VMs.
	NodeTags []string
	// TagFallback lets a VM use its longest network tag when its name starts with none.
	TagFallback bool
	// ILBSubsets leaves new internal load balancers to ingress-gce.
	ILBSubsets bool
	// SkipGroups leaves instance groups to another controller.
	SkipGroups bool
	// SkipFirewalls leaves firewall rules to somebody else. They are not even read.
	SkipFirewalls bool
	// BorrowedGroupPrefix names instance groups that are never edited, and whose members stay out of ours.
	BorrowedGroupPrefix string
	// ClusterUID must be that of loadbalancers.Options.
	ClusterUID string
}

// Controller reconciles the hosts of load balancers.
type Controller struct {
	env           controllers.Env
	opts          Options
	log           *zap.Logger
	hosts         *hosts.Tracker
	services      *names.Services
	clusterID     *clusterid.Source
	warnings      *warnings.Board[item]
	failures      *failures
	denied        *denials
	nodeWarnings  *nodeWarnings
	rivals        *rivals.Tracker
	pacedWarnings *warnings.Board[item]
	writes        *writelog.Log
	lastRight     *lastRight
	subsets       *subsets

	// Set by Run.
	queue     *runner.Runner[item]
	watcher   *gcecache.Watcher[item]
	endpoints *serviceEndpoints
	gate      *settings.Gate[item]
	orphans   *orphans.Pacer[item]
}

// New returns a Controller.
func New(env controllers.Env, opts Options) *Controller {
	tracker := hosts.NewTracker(env, hosts.TagRule{Fixed: opts.NodeTags, Fallback: opts.TagFallback})
	return &Controller{
		env:           env,
		opts:          opts,
		log:           env.Log.Named("lbhosts"),
		hosts:         tracker,
		services:      names.NewServices(env.Informers, names.Ownership{ILBSubsets: opts.ILBSubsets, ClusterUID: names.ClusterUID(opts.ClusterUID)}),
		clusterID:     clusterid.New(env),
		warnings:      warnings.NewBoard[item](env.Events),
		failures:      newFailures(env.Events, &tracker.Problems),
		denied:        newDenials(),
		nodeWarnings:  newNodeWarnings(env),
		rivals:        rivals.NewTracker(env, "lbhosts"),
		pacedWarnings: warnings.NewBoard[item](env.Events),
		writes:        writelog.New(env, "lbhosts", gce.KindTargetPool, gce.KindInstanceGroup, gce.KindEndpointGroup, gce.KindFirewall),
		lastRight:     &lastRight{byItem: map[item]map[gce.Ref]snapshot{}},
		subsets:       &subsets{byItem: map[item]*subset{}},
	}
}

// Hosts returns the tracker that Run keeps current. It is only for passing to loadbalancers.New.
func (c *Controller) Hosts() *hosts.Tracker { return c.hosts }

// Run works until ctx ends, and returns once all its writes have.
func (c *Controller) Run(ctx context.Context) error {
	if !cache.WaitForCacheSync(ctx.Done(), c.services.Informer.HasSynced, c.clusterID.Informer.HasSynced) {
		return nil
	}
	c.failures.started = time.Now()
	c.queue = runner.New(runner.Options{
		Name: "lb-members", Workers: workers, FirstRetry: time.Second, LongestRetry: time.Minute,
		Log: c.log, Metrics: c.env.QueueMetrics,
	}, c.sync)
	c.watcher = gcecache.NewWatcher(c.env.Cache, c.queue.Wake)
	c.endpoints = c.newServiceEndpoints(ctx)
	c.gate = settings.NewGate(c.env.Settings, c.queue.Wake)
	c.orphans = orphans.NewPacer(c.env, "members", c.queue.Wake)
	c.hosts.Subscribe(c.hostsChanged)
	c.hosts.Exclusions.Subscribe(func(zone string) { c.queue.Wake(item{partGroup, zone}) })
	_, servicesErr := c.services.Informer.AddEventHandler(runner.OnChange(c.serviceChanged))
	_, nodesErr := c.env.Informers.Core().V1().Nodes().Informer().AddEventHandler(runner.OnChange(c.nodeChanged))
	_, idErr := c.clusterID.Informer.AddEventHandler(runner.OnChange(func(_, _ *corev1.ConfigMap) { c.wakeShared() }))
	if err := errors.Join(servicesErr, nodesErr, idErr); err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching Services: %w", err)
	}

	group, ctx := errgroup.WithContext(gce.WithCaller(ctx, "lbhosts", gce.Normal))
	group.Go(func() error { return c.hosts.Run(ctx) })
	runner.RunAll(ctx, c.queue.Run, c.orphans.Run)
	return group.Wait()
}
