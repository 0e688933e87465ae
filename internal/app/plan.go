package app

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
	"github.com/gce-reconciler/gce-reconciler/internal/inspect/doctor"
	"github.com/gce-reconciler/gce-reconciler/internal/inspect/plan"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/routes"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func newPlanCommand() *cobra.Command {
	var files []string
	var manifests *plan.Manifests
	t := &tool{timeout: 5 * time.Minute}
	t.prepare = func(cmd *cobra.Command, args []string) (err error) {
		if len(files) == 0 {
			return noArguments(cmd, args)
		}
		// The arguments are what a shell makes of -f *.yaml.
		manifests, err = plan.ReadManifests(append(files, args...), cmd.InOrStdin(), t.defaultNamespace())
		return err
	}
	t.inspect = func(p *process, ctx context.Context) (result, exitStatus, error) { return p.plan(ctx, manifests) }
	cmd := t.command(&cobra.Command{
		Use:   "plan [-f FILE...]",
		Args:  cobra.ArbitraryArgs,
		Short: "Print what the controllers would change, and change nothing",
		Long: `Print what the controllers would change, now or once some manifests are applied. It only reads.

It exits with 0 for no changes, 2 for changes, and 1 for an error or an incomplete plan.
With -f, it exits with 3 if traffic stops, an IP changes or a Service would be refused.`,
		Example: `  reconciler plan --from deployment/gce-reconciler
  reconciler plan --from deployment/gce-reconciler -f service.yaml
  reconciler plan --cloud-config gce.conf --configure-cloud-routes=false`,
	})
	t.flags.StringArrayVarP(&files, "filename", "f", nil, "Manifests to take as applied: a file, a directory, or - for standard input.")
	t.addNamespaceFlag("The namespace of the Services in those manifests that name none. Defaults to the context's.")
	return cmd
}

func (p *process) plan(ctx context.Context, manifests *plan.Manifests) (result, exitStatus, error) {
	opts, err := p.planOptions(ctx)
	if err != nil {
		return nil, 0, err
	}
	opts.Leaks, opts.Manifests = p.leakRules(opts.Cluster), manifests
	made, err := plan.Make(ctx, opts)
	if err != nil {
		return nil, 0, err
	}
	switch stopped, moved := made.Disrupted(); {
	case !made.Complete:
		return made, exitFailed, nil
	case manifests != nil && len(stopped)+len(moved)+len(made.Refused) > 0:
		return made, exitDisruption, nil
	case made.HasChanges():
		return made, exitFindings, nil
	default:
		return made, 0, nil
	}
}

// planOptions connects to both APIs.
func (p *process) planOptions(ctx context.Context) (opts plan.Options, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w\nreconciler doctor, with the same flags, suggests a fix", err)
		}
	}()
	if p.conf == nil {
		if p.conf, err = gceconf.Load(p.options.cloudConfig); err != nil {
			return opts, fmt.Errorf("reading --cloud-config: %w", err)
		}
	}
	if p.kube, err = newKubeClients(p.options); err != nil {
		return opts, err
	}
	opts = plan.Options{
		Kube: p.kube.controllers, Dynamic: p.kube.dynamic,
		InstancePrefix: p.conf.InstancePrefix, Log: p.log, Build: p.rehearsed,
	}
	gceOptions, err := p.authorizedGCEOptions(ctx)
	if err != nil {
		return opts, err
	}
	if opts.GCE, err = gce.NewRehearsal(ctx, gceOptions); err != nil {
		return opts, err
	}
	if opts.Cluster, err = p.reach(ctx, opts.GCE.Client); err != nil {
		return opts, err
	}
	return opts, p.options.readClusterUID(ctx, opts.Kube)
}

// reach fails early if a server does not answer. The rehearsal would wait for it until --timeout.
func (p *process) reach(ctx context.Context, client *gce.Client) (cluster controllers.Cluster, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*doctor.ReachTimeout)
	defer cancel()
	if err := p.kube.controllers.Discovery().RESTClient().Get().AbsPath("/version").Do(ctx).Error(); err != nil {
		return cluster, fmt.Errorf("reaching the API server: %w", err)
	}
	if err := p.conf.Complete(ctx); err != nil {
		return cluster, err
	}
	if cluster, err = p.cluster(ctx, client); err != nil {
		return cluster, err
	}
	if _, err := client.ListZones(ctx, gce.Regional(cluster.Project, cluster.Region)); err != nil {
		return cluster, fmt.Errorf("reaching GCE: %w", err)
	}
	return cluster, nil
}

func (p *process) leakRules(cluster controllers.Cluster) plan.LeakRules {
	o := p.options
	balancers := o.controllers.has(serviceController)
	return plan.LeakRules{
		LoadBalancers: balancers,
		ClusterUID:    o.backendServices.uid,
		Firewalls:     balancers && !p.conf.SkipFirewalls,
		Route:         routes.Resembles(cluster, routes.Options{ClusterName: o.clusterName, ClusterCIDRs: o.podNetwork.clusterCIDRs}),
		RoutesNeeded:  o.podNetwork.makesRoutes(),
	}
}

// rehearsed builds every selected controller, whatever this account may do.
func (p *process) rehearsed(env controllers.Env) (built []plan.Controller) {
	p.options.deletionsPerMinute = math.MaxInt // The cap only delays deletions, and a plan shows them all.
	w := wiring{options: p.options, conf: p.conf, env: env, selected: append(selection{}, p.options.controllers.enabled()...)}
	for _, c := range w.controllers() {
		built = append(built, c)
	}
	return built
}
