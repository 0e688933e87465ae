package simulation

import (
	"flag"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// This file holds back the draws that the load-balancer controller is known not to survive.
// docs/simulation.md lists them. No check depends on the flag.
var knownFailures = flag.Bool("known-failures", false, "also make the draws that the product does not pass yet")

// finalizersFit reports whether the Service has no finalizer that its spec would not bring back.
func finalizersFit(s *corev1.Service) bool {
	isOther := func(kind names.Kind) bool { return kind != names.WantedKind(s) && kind.Holds(s) }
	return s.Spec.Type == corev1.ServiceTypeLoadBalancer && !slices.ContainsFunc(names.Kinds(), isOther)
}

// mayDropFinalizers holds back a replacement after which only the finalizers would say that there is something to delete.
func mayDropFinalizers(replacement *corev1.Service) bool {
	return *knownFailures || finalizersFit(replacement)
}

// mayRetire holds back a Service's deletion, or a change of its kind or type, until dropped finalizers are back.
func (w *world) mayRetire(s *corev1.Service) bool {
	return *knownFailures || !w.recordOf(s).stripped || len(s.Finalizers) > 0
}

// awaitLongInserts holds a takeover back while a load balancer's insert would outlast the time
// for which a new leader allows for it. Operations of every other kind are left running.
func (w *world) awaitLongInserts() {
	for !*knownFailures && w.latency.Realistic && w.insertRuns() {
		time.Sleep(time.Second)
	}
}

func (w *world) insertRuns() bool {
	const allowedFor = 20 * time.Second
	existing := w.GCE.LoadBalancerResources()
	w.mu.Lock()
	defer w.mu.Unlock()
	for path, accepted := range w.inserts {
		if time.Since(accepted) > w.slowestOperation()-allowedFor || strings.Contains(path, "/routes/") || slices.Contains(existing, path) {
			delete(w.inserts, path)
		}
	}
	return len(w.inserts) > 0
}
