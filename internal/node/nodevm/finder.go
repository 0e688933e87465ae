package nodevm

import (
	"math"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// ShortestBoot is less than any VM takes from its creation until its kubelet has
// registered. So a read that began no more than this before a Node registered shows
// that Node's VM, and not only an earlier VM of its name.
const ShortestBoot = 10 * time.Second

// longestBoot is the age beyond which a Node's VM does not suggest that others are booting behind it.
const longestBoot = 10 * time.Minute

// startingBackoff spaces out the reads of a VM that is still starting.
var startingBackoff = wait.Backoff{Duration: 2 * time.Second, Factor: 2, Cap: time.Minute, Steps: math.MaxInt}

// Finder finds a Node's VM for a write that cannot be undone, such as a providerID or a pod range.
//
// The age of a read is measured from the Node's registration, not from the decision.
// A limit that moved with the clock could never be met while lists are slow.
type Finder struct {
	project string

	mu      sync.Mutex
	lookups map[string]lookup
	// lastBooted is the last VM that was found soon after it booted, and lastBootedAt is when.
	lastBooted   *gce.Instance
	lastBootedAt time.Time
}

// lookup is the state of one Node's search.
type lookup struct {
	uid types.UID
	// since is the earliest time at which a usable read may have begun.
	since time.Time
	// answered is when such reads first gave an answer.
	answered time.Time
	// retry is this search's copy of startingBackoff.
	retry wait.Backoff
}

// NewFinder returns a Finder for the cluster's project.
func NewFinder(project string) *Finder {
	return &Finder{project: project, lookups: map[string]lookup{}}
}

// Registered notes that a Node has just appeared. Our own clock is used, since the
// API server's may differ. Without this call the Node counts as new at its first Find.
func (f *Finder) Registered(node *corev1.Node) { f.update(node, func(*lookup) {}) }

// Find is the package's Find on reads that are recent enough. If retryIn is not zero,
// the VM is still starting, and the caller should ask again after that time.
func (f *Finder) Find(view *gcecache.View, node *corev1.Node, since time.Time) (match Match, retryIn time.Duration) {
	l := f.update(node, func(*lookup) {})
	if l.since.After(since) {
		since = l.since
	}
	match = Find(view, f.project, node, since)
	if l.answered.IsZero() {
		f.anticipate(view, node, match.VM)
	}
	if match.State == gcecache.Unknown && match.IdentityErr == nil {
		return match, 0
	}
	if l.answered.IsZero() {
		l = f.update(node, func(l *lookup) { l.answered = time.Now() })
	}

	switch waited := time.Since(l.answered); {
	case match.State != gcecache.Present:
		return match, 0
	case match.VM.Starting():
		gap := l.retry.Step()
		if waited < gap {
			return match, gap - waited
		}
		f.update(node, func(next *lookup) { next.since, next.answered, next.retry = time.Now(), time.Time{}, l.retry })
	case waited > ShortestBoot:
		// The answer has gone unused for so long that the VM may have been replaced since, so read it again.
		f.update(node, func(l *lookup) { l.since, l.answered = time.Now().Add(-ShortestBoot), time.Time{} })
	default:
		return match, 0
	}
	return f.Find(view, node, since)
}

// anticipate has booting VMs read ahead of their Nodes, once a second Node has closely followed a first.
// A lone Node thus costs no more than its own reads. vm is nil if it has not been found yet.
func (f *Finder) anticipate(view *gcecache.View, node *corev1.Node, vm *gce.Instance) {
	f.mu.Lock()
	// A Node that was there before the last one was served is part of a backlog, and says nothing of what is to come.
	// Its time has whole seconds only, and is by another clock.
	arrivedSince := node.CreationTimestamp.After(f.lastBootedAt.Add(-2 * time.Second))
	previous, recent := f.lastBooted, arrivedSince && time.Since(f.lastBootedAt) < ShortestBoot
	if vm != nil && time.Since(vm.Created) >= ShortestBoot && time.Since(vm.Created) < longestBoot {
		f.lastBooted, f.lastBootedAt = vm, time.Now()
	}
	f.mu.Unlock()
	if !recent || (vm != nil && vm.ID == previous.ID) {
		return
	}
	if declared, err := Declared(f.project, node); err == nil && (declared.Zone == "" || declared.Region == previous.Region) {
		view.PrefetchInstances(previous, declared.Zone)
	}
}

// Forget ends the search for a Node that is gone, or whose decision has been made.
func (f *Finder) Forget(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.lookups, name)
}

func (f *Finder) update(node *corev1.Node, change func(*lookup)) lookup {
	f.mu.Lock()
	defer f.mu.Unlock()
	l, known := f.lookups[node.Name]
	if !known || l.uid != node.UID {
		l = lookup{uid: node.UID, since: time.Now().Add(-ShortestBoot), retry: startingBackoff}
	}
	change(&l)
	f.lookups[node.Name] = l
	return l
}
