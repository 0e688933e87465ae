package loadbalancers

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// due reports whether a write may go now. If another writer keeps undoing it, the item is woken when it may.
func (j *job) due(write rivals.Write) bool {
	delay := j.rivals.Wait(write)
	if delay > 0 {
		j.queue.WakeAfter(j.item, delay)
	}
	return delay == 0
}

// eventTarget returns the Service that is told of the item's rivals. It is nil for shared parts that have no user left.
func (j *job) eventTarget() *corev1.Service {
	if j.item.shared == "" {
		return j.services.Get(j.item.service)
	}
	return first(j.services.Matching(j.item.shared.Holds))
}

// first returns the Service that sorts first, or nil.
func first(services []*corev1.Service) *corev1.Service {
	if len(services) == 0 {
		return nil
	}
	return slices.MinFunc(services, func(a, b *corev1.Service) int { return strings.Compare(names.Key(a), names.Key(b)) })
}

func stepWrite(service *corev1.Service, s step) rivals.Write {
	value, _ := json.Marshal(s.next) // Every resource is plain data.
	return rivals.Write{Object: service, Field: s.ref().String(), Value: string(value)}
}

// withoutContested drops the repairs that are not due and that no other step needs.
// It returns runner.ErrWaiting if the next stage has one that later stages do need.
func (j *job) withoutContested(steps []step) ([]step, error) {
	if len(steps) == 0 {
		return nil, nil
	}
	service := j.eventTarget()
	contested := func(s step) bool { return service != nil && !j.due(stepWrite(service, s)) }
	steps = slices.DeleteFunc(steps, func(s step) bool {
		_, isCheck := s.old.(*gce.HealthCheck)
		return (onFirewall(s) || isCheck) && contested(s)
	})
	if slices.ContainsFunc(firstStage(steps), contested) {
		return nil, runner.ErrWaiting
	}
	return steps, nil
}

func (j *job) noteWritten(s step) {
	if service := j.eventTarget(); service != nil {
		j.rivals.Wrote(stepWrite(service, s))
	}
}

// keepContested takes back those of next's changes that are not due, and returns the others.
func (j *serviceJob) keepContested(next *corev1.Service) (writes []rivals.Write) {
	old := j.service
	consider := func(field, value string, takeBack func()) {
		write := rivals.Write{Object: old, Field: field, Value: value, ReadAt: old.ResourceVersion}
		if j.due(write) {
			writes = append(writes, write)
		} else {
			takeBack()
		}
	}
	if !slices.Equal(old.Finalizers, next.Finalizers) {
		ours := fmt.Sprint(names.External.Holds(next), names.Internal.Holds(next), slices.Contains(next.Finalizers, names.CleanupFinalizer))
		consider("metadata.finalizers", ours, func() { next.Finalizers = old.Finalizers })
	}
	if !equality.Semantic.DeepEqual(old.Status.LoadBalancer, next.Status.LoadBalancer) {
		consider("status.loadBalancer", publishedIP(next), func() { next.Status.LoadBalancer = old.Status.LoadBalancer })
	}
	if !equality.Semantic.DeepEqual(old.Status.Conditions, next.Status.Conditions) {
		consider("status.conditions", degradedMessage(next), func() { next.Status.Conditions = old.Status.Conditions })
	}
	return writes
}
