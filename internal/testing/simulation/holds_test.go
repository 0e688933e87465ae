package simulation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

// The trials here are of an operator who holds changes back.

const readyCondition, incidentRange = "gce-reconciler.dev/Ready", "198.51.100.64/26"

// editsInPlace keep a Service's IP, and leave its source ranges alone.
var editsInPlace = []func(*world, *corev1.Service){choosePorts, toggleAffinity, togglePolicy}

func (w *world) changeService(name string, edit func(*world, *corev1.Service)) {
	s := w.service(name)
	edit(w, s)
	w.updateService(s, false)
}

func (w *world) settle() { w.pass(testbed.Refresh + 5*w.slowestOperation()) }

// pauseAmidAChange pauses a Service at any point of a change.
func (w *world) pauseAmidAChange() {
	withOne(w, w.servingServices(), func(s *corev1.Service) {
		w.changeService(s.Name, pick(w, editsInPlace...))
		w.pass(w.upTo(6 * w.slowestOperation()))
		w.note("Service %s is paused", s.Name)
		w.changeService(s.Name, func(_ *world, s *corev1.Service) {
			metav1.SetMetaDataAnnotation(&s.ObjectMeta, names.PausedAnnotation, "true")
		})
		w.settle()
		w.expectNarrowingToLast(s)
		w.note("the pause ends")
		w.changeService(s.Name, func(_ *world, s *corev1.Service) { delete(s.Annotations, names.PausedAnnotation) })
	})
}

func (w *world) reportDrift() {
	withOne(w, w.servingServices(), func(s *corev1.Service) {
		w.note("the process is deployed with --lb-drift=report")
		reporting := w.rightSettings()
		reporting.flags = append(reporting.flags, "--lb-drift=report")
		w.redeploy(reporting)
		w.changeService(s.Name, pick(w, editsInPlace...))
		w.converge()
		w.expectNarrowingToLast(s)
		w.note("drift is repaired again")
		w.redeploy(w.rightSettings())
	})
}

// expectNarrowingToLast edits a Service's firewall rule by hand. The edit must outlast changes of the Service and of leader.
func (w *world) expectNarrowingToLast(s *corev1.Service) {
	name := w.trafficFirewall(s)
	w.note("somebody narrows the firewall rule of Service %s", s.Name)
	rule := w.firewalls().Get("", name)
	rule.SourceRanges = []string{incidentRange}
	w.Must(w.firewalls().Put(rule))
	// The Service may be edited before the leader has seen that.
	w.pass(w.upTo(2 * testbed.Refresh))
	for range 2 {
		w.changeService(s.Name, pick(w, editsInPlace...))
		w.pass(w.upTo(3 * w.slowestOperation()))
		if w.oneIn(2) {
			w.failOver(time.Second)
		}
	}
	w.settle()
	if got := w.firewalls().Get("", name); got == nil || !slices.Equal(got.SourceRanges, rule.SourceRanges) {
		w.T.Errorf("the edit of the firewall rule of Service %s has been undone: %+v", s.Name, got)
	}
	if !w.hasRule(publishedIP(s)) {
		w.T.Errorf("invariant 8: Service %s is left with no forwarding rule", s.Name)
	}
	if conditions := w.service(s.Name).Status.Conditions; !meta.IsStatusConditionFalse(conditions, readyCondition) {
		w.T.Errorf("invariant 9: Service %s does not say that something is held back: %v", s.Name, conditions)
	}
}
