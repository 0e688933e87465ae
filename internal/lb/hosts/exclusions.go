package hosts

import (
	"cmp"
	"maps"
	"math"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// A VM that GCE refused is left out for longer after each refusal. The first
// exclusion is short, since the fault may have been the group's and not the VM's.
const shortestExclusion, longestExclusion = 30 * time.Second, 10 * time.Minute

// Exclusion is why a VM is kept out of a group.
type Exclusion struct {
	Reason error
	Until  time.Time
	// Evicted means that the VM was a member already, and must leave.
	Evicted bool

	// backoff gives the length of the next exclusion.
	backoff wait.Backoff
}

// Exclusions holds the VMs that GCE will not have in a load-balanced group of ours. A VM can be in only
// one such group. GCE says so when the VM joins a group that is a backend, or when its group becomes one.
type Exclusions struct {
	mu      sync.Mutex
	byVM    map[gce.Key]Exclusion
	evicted func(zone string)
}

// NewExclusions returns an empty set.
func NewExclusions() *Exclusions { return &Exclusions{byVM: map[gce.Key]Exclusion{}} }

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
	first := wait.Backoff{Duration: shortestExclusion, Factor: 4, Cap: longestExclusion, Steps: math.MaxInt}
	backoff := cmp.Or(e.byVM[vm].backoff, first)
	until := time.Now().Add(backoff.Step())
	e.byVM[vm] = Exclusion{Reason: reason, Until: until, backoff: backoff}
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
	e.byVM[vm] = Exclusion{Reason: reason, Until: until, Evicted: true, backoff: wait.Backoff{Duration: longestExclusion}}
	e.mu.Unlock()
	if evicted != nil {
		evicted(vm.Zone)
	}
}

// Admit forgets the ended exclusions of VMs that GCE has added to their group.
func (e *Exclusions) Admit(vms []gce.Key) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, vm := range vms {
		if !time.Now().Before(e.byVM[vm].Until) {
			delete(e.byVM, vm)
		}
	}
}

// Remembers reports whether GCE refused a VM, and has not accepted it since.
func (e *Exclusions) Remembers(vm gce.Key) bool {
	exclusion, _ := e.Of(vm)
	return exclusion.Reason != nil
}

// Excludes reports whether a VM is kept out now.
func (e *Exclusions) Excludes(vm gce.Key) bool {
	_, excluded := e.Of(vm)
	return excluded
}

// Of returns a VM's latest exclusion, and whether that still lasts.
func (e *Exclusions) Of(vm gce.Key) (Exclusion, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	exclusion := e.byVM[vm]
	return exclusion, time.Now().Before(exclusion.Until)
}
