package simulation

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// The checks here are of invariants 8 and 9 for load balancers. They need mu.

// problemOf returns a Service's Degraded condition, which is zero if it has none.
func problemOf(s *corev1.Service) *metav1.Condition {
	return cmp.Or(meta.FindStatusCondition(s.Status.Conditions, "gce-reconciler.dev/Degraded"), &metav1.Condition{})
}

func later(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// noteProgress takes each first attempt at a write for progress, until its operation must have ended.
func (w *world) noteProgress(write emulator.Write) {
	s := w.ownerOf(path.Base(write.Path))
	if s != nil && (!s.attempted.Has(write) || write.Method == "forwardingRules.delete") {
		s.attempted.Insert(write)
		s.progressed = time.Now().Add(w.slowestOperation())
	}
}

// noteSuccess takes a reply from GCE. A write that is not the first of its kind is progress too, once it has worked.
func (w *world) noteSuccess(reply []byte) {
	type operation struct {
		Name, Status, TargetLink string
		Error                    *compute.OperationError
	}
	var one operation
	var list struct{ Items []operation }
	_, _ = json.Unmarshal(reply, &one), json.Unmarshal(reply, &list)
	for _, op := range append(list.Items, one) {
		// Lists show an operation again and again, but it is progress only once.
		if op.Status != "DONE" || op.Error != nil || w.succeeded[op.Name] {
			continue
		}
		w.succeeded[op.Name] = true
		if s := w.ownerOf(path.Base(op.TargetLink)); s != nil {
			s.progressed = later(s.progressed, time.Now())
		}
	}
}

// checkRuleRemoval is for the rule that serves a Service whose change GCE is refusing.
func (w *world) checkRuleRemoval(write emulator.Write) {
	name := path.Base(write.Path)
	lb, _ := names.OfPart(name)
	if s := w.ownerOf(name); s != nil && s.protected && write.Method == "forwardingRules.delete" && name != lb.TrialRule() {
		w.violated(8, "rule %s of Service %s is deleted for a change that GCE refuses", name, s.name)
	}
}

// checkSilence wants a condition on each Service that has been stuck for a minute, whatever GCE is doing.
// Only trouble with Kubernetes itself, or a new leader, starts the minute again.
func (w *world) checkSilence() {
	if w.leader == nil || w.leader.dead() {
		return
	}
	for _, s := range w.ownServices() {
		record, trouble := w.recordOf(s), w.troubleOf(s)
		stuck := time.Since(later(record.progressed, w.leader.began, w.unreachableUntil))
		if trouble != "" && stuck > time.Minute && problemOf(s).Reason == "" {
			w.violated(9, "Service %s %s, has made no progress for %s, and has no condition", s.Name, trouble, stuck)
		}
	}
}

func (w *world) troubleOf(s *corev1.Service) string {
	switch ip := publishedIP(s); {
	case s.DeletionTimestamp != nil:
		return "is being deleted"
	case s.Spec.Type != corev1.ServiceTypeLoadBalancer:
		return ""
	case ip == "":
		return "has no IP"
	case ip == rivalIP || w.recordOf(s).exposed || w.hasRule(ip):
		// A rule that somebody else has deleted is missed only at a refresh.
		return ""
	default:
		return "has no forwarding rule"
	}
}

func (w *world) hasRule(ip string) bool {
	return slices.ContainsFunc(w.GCE.ForwardingRules.List(""), func(rule *compute.ForwardingRule) bool { return rule.IPAddress == ip })
}

// cutOff notes that the leader cannot hear from the API server, or write to it, for a time.
func (w *world) cutOff(d time.Duration) {
	w.unreachableUntil = later(w.unreachableUntil, time.Now().Add(d))
}
