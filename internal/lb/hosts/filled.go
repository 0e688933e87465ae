package hosts

import (
	"slices"
	"sync"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Filled tells the controller that builds load balancers which endpoint groups
// have their share of the hosts, so that it sends no traffic to a backend service too early.
type Filled struct {
	mu        sync.Mutex
	byService map[string][]gce.Key
	changed   func(service string)
}

// Subscribe has changed called with the key of each Service whose groups have changed.
func (f *Filled) Subscribe(changed func(service string)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changed = changed
}

// Set replaces the filled groups of a Service.
func (f *Filled) Set(service string, groups []gce.Key) {
	f.mu.Lock()
	old, changed := f.byService[service], f.changed
	if f.byService[service] = groups; len(groups) == 0 {
		delete(f.byService, service)
	}
	f.mu.Unlock()
	if !slices.Equal(old, groups) && changed != nil {
		changed(service)
	}
}

// Of returns the filled groups of a Service.
func (f *Filled) Of(service string) []gce.Key {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byService[service]
}
