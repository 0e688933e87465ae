package nodes

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// retirement is how long a deleted Node's VM is remembered.
const retirement = 24 * time.Hour

// memory holds hints between syncs. Losing them at a restart is safe, because a
// new leader starts on fresh reads.
type memory struct {
	// retiredVMs holds the ids of the VMs whose Node was deleted.
	retiredVMs *utilcache.Expiring

	mu    sync.Mutex
	hints map[string]hint
}

type hint struct {
	uid types.UID
	// since is when the Node last gave cause for a fresh look at its VM.
	since time.Time
	// written is the resource version of our last write.
	written string
	missing missing
}

func newMemory() *memory {
	return &memory{retiredVMs: utilcache.NewExpiring(), hints: map[string]hint{}}
}

func (m *memory) update(node *corev1.Node, change func(*hint)) hint {
	m.mu.Lock()
	defer m.mu.Unlock()
	current := m.hints[node.Name]
	if current.uid != node.UID {
		current = hint{uid: node.UID}
	}
	if change != nil {
		change(&current)
		m.hints[node.Name] = current
	}
	return current
}

func (m *memory) since(node *corev1.Node) time.Time { return m.update(node, nil).since }

func (m *memory) lookAgain(node *corev1.Node) time.Time {
	return m.update(node, func(h *hint) { h.since = time.Now() }).since
}

func (m *memory) wrote(node *corev1.Node) {
	m.update(node, func(h *hint) { h.written = node.ResourceVersion })
}

// awaitsOwnWrite reports whether this copy predates our last write, so that
// acting on it would repeat that write.
func (m *memory) awaitsOwnWrite(node *corev1.Node) bool {
	written := m.update(node, nil).written
	if written == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(node.ResourceVersion, written)
	return err == nil && order < 0
}

// countMissing returns the number of Nodes with a standing warning that their VM is gone.
func (m *memory) countMissing() (count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, h := range m.hints {
		if h.missing.message != "" {
			count++
		}
	}
	return count
}

func (m *memory) forget(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.hints, name)
}

func (m *memory) retire(node *corev1.Node) {
	if id := node.Annotations[instanceIDAnnotation]; id != "" {
		m.retiredVMs.Set(id, struct{}{}, retirement)
	}
}

func (m *memory) retired(vm *gce.Instance) bool {
	_, found := m.retiredVMs.Get(instanceID(vm))
	return found
}
