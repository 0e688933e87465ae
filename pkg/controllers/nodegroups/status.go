package nodegroups

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// writeStatus fails if the NodeGroup has changed since it was read, which keeps
// two leaders from each recording names of their own.
func (j *job) writeStatus(ctx context.Context, status v1alpha1.NodeGroupStatus, v verdict) error {
	status.Conditions = slices.Clone(status.Conditions)
	meta.SetStatusCondition(&status.Conditions, v.condition(j.group.Generation))
	if equality.Semantic.DeepEqual(status, j.group.Status) {
		return nil
	}
	write := rivals.Write{Object: j.object, Field: "the status", Value: fmt.Sprint(
		j.group.Generation, status.Replicas, status.ReadyReplicas, status.Creating, status.Removing, status.Backoff, v)}
	if delay := j.rivals.Wait(write); delay > 0 {
		// The rest of the plan waits too, since it rests on names being recorded first.
		j.queue.WakeAfter(j.group.Name, delay)
		return runner.ErrWaiting
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&status)
	if err != nil {
		return err
	}
	object := j.object.DeepCopy()
	object.Object["status"] = fields
	written, err := j.env.Dynamic.Resource(v1alpha1.NodeGroups).UpdateStatus(ctx, object, metav1.UpdateOptions{})
	if err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	if written.GetResourceVersion() != j.group.ResourceVersion {
		j.rivals.Wrote(write)
		j.memory.outdated = j.group.ResourceVersion
	}
	j.warnIfNew(v)
	return nil
}

func (v verdict) condition(generation int64) metav1.Condition {
	status := metav1.ConditionFalse
	if v.reason == reasonAsDesired {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: v1alpha1.ConditionReady, Status: status, Reason: v.reason, Message: v.message, ObservedGeneration: generation}
}

func (j *job) warnIfNew(v verdict) {
	old := meta.FindStatusCondition(j.group.Status.Conditions, v1alpha1.ConditionReady)
	if v.troubled() && (old == nil || v != verdict{old.Reason, old.Message}) {
		j.env.Events.Event(j.object, corev1.EventTypeWarning, v.reason, v.message)
	}
}
