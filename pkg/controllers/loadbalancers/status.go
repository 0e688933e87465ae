package loadbalancers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
)

// degradedCondition is on a Service only while something is wrong.
const degradedCondition = "gce-reconciler.dev/Degraded"

// maxMessage is the API server's limit for a condition's message.
const maxMessage = 32 * 1024

// statusPatch is a JSON merge patch. Its resource version makes it safe to send whole lists.
type statusPatch struct {
	Metadata struct {
		ResourceVersion string   `json:"resourceVersion"`
		Finalizers      []string `json:"finalizers"`
	} `json:"metadata"`
	Status struct {
		Conditions   []metav1.Condition `json:"conditions"`
		LoadBalancer struct {
			Ingress []corev1.LoadBalancerIngress `json:"ingress"`
		} `json:"loadBalancer"`
	} `json:"status"`
}

// patch writes an edit of the finalizers or the status, if it changes anything.
func (j *serviceJob) patch(ctx context.Context, edit func(*corev1.Service)) error {
	next := j.service.DeepCopy()
	edit(next)
	writes := j.keepContested(next)
	if len(writes) == 0 {
		return nil
	}
	if next.ResourceVersion == j.memory.outdated {
		// The informer has yet to bring our last patch, and will wake us when it does.
		return runner.ErrWaiting
	}
	var patch statusPatch
	patch.Metadata.ResourceVersion, patch.Metadata.Finalizers = next.ResourceVersion, next.Finalizers
	patch.Status.Conditions, patch.Status.LoadBalancer.Ingress = next.Status.Conditions, next.Status.LoadBalancer.Ingress
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	patched, err := j.env.Kube.CoreV1().Services(next.Namespace).Patch(ctx, next.Name, types.MergePatchType, body, metav1.PatchOptions{}, "status")
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// The informer is behind, and will wake us as it catches up.
		return runner.ErrWaiting
	}
	if err != nil {
		return fmt.Errorf("patching the Service: %w", err)
	}
	if patched.ResourceVersion != next.ResourceVersion {
		j.memory.outdated = next.ResourceVersion
	}
	for _, write := range writes {
		j.rivals.Wrote(write)
	}
	j.service = patched
	return nil
}

func (j *serviceJob) addFinalizers(ctx context.Context, finalizers ...string) error {
	return j.patch(ctx, func(service *corev1.Service) {
		for _, finalizer := range finalizers {
			if !slices.Contains(service.Finalizers, finalizer) {
				service.Finalizers = append(service.Finalizers, finalizer)
			}
		}
	})
}

// setProblems makes the condition say these, and raises an Event for each that
// it did not say before, so a restart repeats none. event, if set, is their reason.
func (j *serviceJob) setProblems(ctx context.Context, event string, problems []problem) error {
	before := j.service
	if err := j.patch(ctx, func(service *corev1.Service) { setCondition(service, problems) }); err != nil || j.service == before {
		return err
	}
	said := degradedMessage(before)
	for _, p := range problems {
		if !strings.Contains(said, p.message) {
			j.raise(event, p)
		}
	}
	return nil
}

func degradedMessage(service *corev1.Service) string {
	return cmp.Or(meta.FindStatusCondition(service.Status.Conditions, degradedCondition), &metav1.Condition{}).Message
}

func (j *serviceJob) raise(event string, p problem) {
	switch p.reason {
	case reasonManualChange:
		j.env.Events.Event(j.service, corev1.EventTypeNormal, p.reason, p.message)
	case reasonNoHosts:
		j.env.Events.Event(j.service, corev1.EventTypeWarning, p.reason, p.message)
	default:
		j.env.Events.Event(j.service, corev1.EventTypeWarning, cmp.Or(event, p.reason), p.message)
	}
}

func setCondition(service *corev1.Service, problems []problem) {
	conditions := &service.Status.Conditions
	// cloud-provider-gcp sets this one for TCP with UDP, and never clears it.
	meta.RemoveStatusCondition(conditions, corev1.LoadBalancerPortsError)
	if len(problems) == 0 {
		meta.RemoveStatusCondition(conditions, degradedCondition)
		return
	}
	var messages []string
	for _, p := range problems {
		messages = append(messages, p.message)
	}
	message := strings.Join(messages, "\n")
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: degradedCondition, Status: metav1.ConditionTrue, Reason: problems[0].reason,
		Message: strings.ToValidUTF8(message[:min(len(message), maxMessage)], ""),
	})
}
