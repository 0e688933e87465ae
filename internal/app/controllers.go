package app

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/catchup"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/internal/settings/crosscheck"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/attachlimits"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/ipam"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/loadbalancers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodegroups"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/routes"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/volumes"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// A controller's Run returns once its context has ended and its workers have stopped.
type controller interface {
	Run(context.Context) error
}

// wiring builds controllers, which registers their informers.
type wiring struct {
	options  *options
	conf     *gceconf.Config
	env      controllers.Env
	selected selection
	// accounts is nil if every controller uses the client in env.
	accounts accounts
	// rewatch, if set, ends the informers' watches so that they open new ones.
	rewatch func()
}

func (p *process) newControllers(ctx context.Context, env controllers.Env) (lead func(context.Context) error, err error) {
	if err := p.awaitClusterUID(ctx); err != nil {
		return nil, err
	}
	w := wiring{options: p.options, conf: p.conf, env: env, selected: p.permitted(ctx), rewatch: p.kube.rewatch}
	if w.accounts, err = p.newAccounts(w.selected); err != nil {
		return nil, err
	}
	return w.build(), nil
}

// build makes the selected controllers, and returns the function that runs them once this replica leads.
func (w wiring) build() (lead func(context.Context) error) {
	all := w.controllers()
	informers := catchup.NewWaiter(w.env.Log, w.env.Metrics, w.rewatch)
	return func(ctx context.Context) error {
		informers.Wait(ctx, w.sources(ctx))
		return runControllers(ctx, w.env.Cache, all)
	}
}

func (w wiring) controllers() []controller {
	w.env.Settings = cmp.Or(w.env.Settings, &settings.Status{})
	checks := w.options.crosscheckOptions(w.selected).With(w.conf)
	all := []controller{crosscheck.NewMonitor(w.envFor(serviceAccount), checks, w.options.ignoreContradictions)}
	all = slices.Concat(all, w.nodeControllers(), w.podNetworkControllers(), w.serviceControllers())
	if w.selected.has(volumeController) {
		all = append(all, volumes.New(w.env))
	}
	if w.selected.has(nodeGroupController) {
		all = append(all, nodegroups.New(w.env))
	}
	return all
}

func (o *options) crosscheckOptions(selected selection) crosscheck.Options {
	return crosscheck.Options{
		ClusterName:    o.clusterName,
		ClusterCIDRs:   o.podNetwork.clusterCIDRs,
		LoadBalancers:  selected.has(serviceController),
		Routes:         o.podNetwork.makesRoutes(),
		RangeAllocator: o.podNetwork.uses(rangeAllocator),
		Ownership:      names.Ownership{ClusterUID: o.backendServices.uid},
	}
}

func (w wiring) envFor(account string) controllers.Env {
	env := w.env
	if w.accounts != nil {
		env.OwnKube, env.Kube, env.ClusterIDKube = env.Kube, w.accounts[account], w.accounts[clusterIDAccount]
	}
	return env
}

func (w wiring) nodeControllers() (built []controller) {
	o := w.options
	initialize, lifecycle := w.selected.has(nodeController), w.selected.has(lifecycleController)
	var joining nodes.JoiningFunc
	if w.selected.has(attachLimitController) {
		limits := attachlimits.New(w.env, attachlimits.Options{
			Limit:        int(o.maxAttachedVolumes),
			AfterJoining: initialize,
			NodeMetrics:  o.attachNodeMetrics,
		})
		built, joining = append(built, limits), limits.Joining
	}
	if !initialize && !lifecycle {
		return built
	}
	return append(built, nodes.New(w.envFor(nodeAccount), nodes.Options{
		Initialize:         initialize,
		Lifecycle:          lifecycle,
		IPv6First:          w.conf.IPv6First,
		InternalDNS:        o.internalDNS,
		OutOfServiceTaint:  o.outOfServiceTaint,
		DeleteReplaced:     o.deleteReplaced,
		DeletionsPerMinute: o.deletionsPerMinute,
		Joining:            joining,
	}))
}

func (w wiring) podNetworkControllers() (built []controller) {
	network := w.options.podNetwork
	if network.uses(rangeAllocator) {
		built = append(built, ipam.NewRangeAllocator(w.envFor(nodeAccount), network.rangeOptions()))
	}
	if network.uses(cloudAllocator) {
		opts := ipam.CloudOptions{ServiceCIDRs: network.serviceCIDRs, Routes: network.makesRoutes()}
		built = append(built, ipam.NewCloudAllocator(w.envFor(nodeAccount), opts))
	}
	if network.makesRoutes() {
		built = append(built, routes.New(w.envFor(routeAccount), routes.Options{
			ClusterName:    w.options.clusterName,
			ClusterCIDRs:   network.clusterCIDRs,
			CloudAllocator: network.uses(cloudAllocator),
		}))
	}
	return built
}

func (w wiring) serviceControllers() []controller {
	if !w.selected.has(serviceController) {
		return nil
	}
	env, conf, probes := w.envFor(serviceAccount), w.conf, w.options.probes
	hosts := lbhosts.New(env, lbhosts.Options{
		NodeTags:            conf.NodeTags,
		TagFallback:         w.options.tagFallback,
		ILBSubsets:          conf.ILBSubsets,
		SkipGroups:          conf.SkipGroups,
		SkipFirewalls:       conf.SkipFirewalls,
		BorrowedGroupPrefix: conf.BorrowedGroupPrefix,
		ClusterUID:          string(w.options.backendServices.uid),
	})
	return []controller{hosts, loadbalancers.New(env, hosts.Hosts(), loadbalancers.Options{
		CheckPort:           probes.port,
		CheckPath:           probes.path,
		CheckSources:        probes.sources,
		ReportDrift:         w.options.drift == reportDrift,
		ILBSubsets:          conf.ILBSubsets,
		SkipGroups:          conf.SkipGroups,
		SkipFirewalls:       conf.SkipFirewalls,
		BorrowedGroupPrefix: conf.BorrowedGroupPrefix,
		ClusterUID:          string(w.options.backendServices.uid),
		Labels:              w.options.labels,
	})}
}

// runControllers stops the rest when one controller fails.
func runControllers(ctx context.Context, cache *gcecache.Cache, selected []controller) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		cache.Run(ctx)
		return nil
	})
	for _, c := range selected {
		group.Go(func() error { return c.Run(ctx) })
	}
	return group.Wait()
}
