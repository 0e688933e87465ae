package names

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Ownership tells our Services from those of ingress-gce and of other classes.
type Ownership struct {
	// ILBSubsets leaves new internal load balancers to ingress-gce, unless we build its kinds ourselves.
	ILBSubsets bool
	// ClusterUID is set if we build ingress-gce's kinds, which are named after it.
	ClusterUID ClusterUID
}

// Builds reports whether a kind is ours to build.
func (o Ownership) Builds(kind Kind) bool { return o.ClusterUID != "" || !kind.OfIngressGCE() }

// WantedKind returns the kind for a Service that we serve. One that has a load
// balancer of the right scheme keeps its kind, since only the planner may begin a conversion.
func (o Ownership) WantedKind(service *corev1.Service) Kind {
	scheme, _ := ReadScheme(service)
	class := kindOfClass(service)
	switch {
	case o.ClusterUID == "", class == scheme:
		return scheme
	case scheme == Internal && Internal.Holds(service) && class == "":
		return Internal
	case scheme == Internal:
		return InternalOnEndpoints
	case ExternalOnGroups.Holds(service):
		return ExternalOnGroups
	case ExternalOnEndpoints.Holds(service), class != "":
		return ExternalOnEndpoints
	case External.Holds(service):
		return External
	case AsksForBackendService(service), slices.Contains(service.Spec.IPFamilies, corev1.IPv6Protocol):
		return ExternalOnEndpoints
	default:
		return External
	}
}

// Serves reports whether the Service asks us for a load balancer.
func (o Ownership) Serves(service *corev1.Service) bool {
	switch {
	case service.Spec.Type != corev1.ServiceTypeLoadBalancer || service.DeletionTimestamp != nil:
		return false
	case service.Spec.LoadBalancerClass != nil:
		return o.ClusterUID != "" && kindOfClass(service) != ""
	case o.ClusterUID != "":
		return true
	}
	switch scheme, _ := ReadScheme(service); {
	case scheme.Holds(service):
		return true
	case scheme == Internal:
		return !o.ILBSubsets && !InternalOnEndpoints.Holds(service)
	default:
		return !AsksForBackendService(service) && !ExternalOnGroups.Holds(service) && !ExternalOnEndpoints.Holds(service)
	}
}

// AwaitsIngressGCE reports whether a Service would be ours if we built ingress-gce's kinds, and nobody
// has begun on it, or we have and can no longer.
func (o Ownership) AwaitsIngressGCE(service *corev1.Service) bool {
	begun := len(service.Status.LoadBalancer.Ingress) > 0 || HoldsAny(service, func(Kind) bool { return true })
	wasOurs := service.Annotations[ResourcesAnnotation] != "" && HoldsAny(service, Kind.OfIngressGCE)
	return (!begun || wasOurs) && !o.Serves(service) && Ownership{ClusterUID: "any"}.Serves(service)
}

// Uses reports whether the Service has, or is about to have, our load balancer
// of a kind that passes a test. While it changes kind, it uses both.
func (o Ownership) Uses(service *corev1.Service, test func(Kind) bool) bool {
	holds := HoldsAny(service, func(kind Kind) bool { return o.Builds(kind) && test(kind) })
	return (o.Serves(service) && test(o.WantedKind(service))) || (holds && o.NeedsHosts(service))
}

// NeedsHosts is Serves, and is also true while a pause holds back the deletion of the load balancer.
func (o Ownership) NeedsHosts(service *corev1.Service) bool {
	return o.Serves(service) || (Paused(service) && o.Dismantles(service))
}

// Dismantles reports whether the Service waits for us to delete what it had.
func (o Ownership) Dismantles(service *corev1.Service) bool {
	class := service.Spec.LoadBalancerClass
	// GKE's controllers for its own classes use our finalizers and names.
	ofGKE := class != nil && strings.HasPrefix(*class, "networking.gke.io/") && (o.ClusterUID == "" || kindOfClass(service) == "")
	if o.Serves(service) || ofGKE {
		return false
	}
	// cloud-provider-gcp puts the cleanup finalizer even on the Services that it leaves to ingress-gce.
	unwanted := service.DeletionTimestamp != nil || service.Spec.Type != corev1.ServiceTypeLoadBalancer
	return HoldsAny(service, o.Builds) || (unwanted && class == nil && hasFinalizer(service, CleanupFinalizer))
}

// MayHaveLeftParts reports whether GCE resources that are named after the Service can only be leftovers of ours.
func MayHaveLeftParts(service *corev1.Service) bool {
	ofGKE := func(finalizer string) bool { return strings.HasPrefix(finalizer, "gke.networking.io/") }
	return service.Spec.Type != corev1.ServiceTypeLoadBalancer && !slices.ContainsFunc(service.Finalizers, ofGKE)
}
