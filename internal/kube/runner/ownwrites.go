package runner

import (
	"cmp"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/trim"
)

// OwnWrites keeps a sync from acting on an object that lacks our own last write, which is
// what an informer holds until its watch brings that write. The zero value is ready for use.
type OwnWrites[T metav1.Object] struct {
	mu    sync.Mutex
	byUID map[types.UID]ownWrite[T]
}

type ownWrite[T metav1.Object] struct {
	// since is the resource version that the first of our writes was made from.
	since  string
	latest T
}

// Wrote records that a write turned before into after.
func (w *OwnWrites[T]) Wrote(before, after T) {
	if before.GetResourceVersion() == after.GetResourceVersion() {
		return
	}
	// In a mass join thousands of these wait for their informer, and a whole Node is many times the size of a trimmed one.
	_, _ = trim.Object(after) // It cannot fail.
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byUID == nil {
		w.byUID = map[types.UID]ownWrite[T]{}
	}
	since := cmp.Or(w.byUID[before.GetUID()].since, before.GetResourceVersion())
	w.byUID[before.GetUID()] = ownWrite[T]{since, after}
}

// Latest returns the informer's object or, if that lacks our last write, the result of that write.
func (w *OwnWrites[T]) Latest(cached T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	write, found := w.byUID[cached.GetUID()]
	// The informer may show others' writes before ours. It goes back beyond since only when etcd has been restored.
	version := cached.GetResourceVersion()
	if found && !older(version, write.since) && older(version, write.latest.GetResourceVersion()) {
		return write.latest
	}
	delete(w.byUID, cached.GetUID())
	return cached
}

func older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}

// Forget is for an object that will not be synced again.
func (w *OwnWrites[T]) Forget(uid types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.byUID, uid)
}
