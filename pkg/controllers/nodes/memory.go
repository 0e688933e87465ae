package nodes

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// formerVMsKept is how long a deleted Node's VM is remembered.
const formerVMsKept = 24 * time.Hour

// memory holds what one sync of a Node leaves for the next. Losing it at a restart is safe,
// because a new leader starts on fresh reads.
type memory struct {
	// formerVMs holds the ids of the VMs whose Node was deleted.
	formerVMs *utilcache.Expiring

	mu     sync.Mutex
	byName map[string]nodeMemory
}

type nodeMemory struct {
	uid types.UID
	// since is the earliest time at which a read of the Node's VM may have begun, to be used.
	since   time.Time
	missing missing
	vm      lastVM
	// wentOff is when the VM was seen to go off. It is zero once the VM is on again, or the Node has been NotReady.
	wentOff time.Time
}

func newMemory() *memory {
	return &memory{formerVMs: utilcache.NewExpiring(), byName: map[string]nodeMemory{}}
}

func (m *memory) update(node *corev1.Node, change func(*nodeMemory)) nodeMemory {
	m.mu.Lock()
	defer m.mu.Unlock()
	current := m.byName[node.Name]
	if current.uid != node.UID {
		current = nodeMemory{uid: node.UID}
	}
	if change != nil {
		change(&current)
		m.byName[node.Name] = current
	}
	return current
}

func (m *memory) since(node *corev1.Node) time.Time { return m.update(node, nil).since }

func (m *memory) requireFreshRead(node *corev1.Node) time.Time {
	return m.update(node, func(h *nodeMemory) { h.since = time.Now() }).since
}

// countMissing returns the number of Nodes with a standing warning that their VM is gone.
func (m *memory) countMissing() (count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range m.byName {
		if h.missing.message != "" {
			count++
		}
	}
	return count
}

func (m *memory) forget(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byName, name)
}

func (m *memory) noteDeleted(node *corev1.Node) {
	if id := recordedID(node); id != "" {
		m.formerVMs.Set(id, struct{}{}, formerVMsKept)
	}
}

func (m *memory) hadNode(vm *gce.Instance) bool {
	_, found := m.formerVMs.Get(instanceID(vm))
	return found
}
