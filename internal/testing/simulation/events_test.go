package simulation

import (
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// disturbEvents makes audit entries lost, late, repeated or false, or has the pulls fail.
func (w *world) disturbEvents() {
	if w.events {
		pick(w, w.degradeSink, w.degradeSink, w.failPulls, w.forgeEntry)()
	}
}

func (w *world) degradeSink() {
	if !w.events {
		return
	}
	sink := emulator.LogSink{
		On: !w.oneIn(6), Omits: pick(w, nil, nil, []string{"firewalls"}, []string{"instances"}),
		MaxDelay: pick(w, 0, 3*time.Second, time.Minute), Lost: pick(w, 0, 0, 0.3), Repeated: 0.2, Seed: w.random.Uint64(),
	}
	w.note("the log sink becomes %+v", sink)
	w.GCE.SetLogSink(sink)
}

func (w *world) failPulls() {
	fault := emulator.Fault{Method: pick(w, "subscriptions.pull", "subscriptions.acknowledge"), Status: http.StatusServiceUnavailable}
	w.inject(fault.Method+" meets a 503", fault, w.upTo(2*time.Minute))
}

func (w *world) forgeEntry() {
	w.GCE.Publish([]byte("not an entry"))
	withOne(w, w.nodes(), func(node *corev1.Node) {
		w.note("a false entry says that VM %s was preempted", node.Name)
		w.GCE.LogSystemEvent(pick(w, zones...), node.Name, "preempted")
	})
}
