package memkube

import (
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clienttesting "k8s.io/client-go/testing"
)

// updateService treats a PUT as an API server does. A PUT of the Service leaves its status alone, except
// that a Service of another type loses its load balancer's. A PUT of the status leaves the spec alone.
// Both replace the metadata, so a manifest without finalizers removes them.
func (s *Store) updateService(action clienttesting.UpdateAction) (runtime.Object, error) {
	service := action.GetObject().(*corev1.Service).DeepCopy()
	object, err := s.Get(action.GetResource(), action.GetNamespace(), service.Name)
	if err != nil {
		return nil, err
	}
	stored := object.(*corev1.Service)
	if action.GetSubresource() == "status" {
		service.Spec = stored.Spec
		if service.Spec.Type != corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) > 0 {
			cause := field.Forbidden(field.NewPath("status", "loadBalancer", "ingress"), "only a LoadBalancer has one")
			return nil, apierrors.NewInvalid(schema.GroupKind{Kind: "Service"}, service.Name, field.ErrorList{cause})
		}
	} else {
		service.Status = stored.Status
		if service.Spec.Type != corev1.ServiceTypeLoadBalancer {
			service.Status.LoadBalancer = corev1.LoadBalancerStatus{}
		}
	}
	if err := s.Update(action.GetResource(), service, action.GetNamespace()); err != nil {
		return nil, err
	}
	return service, nil
}
