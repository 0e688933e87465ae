package nodegroups

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// writeStatus fails if the NodeGroup has changed since it was read, which keeps
// two leaders from each recording names of their own.
func (s *groupSync) writeStatus(ctx context.Context, status v1alpha1.NodeGroupStatus, r readiness) error {
	s.health.Set(s.group.Name, r.health(s.group.Name))
	status.Conditions = slices.Clone(status.Conditions)
	meta.SetStatusCondition(&status.Conditions, r.condition(s.group.Generation))
	if equality.Semantic.DeepEqual(status, s.group.Status) {
		return nil
	}
	write := rivals.Write{Object: s.group, Field: "the status", Value: fmt.Sprint(
		s.group.Generation, status.Replicas, status.ReadyReplicas, status.Creating, status.Removing, status.Backoff, r)}
	if delay := s.rivals.Wait(write); delay > 0 {
		// The rest of the plan waits too, since it rests on names being recorded first.
		s.queue.WakeAfter(s.group.Name, delay)
		return runner.ErrWaiting
	}
	// This is an update and not a patch because the role grants only that. The informer holds NodeGroups whole.
	changed := s.group.Clone()
	changed.Status = status
	written, err := s.client.UpdateStatus(ctx, changed, metav1.UpdateOptions{})
	if err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	if written.ResourceVersion != s.group.ResourceVersion {
		s.rivals.Wrote(write)
		s.ownWrites.Wrote(s.group, written)
	}
	s.warnIfNew(r)
	return nil
}

func (r readiness) condition(generation int64) metav1.Condition {
	status := metav1.ConditionFalse
	if r.reason == reasons.AsDesired {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: status, Reason: r.reason, Message: r.message,
		ObservedGeneration: generation,
	}
}

func (s *groupSync) warnIfNew(r readiness) {
	old := meta.FindStatusCondition(s.group.Status.Conditions, v1alpha1.ConditionReady)
	if r.isWarning() && (old == nil || r != readiness{old.Reason, old.Message}) {
		s.env.Events.Event(s.group, corev1.EventTypeWarning, r.reason, r.message)
	}
}

// warnMalformed sends only an Event. A write of the status would erase the names that may be recorded there.
func (c *Controller) warnMalformed(group *v1alpha1.NodeGroup, err error) {
	c.health.Set(group.Name, readiness{reason: reasons.MalformedNodeGroup}.health(group.Name))
	if m := c.memoryOf(group); m.malformedVersion != group.ResourceVersion {
		m.malformedVersion = group.ResourceVersion
		c.env.Events.Eventf(group, corev1.EventTypeWarning, reasons.MalformedNodeGroup,
			"The NodeGroup cannot be decoded, and is left alone: %v", err)
	}
}
