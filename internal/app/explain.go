package app

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/gce-reconciler/gce-reconciler/internal/inspect/explain"
	"github.com/gce-reconciler/gce-reconciler/internal/inspect/plan"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

func newExplainCommand() *cobra.Command {
	var target explain.Target
	t := &tool{timeout: 2 * time.Minute}
	t.prepare = func(_ *cobra.Command, args []string) (err error) {
		if t.cloudConfig == "" {
			t.workload = cmp.Or(t.workload, "deployment/"+component)
		}
		target, err = explain.ParseTarget(args, t.defaultNamespace())
		return err
	}
	t.inspect = func(p *process, ctx context.Context) (result, exitStatus, error) { return p.explain(ctx, target) }
	cmd := t.command(&cobra.Command{
		Use:   "explain service/NAME | node/NAME | pv/NAME",
		Args:  cobra.ArbitraryArgs,
		Short: "Print an object's GCE resources, and what is wrong or pending",
		Long: `Print the chain from a Service, Node or PersistentVolume to its GCE resources, with
backend health, and say what is wrong or pending. It only reads.

Without --cloud-config, --from defaults to deployment/gce-reconciler.
It exits with 0 if all is well, 2 if something is wrong or pending, and 1 for an error.`,
		Example: `  reconciler explain service/web --namespace shop
  reconciler explain node/worker-1 --from daemonset/cloud-controller-manager`,
	})
	t.addNamespaceFlag("The Service's namespace. Defaults to the context's.")
	return cmd
}

func (p *process) explain(ctx context.Context, target explain.Target) (result, exitStatus, error) {
	opts, err := p.planOptions(ctx)
	if err != nil {
		return nil, 0, err
	}
	routes := p.options.podNetwork.makesRoutes()
	p.options.keepControllersOf(target.Kind)
	report, err := explain.Explain(ctx, explain.Options{
		GCE: opts.GCE.Client, Kube: opts.Kube, Cluster: opts.Cluster,
		Ownership:     names.Ownership{ILBSubsets: p.conf.ILBSubsets, ClusterUID: p.options.backendServices.uid},
		SkipFirewalls: p.conf.SkipFirewalls, Routes: routes,
		Plan: func(ctx context.Context) (*plan.Plan, error) { return plan.Make(ctx, opts) },
	}, target)
	if err != nil || report.Settled() {
		return report, 0, err
	}
	return report, exitFindings, nil
}

// keepControllersOf spares a rehearsal the controllers that do nothing about a kind of object.
func (o *options) keepControllersOf(kind string) {
	kept := map[string][]string{
		explain.Service:          {serviceController},
		explain.PersistentVolume: {volumeController},
		explain.Node:             {nodeController, lifecycleController, ipamController, routeController, attachLimitController, serviceController},
	}[kind]
	enabled := o.controllers.enabled()
	o.controllers = append(selection{}, slices.DeleteFunc(enabled, func(name string) bool { return !slices.Contains(kept, name) })...)
	o.podNetwork.allocate = o.podNetwork.allocate && o.controllers.has(ipamController)
	o.podNetwork.routes = o.podNetwork.routes && o.controllers.has(routeController)
}
