package memkube

import (
	"fmt"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
)

// changesKept is how far back a watch can begin. An older resource version has expired.
const changesKept = 1024

// change is one write, as watches see it.
type change struct {
	version   int
	resource  schema.GroupVersionResource
	namespace string
	event     watch.Event
}

type watcher struct {
	*watch.RaceFreeFakeWatcher
	resource  schema.GroupVersionResource
	namespace string
}

func (w watcher) send(c change) {
	if c.resource == w.resource && (w.namespace == metav1.NamespaceAll || w.namespace == c.namespace) {
		w.Action(c.event.Type, c.event.Object.DeepCopyObject())
	}
}

// Watch brings every change after the resource version in the options, or without one every change from now on.
func (s *Store) Watch(resource schema.GroupVersionResource, namespace string, options ...metav1.ListOptions) (watch.Interface, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	from := s.version
	if len(options) > 0 && options[0].ResourceVersion != "" {
		var err error
		if from, err = strconv.Atoi(options[0].ResourceVersion); err != nil {
			return nil, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version %q", options[0].ResourceVersion))
		}
	}
	if len(s.changes) == changesKept && from < s.changes[0].version-1 {
		return nil, apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d", from))
	}
	w := watcher{watch.NewRaceFreeFake(), resource, namespace}
	for _, c := range s.changes {
		if c.version > from {
			w.send(c)
		}
	}
	s.watchers = append(slices.DeleteFunc(s.watchers, watcher.IsStopped), w)
	return w.RaceFreeFakeWatcher, nil
}

// announce tells the watches of the write that made the current version. It needs mu.
func (s *Store) announce(resource schema.GroupVersionResource, namespace string, kind watch.EventType, object runtime.Object) {
	c := change{s.version, resource, namespace, watch.Event{Type: kind, Object: object.DeepCopyObject()}}
	s.changes = append(s.changes[max(len(s.changes)+1-changesKept, 0):], c)
	for _, w := range s.watchers {
		w.send(c)
	}
}
