package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// recorder keeps the Events of a rehearsal.
type recorder struct {
	mu     sync.Mutex
	raised []event
}

type event struct {
	about                      ID
	eventType, reason, message string
}

func (r *recorder) Event(object runtime.Object, eventType, reason, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.raised = append(r.raised, event{kubeID(object), eventType, reason, message})
}

func (r *recorder) Eventf(object runtime.Object, eventType, reason, format string, args ...any) {
	r.Event(object, eventType, reason, fmt.Sprintf(format, args...))
}

func (r *recorder) AnnotatedEventf(
	object runtime.Object, _ map[string]string, eventType, reason, format string, args ...any,
) {
	r.Eventf(object, eventType, reason, format, args...)
}

// addTo returns the changed objects with their Warnings. Normal Events are left out,
// except that one gives the reason for a deletion, reworded so as not to read as done.
func (r *recorder) addTo(changes map[ID][]Change) (objects []Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := map[event]bool{}
	for _, e := range r.raised {
		switch known := changes[e.about]; {
		case e.eventType == corev1.EventTypeWarning && !seen[e]:
			changes[e.about], seen[e] = append(known, Change{Action: Warn, Reason: e.reason, Message: e.message}), true
		case e.eventType == corev1.EventTypeNormal && len(known) > 0 && known[0].Action == Delete:
			known[0].Message = cmp.Or(known[0].Message, strings.Replace(e.message, "Deleted because", "Because", 1))
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(changes), ID.compare) {
		objects = append(objects, Object{ID: id, Changes: changes[id]})
	}
	return objects
}

func (id ID) compare(other ID) int {
	return cmp.Or(
		cmp.Compare(id.Kind, other.Kind), cmp.Compare(id.Namespace, other.Namespace),
		cmp.Compare(id.Name, other.Name), cmp.Compare(id.Location, other.Location),
	)
}
