// Package catchup makes a new leader wait until its informers know all that the last one did.
//
// A standby's watch can stall without an error. Acting on it, a new leader would delete
// the route of a Node that it has not heard of, and rebuild the load balancer of a deleted Service.
package catchup

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
)

const (
	pageSize     = 500
	pollInterval = 20 * time.Millisecond
	// stallTime is how long an informer may take to catch up before its watch is taken to have stalled.
	stallTime = 5 * time.Second
	listRetry = time.Second
	// pageTimeout is the API server's own default limit. Whatever has stalled a watch may stall a list too.
	pageTimeout = time.Minute
)

// Source is an informer, and the way to list what it watches.
type Source struct {
	Resource string
	Informer cache.SharedIndexInformer
	List     pager.ListPageFunc
}

// SourceOf adapts the List method of a typed client.
func SourceOf[L runtime.Object](resource string, informer cache.SharedIndexInformer, list func(context.Context, metav1.ListOptions) (L, error)) Source {
	return Source{resource, informer, func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) { return list(ctx, opts) }}
}

// Waiter waits for informers.
type Waiter struct {
	log    *zap.Logger
	behind prometheus.Gauge
	// rewatch ends the open watches, so that the informers open new ones. It may be nil.
	rewatch func()
}

// NewWaiter returns a Waiter.
func NewWaiter(log *zap.Logger, metrics prometheus.Registerer, rewatch func()) *Waiter {
	return &Waiter{log: log, rewatch: rewatch, behind: promauto.With(metrics).NewGauge(prometheus.GaugeOpts{
		Name: "gce_reconciler_informers_behind",
		Help: "Informers that a new leader still waits for. It does nothing until they have caught up with the API server.",
	})}
}

// Wait returns once each informer is at least as new as a consistent list that began after the call, or when ctx ends.
func (w *Waiter) Wait(ctx context.Context, sources []Source) {
	var running sync.WaitGroup
	for _, source := range sources {
		w.behind.Inc()
		running.Go(func() {
			defer w.behind.Dec()
			// Each attempt lists afresh, since an informer that has passed the last list may never match it.
			_ = wait.PollUntilContextCancel(ctx, listRetry, true, func(ctx context.Context) (bool, error) { return w.attempt(ctx, source), nil })
		})
	}
	running.Wait()
}

func (w *Waiter) attempt(ctx context.Context, source Source) (caughtUp bool) {
	log := w.log.With(zap.String("resource", source.Resource))
	listed, err := list(ctx, source)
	if err != nil {
		if ctx.Err() == nil {
			log.Warn("Leading, but not acting until the API server answers a list", zap.Error(err))
		}
		return false
	}
	err = wait.PollUntilContextTimeout(ctx, pollInterval, stallTime, true, func(context.Context) (bool, error) {
		return source.Informer.HasSynced() && listed.knownTo(source.Informer.GetStore()), nil
	})
	if err != nil && ctx.Err() == nil {
		log.Warn("Leading, but not acting until an informer has caught up; watching anew")
		if w.rewatch != nil {
			w.rewatch()
		}
	}
	return err == nil
}

// snapshot holds the resource version of a list, and that of each object in it.
type snapshot struct {
	version string
	objects map[string]string
}

// list sends no resource version, which makes the read consistent.
func list(ctx context.Context, source Source) (snapshot, error) {
	s := snapshot{objects: map[string]string{}}
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		ctx, cancel := context.WithTimeout(ctx, pageTimeout)
		defer cancel()
		page, err := source.List(ctx, opts)
		if err == nil {
			s.version = page.(metav1.ListInterface).GetResourceVersion()
		}
		return page, err
	})
	// Whole objects are large, so one page is held at a time.
	pages.PageSize, pages.PageBufferSize = pageSize, 0
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		object := item.(metav1.Object)
		s.objects[cache.MetaObjectToName(object).String()] = object.GetResourceVersion()
		return nil
	})
	return s, err
}

// knownTo falls back on comparing objects, because an informer's resource
// version does not advance while only other resources change.
func (s snapshot) knownTo(store cache.Store) bool {
	order, err := resourceversion.CompareResourceVersion(store.LastStoreSyncResourceVersion(), s.version)
	if err == nil && order >= 0 {
		return true
	}
	items := store.List()
	return len(items) == len(s.objects) && !slices.ContainsFunc(items, func(item any) bool {
		object := item.(metav1.Object)
		version, listed := s.objects[cache.MetaObjectToName(object).String()]
		return !listed || version != object.GetResourceVersion()
	})
}
