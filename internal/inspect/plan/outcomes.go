package plan

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// A manifest can do harm without causing any write to GCE. This file finds such cases.

// noteService is told of each Service before and after its manifest is applied. before has no name if it is new.
func (m *Manifests) noteService(before, after *corev1.Service, all []runtime.Object) {
	if before.Name == "" {
		note := fmt.Sprintf("Service %s is new. Its UID, which names its resources, will differ.", names.Key(after))
		if i := slices.IndexFunc(all, func(other runtime.Object) bool { return kubeID(other).Name == after.Name }); i >= 0 {
			note += fmt.Sprintf(" The namespace %s has one of that name; check --namespace.", kubeID(all[i]).Namespace)
		}
		m.newServices = append(m.newServices, note)
	}
	// The controller notes this on a Service that it sees without the annotation, and may not be running yet.
	if !names.AsksForBackendService(before) && names.AsksForBackendService(after) {
		model.MarkConvertible(after)
	}
	dropped := func(old corev1.ServicePort) bool {
		return after.Spec.Type != corev1.ServiceTypeLoadBalancer || !slices.ContainsFunc(after.Spec.Ports, func(port corev1.ServicePort) bool {
			return port.Port == old.Port && cmp.Or(port.Protocol, corev1.ProtocolTCP) == cmp.Or(old.Protocol, corev1.ProtocolTCP)
		})
	}
	if len(before.Status.LoadBalancer.Ingress) > 0 && slices.ContainsFunc(before.Spec.Ports, dropped) {
		m.dropsPorts.Insert(kubeID(after))
	}
}

// addOutcomes looks at the manifests' Services once the rehearsal has ended. It returns those that we would refuse.
func (m *Manifests) addOutcomes(changes map[ID][]Change, kube *kubeCopy) (refused []string) {
	if m == nil {
		return nil
	}
	kube.mu.Lock()
	defer kube.mu.Unlock()
	for _, given := range m.objects {
		service, isService := kube.get(objectKey{given.resource, given.GetNamespace(), given.GetName()}).(*corev1.Service)
		if !isService || model.Ready(service).Status != metav1.ConditionFalse {
			continue
		}
		if id := kubeID(service); m.dropsPorts.Has(id) {
			changes[id] = append(changes[id], Change{Action: Warn, Reason: reasons.StoppingTraffic, StopsTraffic: true,
				Message: "kube-proxy drops the old ports at once, and the load balancer would not follow"})
		}
		refusals := []string{reasons.Unsupported, reasons.InvalidConfiguration, reasons.IPUnavailable}
		if slices.Contains(refusals, model.Ready(service).Reason) {
			refused = append(refused, names.Key(service))
		}
	}
	return refused
}
