package nodegroups

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// memory is what one leader knows of a NodeGroup beyond its status. A new leader starts without it,
// which can delay work but is safe. Only the group's own sync touches it.
type memory struct {
	uid types.UID
	// since is when the read of the group must have begun, at the earliest.
	since time.Time
	// rereading means that the last sync asked for a read, so that the next answer is fresh.
	rereading bool

	// lastCreate is the last time at which a createInstances call for status.creating may have been running.
	// It is zero if GCE cannot have accepted any.
	lastCreate time.Time
	// refused means that GCE rejected the last call for status.creating.
	refused bool
	// createFailure is a failure to create VMs that the status has yet to record.
	createFailure readiness
	// clashed holds the names of the calls that failed because some name was taken.
	// clashes counts those failures since the group last had all its VMs.
	clashed sets.Set[string]
	clashes int

	// malformedVersion is the last resource version that was reported as malformed.
	malformedVersion string

	size sizeMemory

	// loads holds what was last seen on the Nodes that could be removed.
	loads map[types.UID]load
	// drains holds the last pass's result for each VM that is being removed.
	drains    map[string]drainResult
	nextDrain time.Time
	// deleteFailure is why the last deletion failed, if it did.
	deleteFailure readiness
}

func (c *Controller) memoryOf(group *v1alpha1.NodeGroup) *memory {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.memories[group.Name]
	if m == nil || m.uid != group.UID {
		m = &memory{uid: group.UID, clashed: sets.New[string](), drains: map[string]drainResult{}, loads: map[types.UID]load{}}
		// An earlier leader may have sent the recorded names just before it stopped.
		m.lastCreate = time.Now()
		c.memories[group.Name] = m
	}
	return m
}

func (c *Controller) forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.memories, name)
	c.health.Forget(name)
}

// remember brings the memory in line with a plan whose status has been written.
func (s *groupSync) remember(o observed, p plan) {
	m := s.memory
	m.createFailure = readiness{}
	if !slices.Equal(p.status.Creating, o.Status.Creating) {
		m.refused, m.lastCreate = false, time.Time{}
	}
	if p.status.Replicas >= o.Spec.Replicas {
		m.clashes = 0
		clear(m.clashed)
	}
	// Pods may arrive on a Node that is spared or uncordoned, so its drain no longer counts.
	cordoned := o.where(func(vm member) bool { return vm.node != nil && vm.node.Spec.Unschedulable })
	draining := sets.New(namesOf(cordoned)...).Intersection(sets.New(p.status.Removing...))
	maps.DeleteFunc(m.drains, func(name string, _ drainResult) bool { return !draining.Has(name) })
}

// clash records a call that failed because one of these names was taken.
func (m *memory) clash(names []string) {
	if len(names) > 0 {
		m.clashes++
		m.clashed.Insert(names...)
	}
}
