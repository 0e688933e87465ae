// Package names says which Services are ours, and which kind of load balancer each wants.
package names

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Kind is a kind of load balancer.
type Kind string

// The kinds.
const (
	External Kind = "external"
	Internal Kind = "internal"
)

// Kinds returns both kinds.
func Kinds() []Kind { return []Kind{External, Internal} }

// CleanupFinalizer holds a Service of either kind until its load balancer is gone.
const CleanupFinalizer = "service.kubernetes.io/load-balancer-cleanup"

// Holds reports whether the Service may have our resources of this kind.
func (k Kind) Holds(service *corev1.Service) bool { return hasFinalizer(service, k.Finalizer()) }

// Finalizer marks a Service that may have our resources of this kind.
func (k Kind) Finalizer() string {
	if k == Internal {
		return "gke.networking.io/l4-ilb-v1"
	}
	return "gke.networking.io/l4-netlb-v1"
}

// WantedKind reads the Service's annotations. The first key present decides.
func WantedKind(service *corev1.Service) Kind {
	value, present := service.Annotations["networking.gke.io/load-balancer-type"]
	if !present {
		value = service.Annotations["cloud.google.com/load-balancer-type"]
	}
	if value == "Internal" || value == "internal" {
		return Internal
	}
	return External
}

// SubnetAnnotation chooses the subnet of an internal load balancer.
const SubnetAnnotation = "networking.gke.io/internal-load-balancer-subnet"

// WantedSubnet returns the subnet that the Service names, or "".
func WantedSubnet(service *corev1.Service) string {
	return strings.TrimSpace(service.Annotations[SubnetAnnotation])
}

// Ownership tells our Services from those of ingress-gce and of other classes.
type Ownership struct {
	// ILBSubsets leaves new internal load balancers to ingress-gce.
	ILBSubsets bool
}

// Serves reports whether the Service asks us for a load balancer.
func (o Ownership) Serves(service *corev1.Service) bool {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer || service.Spec.LoadBalancerClass != nil || service.DeletionTimestamp != nil {
		return false
	}
	kind := WantedKind(service)
	switch {
	case kind.Holds(service):
		return true
	case kind == Internal:
		return !o.ILBSubsets && !hasFinalizer(service, "gke.networking.io/l4-ilb-v2")
	default:
		return service.Annotations["cloud.google.com/l4-rbs"] != "enabled" &&
			!hasFinalizer(service, "gke.networking.io/l4-netlb-v2") && !hasFinalizer(service, "gke.networking.io/l4-netlb-v3")
	}
}

// Uses reports whether the Service has, or is about to have, our load balancer
// of this kind. While it changes kind, it uses both.
func (o Ownership) Uses(service *corev1.Service, kind Kind) bool {
	return o.Serves(service) && (WantedKind(service) == kind || kind.Holds(service))
}

// Dismantles reports whether the Service waits for us to delete what it had.
func (o Ownership) Dismantles(service *corev1.Service) bool {
	class := service.Spec.LoadBalancerClass
	// GKE's controller for its own classes uses our finalizers and names.
	if o.Serves(service) || (class != nil && strings.HasPrefix(*class, "networking.gke.io/")) {
		return false
	}
	// cloud-provider-gcp puts the cleanup finalizer even on the Services that it leaves to ingress-gce.
	over := service.DeletionTimestamp != nil || service.Spec.Type != corev1.ServiceTypeLoadBalancer
	return External.Holds(service) || Internal.Holds(service) || (over && class == nil && hasFinalizer(service, CleanupFinalizer))
}

func hasFinalizer(service *corev1.Service, finalizer string) bool {
	return slices.Contains(service.Finalizers, finalizer)
}
