package routes

import (
	"cmp"
	"net/netip"
	"slices"
	"sync"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// table indexes the routes of the network's project, whoever owns them.
type table struct {
	mu            sync.Mutex
	byName        map[string]*gce.Route
	byDestination map[netip.Prefix][]*gce.Route
	// vms holds, by route name, the VM that a next hop given by address was last seen to be.
	vms map[string]gce.Key
}

func newTable() *table {
	return &table{byName: map[string]*gce.Route{}, byDestination: map[netip.Prefix][]*gce.Route{}, vms: map[string]gce.Key{}}
}

// set stores a route, or with nil removes it, and returns the destinations that this touches.
func (t *table) set(name string, route *gce.Route) (touched []netip.Prefix) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if old := t.byName[name]; old != nil {
		t.remove(old)
		touched = append(touched, old.Destination)
	}
	if route != nil {
		t.byName[name] = route
		t.byDestination[route.Destination] = append(t.byDestination[route.Destination], route)
		touched = append(touched, route.Destination)
	}
	return touched
}

func (t *table) remove(route *gce.Route) {
	delete(t.byName, route.Name)
	delete(t.vms, route.Name)
	rest := slices.DeleteFunc(t.byDestination[route.Destination], func(r *gce.Route) bool { return r == route })
	if t.byDestination[route.Destination] = rest; len(rest) == 0 {
		delete(t.byDestination, route.Destination)
	}
}

func (t *table) named(name string) *gce.Route {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byName[name]
}

func (t *table) to(destination netip.Prefix) []*gce.Route {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.byDestination[destination])
}

func (t *table) setNextHop(route *gce.Route, vm gce.Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byName[route.Name] == route {
		t.vms[route.Name] = vm
	}
}

// nextHop returns the VM that a route leads to. If only its address is known, that is the name of a Key without a zone.
func (t *table) nextHop(route *gce.Route) gce.Key {
	if !route.NextHopIP.IsValid() {
		return route.NextHop
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return cmp.Or(t.vms[route.Name], gce.Key{Name: route.NextHopIP.String()})
}
