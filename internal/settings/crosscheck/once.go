package crosscheck

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// Once runs the checks on objects that the caller has listed. It returns when the
// evidence has been read, or with ctx's error.
func Once(ctx context.Context, client gce.API, cluster controllers.Cluster, opts Options, objects Objects) ([]*settings.Contradiction, error) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()

	cache := gcecache.New(client, gcecache.Options{Region: cluster.Region})
	running.Go(func() { cache.Run(ctx) })
	var routes routeList
	if opts.Routes {
		routes.follow(ctx, cache, cluster.NetworkProject, func() {})
	}
	var woken atomic.Bool
	watcher := gcecache.NewWatcher(cache, func(string) { woken.Store(true) })
	var results map[settings.Name]result
	err := wait.PollUntilContextCancel(ctx, debounce, true, func(context.Context) (done bool, err error) {
		woken.Store(false)
		view := watcher.View(allSettings)
		defer view.Close()
		e := &evidence{Options: opts, Objects: objects, cluster: cluster, view: view, routes: routes.snapshot(), checkUnused: true}
		results = e.check(results)
		// Go round again while a read is pending and has not failed, or if one ended during this round.
		reading := slices.ContainsFunc(cache.Backlogs(), func(b gcecache.Backlog) bool { return b.Err == nil })
		return !reading && !woken.Load(), nil
	})
	var status settings.Status
	status.Set(findings(results))
	return status.Contradictions(), err
}

func findings(results map[settings.Name]result) map[settings.Name]settings.Finding {
	all := map[settings.Name]settings.Finding{}
	for name, r := range results {
		all[name] = r.Finding
	}
	return all
}
