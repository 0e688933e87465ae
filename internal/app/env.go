package app

import (
	"context"
	"fmt"
	"os"

	"k8s.io/client-go/informers"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/trim"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

func (p *process) newEnv(ctx context.Context) (controllers.Env, error) {
	client, err := p.newGCEClient(ctx)
	if err != nil {
		return controllers.Env{}, err
	}
	cluster, err := p.cluster(ctx, client)
	if err != nil {
		return controllers.Env{}, err
	}
	return controllers.Env{
		Kube:       p.kube.controllers,
		NodeGroups: p.kube.nodeGroups,
		Dynamic:    p.kube.dynamic,
		Informers:  informers.NewSharedInformerFactoryWithOptions(trim.Pages(p.kube.controllers), 0, informers.WithTransform(trim.Object)),
		Cache: gcecache.New(client, gcecache.Options{
			Region:         cluster.Region,
			InstancePrefix: p.conf.InstancePrefix,
			Refresh:        p.options.refreshInterval,
			Log:            p.log.Named("gcecache"),
			Metrics:        p.metrics,

			Project:            cluster.Project,
			NetworkProject:     cluster.NetworkProject,
			EventsSubscription: p.options.subscription,
		}),
		Events:       newRecorder(ctx, p.kube.events, p.elector),
		Log:          p.log,
		Metrics:      p.metrics,
		QueueMetrics: runner.NewMetrics(p.metrics),
		Cluster:      cluster,
	}, nil
}

func (p *process) newGCEClient(ctx context.Context) (*gce.Client, error) {
	opts, err := p.authorizedGCEOptions(ctx)
	if err != nil {
		return nil, err
	}
	return gce.New(ctx, opts)
}

func (p *process) authorizedGCEOptions(ctx context.Context) (opts gce.Options, err error) {
	opts = p.gceOptions()
	opts.Endpoint = p.conf.Endpoint
	opts.TokenSource, err = p.conf.TokenSource(ctx)
	return opts, err
}

func (p *process) gceOptions() gce.Options {
	return gce.Options{
		UserAgent:     userAgent(),
		Budgets:       p.options.budgets.perBucket(),
		FilterLocally: p.options.filterLocally,
		Log:           p.log.Named("gce"),
		Metrics:       p.metrics,

		PubSubEmulatorHost: os.Getenv("PUBSUB_EMULATOR_HOST"),
	}
}

func (p *process) cluster(ctx context.Context, client *gce.Client) (c controllers.Cluster, err error) {
	c = controllers.Cluster{Region: p.conf.Region(), Network: p.conf.Network, Subnetwork: p.conf.Subnetwork}
	if c.Project, err = projectID(ctx, client, p.conf.Project); err != nil {
		return c, err
	}
	c.NetworkProject = c.Project
	if p.conf.NetworkProject != p.conf.Project {
		c.NetworkProject, err = projectID(ctx, client, p.conf.NetworkProject)
	}
	return c, err
}

// projectID is the only Compute call that a standby makes, and only for a
// project given by number. Failure is fatal: the number would otherwise end up
// in providerIDs, which cannot be changed.
func projectID(ctx context.Context, client *gce.Client, project string) (string, error) {
	id, err := client.ProjectID(ctx, project)
	if err != nil {
		return "", fmt.Errorf("finding the ID of project number %s (gce.conf can give the ID instead): %w", project, err)
	}
	return id, nil
}
