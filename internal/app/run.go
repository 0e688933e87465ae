package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/internal/app/election"
	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
)

// process holds what one replica has built from its flags and files alone.
type process struct {
	options *options
	conf    *gceconf.Config
	kube    kubeClients
	elector *election.Elector
	log     *zap.Logger
	metrics registry
	mux     *http.ServeMux
	synced  atomic.Bool
}

// run returns nil when ctx ends and all has stopped in good order.
func run(ctx context.Context, o *options, log *zap.Logger) (err error) {
	p := &process{options: o, log: log, metrics: newRegistry()}
	if p.conf, err = gceconf.Load(o.cloudConfig); err != nil {
		return fmt.Errorf("reading --cloud-config: %w", err)
	}
	if p.kube, err = newKubeClients(o); err != nil {
		return err
	}
	return p.run(ctx)
}

func (p *process) run(ctx context.Context) (err error) {
	p.logStartup()
	if p.elector, err = election.New(p.options.election, p.kube.leases, p.log, p.metrics); err != nil {
		return fmt.Errorf("checking the --leader-elect flags: %w", err)
	}
	p.mux = newOpenHandler(p.elector, &p.synced)
	// Serve before the first call to Google, so that a slow dependency fails no liveness probe.
	stopServing, err := serve(p.options, p.mux, newProtectedHandler(p.metrics, p.options.profiling))
	if err != nil {
		return err
	}
	defer stopServing()

	err = p.reconcile(ctx)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (p *process) logStartup() {
	o := p.options
	p.log.Info("Starting", zap.String("version", version()), zap.String("cluster", o.clusterName),
		zap.Strings("controllers", o.controllers.enabled()))
	for _, warning := range p.conf.Warnings {
		p.log.Warn("Part of gce.conf has no effect", zap.String("file", o.cloudConfig), zap.String("detail", warning))
	}
	if len(o.ignoredFlags) > 0 {
		p.log.Info("Some flags are not needed here, and have no effect", zap.Strings("flags", o.ignoredFlags))
	}
	if o.podNetwork.routes && len(o.podNetwork.clusterCIDRs) == 0 {
		p.log.Warn("Without --cluster-cidr no routes are made. If Pods need none, set --configure-cloud-routes=false")
	}
}

// reconcile syncs the informers before it joins the election, so that whoever wins
// the Lease can act at once.
func (p *process) reconcile(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := p.conf.Complete(ctx); err != nil {
		return err
	}
	env, err := p.newEnv(ctx)
	if err != nil {
		return err
	}
	lead, err := p.newControllers(ctx, env)
	if err != nil {
		return err
	}
	if err := p.serveGuard(env); err != nil {
		return err
	}
	env.Informers.Start(ctx.Done())
	env.Informers.WaitForCacheSync(ctx.Done())
	if err := ctx.Err(); err != nil {
		return err
	}
	p.synced.Store(true)
	p.log.Info("Ready", zap.String("project", env.Cluster.Project), zap.String("region", env.Cluster.Region))
	return p.elector.Run(ctx, lead)
}
