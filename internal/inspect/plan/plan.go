// Package plan finds what the controllers would change, by letting them run in a
// rehearsal: on a Compute client that sends no write, and a copy of Kubernetes in memory.
package plan

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/trim"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/clusterid"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// Options say what to rehearse, and on which cluster.
type Options struct {
	GCE *gce.Rehearsal
	// Kube and Dynamic are only listed from. No controller gets them.
	Kube           kubernetes.Interface
	Dynamic        dynamic.Interface
	Cluster        controllers.Cluster
	InstancePrefix string
	Leaks          LeakRules
	// Manifests may be nil.
	Manifests *Manifests
	Log       *zap.Logger
	// Build makes the controllers.
	Build func(controllers.Env) []Controller
}

// Controller is one of the real controllers. Its Run must run at least one [runner.Runner], or return.
type Controller interface {
	Run(context.Context) error
}

// Make rehearses until the controllers have done all that they can, or ctx ends. A Plan
// that is not complete still holds the changes that were found.
func Make(ctx context.Context, opts Options) (*Plan, error) {
	// GCE is listed before Kubernetes. Otherwise a Service made between the two would seem to have leaked its parts.
	found, err := listCandidates(ctx, opts)
	if err != nil {
		return nil, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	kube, events := newKubeCopy(ctx, opts, abort), &recorder{}
	work := newActivity(runner.NewMetrics(prometheus.NewRegistry()))
	env := newEnv(opts, kube, events, work)
	var ids *clusterid.Source
	if opts.Leaks.LoadBalancers {
		ids = clusterid.New(env)
	}
	r := &rehearsal{env: env, work: work, kube: kube, gce: opts.GCE}
	left := r.run(ctx, opts.Build(env))
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, context.DeadlineExceeded) {
		return nil, cause
	}

	// Under a wrong setting, the plan lacks what is held back, and live resources would look like leaks.
	for _, contradiction := range env.Settings.Contradictions() {
		left.unfinished = append(left.unfinished, contradiction.Error())
	}
	writes, changes := opts.GCE.Writes(), kube.changes()
	refused := opts.Manifests.addOutcomes(changes, kube)
	p := &Plan{
		Complete: len(left.unfinished) == 0, Objects: slices.Concat(events.addTo(changes), gceChanges(writes)), Refused: refused,
		Unfinished: left.unfinished, Blocked: left.blocked, Notes: slices.Concat(opts.Manifests.notes(kube.hasCopied), found.notes),
	}
	if p.Complete {
		p.Notes = append(p.Notes, left.later...)
		search := &leakSearch{Options: opts, kube: kube.client, ids: ids}
		p.Leaks, err = search.run(ctx, found.resources, writes)
		p.Notes = append(p.Notes, search.notes...)
	}
	p.notePlaceholders(writes)
	// A script should find an empty list, not null.
	p.Objects, p.Leaks = append([]Object{}, p.Objects...), append([]Leak{}, p.Leaks...)
	return p, err
}

func newEnv(opts Options, kube *kubeCopy, events *recorder, work *activity) controllers.Env {
	return controllers.Env{
		Kube:      kube.client,
		Dynamic:   kube.dynamic,
		Informers: informers.NewSharedInformerFactoryWithOptions(kube.client, 0, informers.WithTransform(trim.Object)),
		// Kubernetes stands still in a rehearsal, so GCE is not refreshed either.
		Cache: gcecache.New(opts.GCE, gcecache.Options{
			Region: opts.Cluster.Region, InstancePrefix: opts.InstancePrefix, Refresh: 24 * time.Hour, Log: opts.Log,
		}),
		Events:       events,
		Log:          opts.Log,
		QueueMetrics: work,
		Cluster:      opts.Cluster,
		Settings:     &settings.Status{},
		Rehearsal:    true,
	}
}
