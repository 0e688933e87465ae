package runner

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// OwnWrites keeps a sync from acting on an object that lacks our own last write, which is
// what an informer holds until its watch brings that write. The zero value is ready for use.
type OwnWrites[T metav1.Object] struct {
	mu    sync.Mutex
	byUID map[types.UID]ownWrite[T]
}

type ownWrite[T metav1.Object] struct {
	// replaced holds the resource versions that our writes have replaced, one after another.
	replaced []string
	latest   T
}

// Wrote records that a write turned before into after.
func (w *OwnWrites[T]) Wrote(before, after T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byUID == nil {
		w.byUID = map[types.UID]ownWrite[T]{}
	}
	replaced := append(w.byUID[before.GetUID()].replaced, before.GetResourceVersion())
	w.byUID[before.GetUID()] = ownWrite[T]{replaced, after}
}

// Latest returns the informer's object or, if we have replaced that version, the result of our last write.
func (w *OwnWrites[T]) Latest(cached T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	if write := w.byUID[cached.GetUID()]; slices.Contains(write.replaced, cached.GetResourceVersion()) {
		return write.latest
	}
	delete(w.byUID, cached.GetUID())
	return cached
}

// Forget is for an object that will not be synced again.
func (w *OwnWrites[T]) Forget(uid types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.byUID, uid)
}
