package crosscheck

import (
	"context"
	"maps"
	"sync"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// routeList follows all the routes of the network's project, whatever their names.
type routeList struct {
	mu     sync.Mutex
	routes map[string]*gce.Route
	listed bool
}

// follow calls changed after the first complete list, and after each change from then until ctx ends.
func (l *routeList) follow(ctx context.Context, cache *gcecache.Cache, project string, changed func()) {
	l.update(func() { l.routes = map[string]*gce.Route{} })
	err := cache.Follow(ctx, gce.KindRoute, gce.Global(project), "", func(name string, resource gce.Resource) {
		l.update(func() {
			delete(l.routes, name)
			if route, present := resource.(*gce.Route); present {
				l.routes[name] = route
			}
			if l.listed {
				changed()
			}
		})
	})
	if err == nil {
		l.update(func() { l.listed = true })
		changed()
	}
}

func (l *routeList) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// snapshot returns nil until the first list has ended.
func (l *routeList) snapshot() map[string]*gce.Route {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.listed {
		return nil
	}
	return maps.Clone(l.routes)
}
