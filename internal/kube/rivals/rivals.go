// Package rivals slows down the repair of a field that somebody else keeps rewriting.
//
// Two controllers that each restore their own value would otherwise write as fast as the
// API allows. A rival shows itself when we must write the same value to the same field
// again and again. The first few repairs go at once. Then the object gets one Warning, and
// each further repair waits twice as long as the last.
//
// A controller asks Wait before a write, leaves the field alone and requeues while the
// answer is above zero, and calls Wrote after a write that succeeded. A new value is a
// change of our own, and never waits.
package rivals

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

// Reason is the reason of the Warning.
const Reason = reasons.ConflictingWriter

const (
	// promptRepairs is how many repairs in a row go at once. So few may follow a person's edits, and show no rival.
	promptRepairs          = 3
	firstWait, longestWait = 5 * time.Second, 5 * time.Minute
	// forgetAfter outlasts the longest wait and the refresh of the cache that follows it.
	forgetAfter = 15 * time.Minute
)

// Object is a Kubernetes object that can have Events.
type Object interface {
	metav1.Object
	runtime.Object
}

// Write is a value that we want a field to have.
type Write struct {
	// Object has the field, or has the GCE resource that has it. It gets the Warning.
	Object Object
	// Field is shown to the user, as in "status.addresses" or "the members of targetPools/a1".
	Field string
	// Value is compared with the last one written. It must not depend on what the rival writes,
	// or each repair would look like a new value.
	Value string
}

// history is kept for each field of each Node, so it holds hashes in place of texts.
type history struct {
	value   uint64
	written time.Time
	repairs int
}

// Tracker remembers one controller's recent writes.
type Tracker struct {
	events    record.EventRecorder
	log       *zap.Logger
	contested prometheus.Counter
	seed      maphash.Seed

	mu     sync.Mutex
	fields map[uint64]history
	swept  time.Time
}

// NewTracker returns the Tracker of the named controller. Each name may be used once in a process.
func NewTracker(env controllers.Env, controller string) *Tracker {
	return &Tracker{
		events: env.Events, log: env.Log.Named(controller), seed: maphash.MakeSeed(), fields: map[uint64]history{},
		contested: promauto.With(env.Metrics).NewCounter(prometheus.CounterOpts{
			Name:        "gce_reconciler_contested_writes_total",
			Help:        "Repairs of a field that another writer keeps changing, from the one that raised the Warning on.",
			ConstLabels: prometheus.Labels{"controller": controller},
		}),
	}
}

// Wait returns how long the write must wait, or zero if it may go now.
func (t *Tracker) Wait(w Write) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	last, repeated := t.last(w)
	if !repeated || last.repairs < promptRepairs {
		return 0
	}
	backoff := wait.Backoff{Duration: firstWait, Factor: 2, Cap: longestWait, Steps: last.repairs - promptRepairs}
	for backoff.Steps > 0 {
		backoff.Step()
	}
	return max(time.Until(last.written.Add(backoff.Duration)), 0)
}

// Wrote records a write that succeeded.
func (t *Tracker) Wrote(w Write) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sweep()
	next := history{value: t.hash(w.Value), written: time.Now()}
	if last, repeated := t.last(w); repeated {
		next.repairs = last.repairs + 1
	}
	t.fields[t.key(w)] = next
	if next.repairs >= promptRepairs {
		t.contested.Inc()
	}
	if next.repairs == promptRepairs {
		t.warn(w)
	}
}

func (t *Tracker) warn(w Write) {
	t.log.Warn("Another writer keeps undoing a write of ours; repairing it less often",
		zap.Stringer("object", cache.MetaObjectToName(w.Object)), zap.String("field", w.Field))
	t.events.Eventf(w.Object, corev1.EventTypeWarning, Reason,
		"Another writer keeps changing %s. It is now repaired less and less often, down to once in %.0f minutes. "+
			"Find the other writer in the audit log, and stop it.", w.Field, longestWait.Minutes())
}

// last returns the field's history, and whether the write would repeat a recent one.
func (t *Tracker) last(w Write) (last history, repeated bool) {
	last = t.fields[t.key(w)]
	return last, last.value == t.hash(w.Value) && time.Since(last.written) < forgetAfter
}

func (t *Tracker) sweep() {
	if time.Since(t.swept) > forgetAfter {
		t.swept = time.Now()
		maps.DeleteFunc(t.fields, func(_ uint64, h history) bool { return time.Since(h.written) > forgetAfter })
	}
}

func (t *Tracker) key(w Write) uint64 {
	return maphash.Comparable(t.seed, [...]string{string(w.Object.GetUID()), w.Object.GetName(), w.Field})
}

func (t *Tracker) hash(text string) uint64 { return maphash.String(t.seed, text) }
