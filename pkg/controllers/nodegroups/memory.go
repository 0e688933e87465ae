package nodegroups

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// landing is how long a call whose outcome we missed is thought able to take effect.
const landing = 15 * time.Minute

// memory is what one leader knows of a NodeGroup beyond its status. Losing it
// costs time, never safety. Only the group's own sync touches it.
type memory struct {
	uid types.UID
	// outdated is the resource version that our last status write replaced.
	outdated string
	// since is the start of the oldest read that will do, and awaited says that the next answer is one we asked for.
	since   time.Time
	awaited bool

	// doubtUntil is when no call for status.creating can still take effect.
	doubtUntil time.Time
	// refused says that GCE turned the last call for status.creating down.
	refused bool
	// refusal is a failure that the status has yet to record.
	refusal verdict
	// clashed holds names of which some are taken, and clashes counts such finds in a row.
	clashed sets.Set[string]
	clashes int

	size sizeMemory

	// drains holds the last pass's result for each VM that is being removed.
	drains    map[string]drainResult
	nextDrain time.Time
	// deleteFailure is why the last deletion failed, if it did.
	deleteFailure verdict
}

func (c *Controller) memoryOf(group *v1alpha1.NodeGroup) *memory {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.memories[group.Name]
	if m == nil || m.uid != group.UID {
		// An earlier leader's call may be on its way.
		m = &memory{uid: group.UID, doubtUntil: time.Now().Add(landing), clashed: sets.New[string](), drains: map[string]drainResult{}}
		c.memories[group.Name] = m
	}
	return m
}

func (c *Controller) forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.memories, name)
}

// remember brings the memory in line with a plan whose status has been written.
func (j *job) remember(o observed, p plan) {
	m := j.memory
	m.refusal = verdict{}
	if !slices.Equal(p.status.Creating, o.Status.Creating) {
		m.refused, m.doubtUntil = false, time.Time{}
	}
	if p.status.Replicas >= o.Spec.Replicas {
		m.clashes = 0
		clear(m.clashed)
	}
	// Pods may arrive on a Node that is spared or uncordoned, so its drain no longer counts.
	cordoned := sets.New(namesOf(o.where(func(vm member) bool { return vm.node != nil && vm.node.Spec.Unschedulable }))...)
	draining := cordoned.Intersection(sets.New(p.status.Removing...))
	maps.DeleteFunc(m.drains, func(name string, _ drainResult) bool { return !draining.Has(name) })
}

func (m *memory) clash(names []string) {
	if len(names) > 0 {
		m.clashes++
		m.clashed.Insert(names...)
	}
}
