// Package warnings raises a Warning Event once for a problem that lasts, however
// often its object is synced.
package warnings

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"
)

// Warning is the content of one Event.
type Warning struct{ Reason, Message string }

// Board remembers the warnings that stand for each work item.
type Board[K comparable] struct {
	events record.EventRecorder

	mu       sync.Mutex
	standing map[K][]Warning
}

// NewBoard returns an empty Board.
func NewBoard[K comparable](events record.EventRecorder) *Board[K] {
	return &Board[K]{events: events, standing: map[K][]Warning{}}
}

// Set replaces an item's warnings, and raises the new ones on the object.
func (b *Board[K]) Set(item K, object runtime.Object, current ...Warning) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, warning := range current {
		if !slices.Contains(b.standing[item], warning) {
			b.events.Event(object, corev1.EventTypeWarning, warning.Reason, warning.Message)
		}
	}
	if b.standing[item] = current; len(current) == 0 {
		delete(b.standing, item)
	}
}

// Clear forgets an item's warnings.
func (b *Board[K]) Clear(item K) { b.Set(item, nil) }

// Has reports whether any warning stands for an item.
func (b *Board[K]) Has(item K) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.standing[item]) > 0
}
