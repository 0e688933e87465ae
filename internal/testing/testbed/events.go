package testbed

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Event is an Event that a controller raised. Object is the object's name.
type Event struct{ Object, Type, Reason, Message string }

// Events returns the Events since the last reset, or those with this reason.
func (b *Bed) Events(reason string) []Event {
	b.events.mu.Lock()
	defer b.events.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.events.raised), func(e Event) bool { return reason != "" && e.Reason != reason })
}

// ExpectEvent fails the test unless the object has had exactly one Event with
// this reason, and its message has all the phrases.
func (b *Bed) ExpectEvent(object, reason string, phrases ...string) {
	b.T.Helper()
	events := slices.DeleteFunc(b.Events(reason), func(e Event) bool { return e.Object != object })
	if len(events) != 1 {
		b.T.Errorf("%s has %d %s Events, want one; all Events: %v", object, len(events), reason, b.Events(""))
		return
	}
	for _, phrase := range phrases {
		if !strings.Contains(events[0].Message, phrase) {
			b.T.Errorf("Event %q lacks %q", events[0].Message, phrase)
		}
	}
}

type recorder struct {
	mu     sync.Mutex
	raised []Event
}

func (r *recorder) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.raised = nil
}

func (r *recorder) Event(object runtime.Object, eventType, reason, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.raised = append(r.raised, Event{object.(metav1.Object).GetName(), eventType, reason, message})
}

func (r *recorder) Eventf(object runtime.Object, eventType, reason, format string, args ...any) {
	r.Event(object, eventType, reason, fmt.Sprintf(format, args...))
}

func (r *recorder) AnnotatedEventf(object runtime.Object, _ map[string]string, eventType, reason, format string, args ...any) {
	r.Eventf(object, eventType, reason, format, args...)
}
