// Package attachlimits publishes each Node's limit on attached disks where the
// PD CSI driver and the scheduler read it.
package attachlimits

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

const workers = 16

// Auto is the Options.Limit that goes by each Node's machine type.
const Auto = int(attachlimit.Auto)

// Options say which limit applies, and who writes it first.
type Options struct {
	// Limit is for Nodes without the annotation: a number of disks, Auto, or zero for none.
	Limit int
	// AfterJoining leaves uninitialised Nodes alone, as their initialiser calls Joining.
	AfterJoining bool
	// NodeMetrics adds a series for each Node.
	NodeMetrics bool
}

// Controller reconciles attach limits.
type Controller struct {
	env      controllers.Env
	opts     Options
	setting  attachlimit.Setting
	informer cache.SharedIndexInformer
	nodes    corelisters.NodeLister
	warnings *warnings.Board[string]
	rivals   *rivals.Tracker

	nodeWrites    runner.OwnWrites[*corev1.Node]
	csiNodeWrites runner.OwnWrites[*storagev1.CSINode]
	// joinStarted holds, by UID, when Joining was first asked about a Node.
	joinStarted *utilcache.Expiring
	// storage is nil until some Node has a limit.
	storage atomic.Pointer[storage]
	// retryCountAt is when, in Unix nanoseconds, to try changing a CSINode again after the API server
	// has refused. It spares the server a refused write for each Node.
	retryCountAt atomic.Int64

	// Set by Run.
	queue        *runner.Runner[string]
	watcher      *gcecache.Watcher[string]
	watchStorage func() (*storage, error)
}

// New returns a Controller.
func New(env controllers.Env, opts Options) *Controller {
	informer := env.Informers.Core().V1().Nodes()
	c := &Controller{
		env: env, opts: opts, setting: attachlimit.Setting(opts.Limit),
		informer: informer.Informer(), nodes: informer.Lister(), warnings: warnings.NewBoard[string](env.Events),
		rivals: rivals.NewTracker(env, "attachlimits"), joinStarted: utilcache.NewExpiring(),
	}
	if env.Metrics != nil {
		env.Metrics.MustRegister(newCollector(c))
	}
	return c
}

// Run works until ctx ends, and returns once all its writes have.
func (c *Controller) Run(ctx context.Context) error {
	if !cache.WaitForCacheSync(ctx.Done(), c.informer.HasSynced) {
		return nil
	}
	c.queue = runner.New(runner.Options{
		Name: "attach-limits", Workers: workers, FirstRetry: time.Second, LongestRetry: time.Minute,
		Log: c.env.Log.Named("attachlimits"), Metrics: c.env.QueueMetrics,
	}, c.sync)
	c.watcher = gcecache.NewWatcher(c.env.Cache, c.queue.Wake)
	c.watchStorage = sync.OnceValues(func() (*storage, error) {
		s, err := watchStorage(ctx, c.env.Informers, c.csiNodeChanged)
		c.storage.Store(s)
		return s, err
	})
	if _, err := c.informer.AddEventHandler(runner.OnChange(c.nodeChanged)); err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching Nodes: %w", err)
	}
	c.queue.Run(ctx)
	return nil
}

func (c *Controller) csiNodeChanged(before, after *storagev1.CSINode) {
	if before != nil && (after == nil || after.UID != before.UID) {
		c.csiNodeWrites.Forget(before.UID)
	}
	c.queue.Wake(cmp.Or(after, before).Name)
}

func (c *Controller) nodeChanged(before, after *corev1.Node) {
	if before != nil && (after == nil || after.UID != before.UID) {
		c.nodeWrites.Forget(before.UID)
	}
	switch {
	case !c.concerns(before) && !c.concerns(after):
	case after == nil:
		c.queue.Add(before.Name)
	case before == nil || !maps.Equal(before.Annotations, after.Annotations) || !maps.Equal(before.Labels, after.Labels) ||
		nodevm.Uninitialized(before) != nodevm.Uninitialized(after):
		c.queue.Add(after.Name)
	}
}

func (c *Controller) concerns(node *corev1.Node) bool {
	if node == nil || !nodevm.Managed(node) {
		return false
	}
	setting, err := c.setting.For(node)
	return err != nil || setting != attachlimit.None || attachlimit.Published(node) != attachlimit.None
}

func (c *Controller) sync(ctx context.Context, name string) error {
	view := c.watcher.View(name)
	defer view.Close()
	node, err := c.nodes.Get(name)
	if err == nil {
		node = c.nodeWrites.Latest(node)
	}
	if !c.concerns(node) {
		c.warnings.Clear(name)
		return nil
	}
	if c.opts.AfterJoining && nodevm.Uninitialized(node) {
		return nil
	}
	storage, err := c.watchStorage()
	if err != nil {
		return err
	}

	var found []warnings.Warning
	setting, err := c.setting.For(node)
	if err != nil {
		found = append(found, warnings.Warning{Reason: reasons.InvalidAttachLimit, Message: err.Error()})
	}
	f := c.observe(view, storage, node, setting)
	if f.readErr != nil {
		found = append(found, unknownLimit(node, f))
	}
	more, err := c.publish(ctx, node, f)
	if !errors.Is(err, runner.ErrWaiting) || f.readErr != nil {
		c.warnings.Set(name, node, append(found, more...)...)
	}
	return err
}
