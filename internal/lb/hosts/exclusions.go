package hosts

import (
	"maps"
	"sync"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// A VM that GCE refused is left out for shortestExclusion, and for longer after each
// further refusal. The first may have been about the group, and not about the VM.
const shortestExclusion, longestExclusion = 30 * time.Second, 10 * time.Minute

// Exclusion is why a VM is kept out of its zone's instance group.
type Exclusion struct {
	Reason error
	Until  time.Time
	// Evicted means that the VM was a member already, and must leave.
	Evicted bool

	length time.Duration
}

// Exclusions holds the VMs that GCE will not have in a load-balanced group of ours. A VM can be in only
// one such group. GCE says so when the VM joins a group that is a backend, or when its group becomes one.
type Exclusions struct {
	mu      sync.Mutex
	byVM    map[gce.Key]Exclusion
	evicted func(zone string)
}

// Subscribe has evicted called with the zone of each VM that must leave its group.
func (e *Exclusions) Subscribe(evicted func(zone string)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.evicted = evicted
}

// Refuse records that GCE would not add a VM to its group.
func (e *Exclusions) Refuse(vm gce.Key, reason error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	maps.DeleteFunc(e.byVM, func(_ gce.Key, old Exclusion) bool { return time.Since(old.Until) > longestExclusion })
	length := min(max(4*e.byVM[vm].length, shortestExclusion), longestExclusion)
	e.byVM[vm] = Exclusion{Reason: reason, Until: time.Now().Add(length), length: length}
}

// Evict records that a member keeps its group from becoming a backend.
func (e *Exclusions) Evict(vm gce.Key, reason error) {
	e.mu.Lock()
	until, evicted := time.Now().Add(longestExclusion), e.evicted
	// GCE names one VM at a time, and those that it named before must stay out until it has named the last.
	for other, old := range e.byVM {
		if old.Evicted && time.Now().Before(old.Until) {
			old.Until = until
			e.byVM[other] = old
		}
	}
	e.byVM[vm] = Exclusion{Reason: reason, Until: until, Evicted: true, length: longestExclusion}
	e.mu.Unlock()
	if evicted != nil {
		evicted(vm.Zone)
	}
}

// Of returns a VM's exclusion, if it has one now.
func (e *Exclusions) Of(vm gce.Key) (Exclusion, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	exclusion := e.byVM[vm]
	return exclusion, time.Now().Before(exclusion.Until)
}
