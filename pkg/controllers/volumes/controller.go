// Package volumes gives PersistentVolumes on GCE disks their zone and region
// labels and their node affinity. It runs after a volume is created, so creating
// one never waits for GCE.
//
// An affinity cannot be corrected later. So a disk that must be looked up is found only on reads that began after
// its volume was seen, and the search waits for every usable zone, however slow.
package volumes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/diskref"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/health"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/patch"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// Controller reconciles PersistentVolumes.
type Controller struct {
	env       controllers.Env
	log       *zap.Logger
	informer  cache.SharedIndexInformer
	volumes   corelisters.PersistentVolumeLister
	warnings  *warnings.Board[string]
	rivals    *rivals.Tracker
	health    *health.Gauges[string]
	ownWrites *runner.OwnWrites[*corev1.PersistentVolume]

	// Set by Run.
	queue   *runner.Runner[string]
	watcher *gcecache.Watcher[string]
	gate    *settings.Gate[string]
}

// New returns a Controller.
func New(env controllers.Env) *Controller {
	informer := env.Informers.Core().V1().PersistentVolumes()
	return &Controller{
		env:       env,
		log:       env.Log.Named("volumes"),
		informer:  informer.Informer(),
		volumes:   informer.Lister(),
		warnings:  warnings.NewBoard[string](env.Events),
		rivals:    rivals.NewTracker(env, "volumes"),
		health:    health.New[string](env.Metrics, "volume"),
		ownWrites: &runner.OwnWrites[*corev1.PersistentVolume]{},
	}
}

// Run works until ctx ends, and returns once all its writes have.
func (c *Controller) Run(ctx context.Context) error {
	if !cache.WaitForCacheSync(ctx.Done(), c.informer.HasSynced) {
		return nil
	}
	c.queue = runner.New(runner.Options{
		Name: "volumes", Workers: 8, FirstRetry: 100 * time.Millisecond, LongestRetry: 5 * time.Minute,
		Log: c.log, Metrics: c.env.QueueMetrics,
	}, c.sync)
	c.watcher = gcecache.NewWatcher(c.env.Cache, c.queue.Wake)
	c.gate = settings.NewGate(c.env.Settings, c.queue.Wake)
	if _, err := c.informer.AddEventHandler(runner.OnChange(c.volumeChanged)); err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching PersistentVolumes: %w", err)
	}
	c.queue.Run(ctx)
	return nil
}

func (c *Controller) volumeChanged(before, after *corev1.PersistentVolume) {
	if before != nil && (after == nil || after.UID != before.UID) {
		c.warnings.Clear(before.Name)
		c.ownWrites.Forget(before.UID)
		c.queue.Add(before.Name)
	} else if diskref.OnGCE(after) {
		c.queue.Add(after.Name)
	}
}

func (c *Controller) sync(ctx context.Context, name string) error {
	view := c.watcher.View(name)
	defer view.Close()
	pv, err := c.volumes.Get(name)
	if err != nil || !diskref.OnGCE(pv) || pv.DeletionTimestamp != nil {
		c.warnings.Clear(name)
		c.health.Forget(name)
		return nil // A lister's only error is that the volume is gone.
	}

	pv = c.ownWrites.Latest(pv)
	changes, err := c.plan(view, pv)
	if problem, ok := errors.AsType[*problem](err); ok {
		c.report(pv, problem)
		return nil
	}
	if err != nil {
		// A volume that has had a Warning stays as it is while its disk is looked for again.
		if !c.warnings.Has(name) {
			c.health.Set(name, health.Status{State: health.Pending})
		}
		return err
	}
	c.warnings.Clear(name)
	status := health.Status{State: health.Ready}
	if err = c.apply(ctx, pv, changes); err != nil && !apierrors.IsConflict(err) {
		status = health.Status{Name: name, State: health.Failing, Reason: "UpdateFailed"}
	}
	c.health.Set(name, status)
	return err
}

func (c *Controller) plan(view *gcecache.View, pv *corev1.PersistentVolume) (changes, error) {
	disk, err := diskref.Of(pv, c.env.Cluster)
	if err != nil {
		return changes{}, newProblem(reasons.InvalidDiskReference, err.Error())
	}
	zones, err := declaredZones(pv, disk)
	if err == nil && zones == nil {
		zones, err = c.lookUp(view, pv, disk)
	}
	if err != nil {
		return changes{}, err
	}
	return planChanges(pv, disk, zones)
}

// lookUp first waits until the project and region have been checked. In a wrong one, a disk of
// the same name would give the volume an affinity that cannot be corrected.
func (c *Controller) lookUp(view *gcecache.View, pv *corev1.PersistentVolume, disk diskref.Ref) ([]string, error) {
	switch err := c.gate.Check(pv.Name, settings.Project, settings.Region); {
	case settings.IsContradiction(err):
		return nil, newProblem(settings.Reason, err.Error())
	case err != nil:
		return nil, err
	}
	return lookUpZones(view, disk)
}

func (c *Controller) report(pv *corev1.PersistentVolume, p *problem) {
	if wait := p.grace - time.Since(pv.CreationTimestamp.Time); p.grace > 0 && wait > 0 {
		c.queue.WakeAfter(pv.Name, wait)
		c.health.Set(pv.Name, health.Status{State: health.Pending})
		return
	}
	c.health.Set(pv.Name, health.Status{Name: pv.Name, State: health.Failing, Reason: p.Reason})
	c.warnings.Set(pv.Name, pv, p.Warning)
}

func (c *Controller) apply(ctx context.Context, pv *corev1.PersistentVolume, changes changes) error {
	if len(changes.labels) == 0 && changes.affinity == nil {
		return nil
	}
	write := rivals.Write{Object: pv, Field: "the zone and region labels"}
	if delay := c.rivals.Wait(write); delay > 0 {
		c.queue.WakeAfter(pv.Name, delay)
		return nil
	}
	after := pv.DeepCopy()
	after.Labels = labels.Merge(pv.Labels, changes.labels)
	after.Spec.NodeAffinity = cmp.Or(changes.affinity, after.Spec.NodeAffinity)
	stored, err := patch.Apply(ctx, c.env.Kube.CoreV1().PersistentVolumes(), pv, after)
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("setting the volume's topology: %w", err)
	}
	c.rivals.Wrote(write)
	c.ownWrites.Wrote(pv, stored)
	return nil
}
