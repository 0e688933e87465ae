package simulation

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// finalizerLoss follows a Service that stops using some parts while it lacks its finalizers. The leader that sees
// this must clean up. If none does, the manual allows two leaks, since nothing is left to lead the next one to them.
type finalizerLoss struct {
	// stripped means that a replacement has dropped the finalizers at some time.
	stripped bool
	// unmarked means that it has changed its kind or type without them, or has gone, since the cluster last converged.
	unmarked, gone bool
	// abandoned means that no leader may have seen that through. Its shared parts may stay, and its own if it has gone.
	abandoned bool
}

// noteReplacement takes the Service with its new spec, and with the finalizers that are about to be dropped.
func (w *world) noteReplacement(s *corev1.Service, moves bool) {
	w.locked(func() { w.recordOf(s).stripped = w.recordOf(s).stripped || len(s.Finalizers) > 0 })
	ofOtherKind := func(kind names.Kind) bool { return kind != w.wantedKind(s) && kind.Holds(s) }
	if moves || s.Spec.Type != corev1.ServiceTypeLoadBalancer || slices.ContainsFunc(names.Kinds(), ofOtherKind) {
		bare := s.DeepCopy()
		bare.Finalizers = nil
		w.noteRetirement(bare, false)
	}
}

// noteRetirement takes a Service that is about to be deleted, or to change its kind or type.
func (w *world) noteRetirement(s *corev1.Service, deleted bool) {
	w.locked(func() {
		if record := w.recordOf(s); record.stripped && len(s.Finalizers) == 0 {
			record.unmarked, record.gone = true, deleted
			record.abandoned = record.abandoned || !w.leader.acting
		}
	})
}

// abandonUnmarked is for a leader that stops. It needs mu.
func (w *world) abandonUnmarked() {
	for _, s := range w.services {
		s.abandoned = s.abandoned || s.unmarked
	}
}

// forgetUnmarked is for a cluster that has converged. It needs mu.
func (w *world) forgetUnmarked() {
	for _, s := range w.services {
		s.unmarked = false
	}
}

// abandoned reports whether a resource is one that the manual allows to be left.
func (a *audit) abandoned(name string) bool {
	for lb, s := range a.services {
		shared := strings.Contains(name, string(clusterID)) || strings.Contains(name, clusterUID.HealthCheck())
		if s.abandoned && (shared || (s.gone && (strings.Contains(name, string(lb)) || backendOwner(name) == s.name))) {
			return true
		}
	}
	return false
}
