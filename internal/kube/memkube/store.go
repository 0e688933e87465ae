// Package memkube is a Kubernetes API in memory, for rehearsals and tests. It adds to
// client-go's fake what the controllers rely on: UIDs, resource versions,
// preconditions, finalizers, evictions and a Service's status.
package memkube

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
)

// Store holds the objects. Its caller must let it make one write at a time.
type Store struct {
	clienttesting.ObjectTracker

	// mu keeps lists and new watches, which the caller does not order, apart from writes.
	mu sync.Mutex
	// version counts the writes to objects of every kind, as etcd's revision does.
	version  int
	changes  []change
	watchers []watcher
}

// NewStore returns an empty Store.
func NewStore() *Store {
	// The count starts at 1 because the resource version "0" means any.
	return &Store{ObjectTracker: clienttesting.NewObjectTracker(fullScheme(), scheme.Codecs.UniversalDecoder()), version: 1}
}

// List gives the list the version of the last write to anything. That is often newer than all its items.
func (s *Store) List(resource schema.GroupVersionResource, kind schema.GroupVersionKind, namespace string, options ...metav1.ListOptions) (runtime.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	list, err := s.ObjectTracker.List(resource, kind, namespace, options...)
	if err == nil {
		list.(metav1.ListInterface).SetResourceVersion(strconv.Itoa(s.version))
	}
	return list, err
}

// Create gives the object what an API server would.
func (s *Store) Create(resource schema.GroupVersionResource, object runtime.Object, namespace string, _ ...metav1.CreateOptions) error {
	meta := object.(metav1.Object)
	if meta.GetUID() == "" {
		meta.SetUID(types.UID(uuid.NewString()))
	}
	if created := meta.GetCreationTimestamp(); created.IsZero() {
		meta.SetCreationTimestamp(metav1.Now())
	}
	return s.commit(resource, object, namespace, watch.Added)
}

// Update refuses an outdated or replaced object, and ends a deleted one that has no finalizer left.
// It keeps the metadata that only the server sets.
func (s *Store) Update(resource schema.GroupVersionResource, object runtime.Object, namespace string, _ ...metav1.UpdateOptions) error {
	meta := object.(metav1.Object)
	found, err := s.Get(resource, namespace, meta.GetName())
	if err != nil {
		return err
	}
	stored := found.(metav1.Object)
	if version := meta.GetResourceVersion(); version != "" && version != stored.GetResourceVersion() {
		return apierrors.NewConflict(resource.GroupResource(), meta.GetName(), errors.New("the object has been modified"))
	}
	if uid := meta.GetUID(); uid != "" && uid != stored.GetUID() {
		return apierrors.NewConflict(resource.GroupResource(), meta.GetName(), errors.New("the object has been replaced"))
	}
	meta.SetUID(stored.GetUID())
	if created := meta.GetCreationTimestamp(); created.IsZero() {
		meta.SetCreationTimestamp(stored.GetCreationTimestamp())
	}
	if deleted := stored.GetDeletionTimestamp(); deleted != nil {
		meta.SetDeletionTimestamp(deleted)
	}
	if meta.GetDeletionTimestamp() != nil && len(meta.GetFinalizers()) == 0 {
		// The update is never stored, so watches see the object go as it was.
		return s.commit(resource, found, namespace, watch.Deleted)
	}
	return s.commit(resource, object, namespace, watch.Modified)
}

// Patch stores an object that has been patched already.
func (s *Store) Patch(resource schema.GroupVersionResource, object runtime.Object, namespace string, _ ...metav1.PatchOptions) error {
	return s.Update(resource, object, namespace)
}

// Delete checks the preconditions, and waits for finalizers.
func (s *Store) Delete(resource schema.GroupVersionResource, namespace, name string, options ...metav1.DeleteOptions) error {
	stored, err := s.Get(resource, namespace, name)
	if err != nil {
		return err
	}
	meta := stored.(metav1.Object)
	for _, option := range options {
		if p := option.Preconditions; p != nil && ((p.UID != nil && *p.UID != meta.GetUID()) || (p.ResourceVersion != nil && *p.ResourceVersion != meta.GetResourceVersion())) {
			return apierrors.NewConflict(resource.GroupResource(), name, fmt.Errorf("precondition failed: %v", p))
		}
	}
	if meta.GetDeletionTimestamp() == nil {
		meta.SetDeletionTimestamp(new(metav1.Now()))
	}
	return s.Update(resource, stored, namespace)
}

// commit makes a write under the next version. A deletion takes one too, and its watch event carries it.
func (s *Store) commit(resource schema.GroupVersionResource, object runtime.Object, namespace string, kind watch.EventType) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	meta := object.(metav1.Object)
	meta.SetResourceVersion(strconv.Itoa(s.version + 1))
	meta.SetNamespace(cmp.Or(meta.GetNamespace(), namespace))
	switch kind {
	case watch.Added:
		err = s.ObjectTracker.Create(resource, object, namespace)
	case watch.Deleted:
		err = s.ObjectTracker.Delete(resource, namespace, meta.GetName())
	default:
		err = s.ObjectTracker.Update(resource, object, namespace)
	}
	if err == nil {
		s.version++
		s.announce(resource, namespace, kind, object)
	}
	return err
}
