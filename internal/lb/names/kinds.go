package names

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Kind is a kind of load balancer. Each has its own finalizer.
type Kind string

// The kinds that cloud-provider-gcp builds: an external target pool, and an internal backend service on instance groups.
const (
	External Kind = "external"
	Internal Kind = "internal"
)

// The kinds that ingress-gce builds. All have a backend service. We adopt the first, and never start one.
const (
	ExternalOnGroups    Kind = "external on instance groups"
	ExternalOnEndpoints Kind = "external on endpoint groups"
	InternalOnEndpoints Kind = "internal on endpoint groups"
)

// Kinds returns all kinds.
func Kinds() []Kind {
	return []Kind{External, Internal, ExternalOnGroups, ExternalOnEndpoints, InternalOnEndpoints}
}

// CleanupFinalizer holds a Service of cloud-provider-gcp's kinds until its load balancer is gone.
const CleanupFinalizer = "service.kubernetes.io/load-balancer-cleanup"

// Finalizer marks a Service that may have resources of this kind.
func (k Kind) Finalizer() string {
	switch k {
	case Internal:
		return "gke.networking.io/l4-ilb-v1"
	case InternalOnEndpoints:
		return "gke.networking.io/l4-ilb-v2"
	case ExternalOnGroups:
		return "gke.networking.io/l4-netlb-v2"
	case ExternalOnEndpoints:
		return "gke.networking.io/l4-netlb-v3"
	default:
		return "gke.networking.io/l4-netlb-v1"
	}
}

// Holds reports whether the Service may have resources of this kind.
func (k Kind) Holds(service *corev1.Service) bool { return hasFinalizer(service, k.Finalizer()) }

// Scheme returns External or Internal, whichever this kind is reached as.
func (k Kind) Scheme() Kind {
	if k == Internal || k == InternalOnEndpoints {
		return Internal
	}
	return External
}

// Is reports whether both are the same kind. It serves as a test of kinds.
func (k Kind) Is(other Kind) bool { return k == other }

// OfIngressGCE reports whether the kind has ingress-gce's names, and needs --lb-backend-services.
func (k Kind) OfIngressGCE() bool { return k != k.Scheme() }

// OnInstanceGroups reports whether the kind's backends are the cluster's instance groups.
func (k Kind) OnInstanceGroups() bool { return k == Internal || k == ExternalOnGroups }

// OnEndpointGroups reports whether the kind's backends are endpoint groups of its own.
func (k Kind) OnEndpointGroups() bool { return k == ExternalOnEndpoints || k == InternalOnEndpoints }

// HoldsAny reports whether the Service has the finalizer of some kind that passes a test.
func HoldsAny(service *corev1.Service, test func(Kind) bool) bool {
	return slices.ContainsFunc(Kinds(), func(kind Kind) bool { return test(kind) && kind.Holds(service) })
}

// kindOfClass returns the kind that one of GKE's values of spec.loadBalancerClass stands for, or "".
func kindOfClass(service *corev1.Service) Kind {
	if service.Spec.LoadBalancerClass == nil {
		return ""
	}
	switch *service.Spec.LoadBalancerClass {
	case "networking.gke.io/l4-regional-external":
		return ExternalOnEndpoints
	case "networking.gke.io/l4-regional-internal":
		return InternalOnEndpoints
	case "networking.gke.io/l4-regional-external-legacy":
		return External
	case "networking.gke.io/l4-regional-internal-legacy":
		return Internal
	default:
		return ""
	}
}

func hasFinalizer(service *corev1.Service, finalizer string) bool {
	return slices.Contains(service.Finalizers, finalizer)
}
