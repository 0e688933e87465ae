package names

import (
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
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

// TypeAnnotations choose the kind. The first that is present decides.
func TypeAnnotations() []string {
	return []string{"networking.gke.io/load-balancer-type", "cloud.google.com/load-balancer-type"}
}

// WantedKind returns the kind that the Service asks for or, if that is unclear, the kind that it has.
func WantedKind(service *corev1.Service) Kind {
	kind, _ := ReadKind(service)
	return kind
}

// ReadKind is WantedKind, and also returns the key of an annotation that leaves the kind unclear.
//
// cloud-provider-gcp takes only "Internal" and "internal" for internal. To read "INTERNAL" as external would make a
// new load balancer public, and to read it as internal would change one that has been external all along.
func ReadKind(service *corev1.Service) (kind Kind, unclearKey string) {
	held := External
	if Internal.Holds(service) && !External.Holds(service) {
		held = Internal
	}
	for _, key := range TypeAnnotations() {
		value, present := service.Annotations[key]
		if !present {
			continue
		}
		switch plain := strings.ToLower(Unquote(value)); {
		case value == "Internal" || value == "internal":
			return Internal, ""
		case plain == "internal", held == Internal && plain != "" && plain != "external":
			return held, key
		}
		break
	}
	if key := MiscasedKey(service, TypeAnnotations()...); key != "" {
		return held, key
	}
	return External, ""
}

// Unquote drops the whitespace and quotes that a template can leave around an annotation's value.
func Unquote(value string) string {
	stray := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'\ufeff", r) }
	return strings.TrimFunc(value, stray)
}

// MiscasedKey returns a key of the Service's annotations that differs from one of these only by letter case, or "".
func MiscasedKey(service *corev1.Service, keys ...string) (miscased string) {
	for typed := range service.Annotations {
		if slices.ContainsFunc(keys, func(key string) bool { return typed != key && strings.EqualFold(typed, key) }) {
			miscased = max(miscased, typed) // Any one will do, if it is the same each time.
		}
	}
	return miscased
}

// IngressGCEAnnotation, with the value "enabled", leaves a new external load balancer to ingress-gce.
const IngressGCEAnnotation = "cloud.google.com/l4-rbs"

// SubnetAnnotation chooses the subnet of an internal load balancer.
const SubnetAnnotation = "networking.gke.io/internal-load-balancer-subnet"

// WantedSubnet returns the subnet that the Service names, or "".
func WantedSubnet(service *corev1.Service) string {
	key := SubnetAnnotation
	if _, exact := service.Annotations[key]; !exact {
		key = MiscasedKey(service, key)
	}
	return strings.ToLower(Unquote(service.Annotations[key]))
}

// PausedAnnotation stops all changes to a load balancer, except for its hosts.
const PausedAnnotation = "gce-reconciler.dev/paused"

// Paused takes any value but "false" for a pause, since whoever mistypes it in an incident still wants one.
func Paused(service *corev1.Service) bool {
	value, present := lenient.Lookup(service.Annotations, PausedAnnotation)
	return present && !strings.EqualFold(value, "false")
}

// Ownership tells our Services from those of ingress-gce and of other classes.
type Ownership struct {
	// ILBSubsets leaves new internal load balancers to ingress-gce.
	ILBSubsets bool
}

// Serves reports whether the Service asks us for a load balancer.
func (o Ownership) Serves(service *corev1.Service) bool {
	if service.Spec.Type != corev1.ServiceTypeLoadBalancer || service.Spec.LoadBalancerClass != nil ||
		service.DeletionTimestamp != nil {
		return false
	}
	kind := WantedKind(service)
	switch {
	case kind.Holds(service):
		return true
	case kind == Internal:
		return !o.ILBSubsets && !hasFinalizer(service, "gke.networking.io/l4-ilb-v2")
	default:
		return service.Annotations[IngressGCEAnnotation] != "enabled" &&
			!hasFinalizer(service, "gke.networking.io/l4-netlb-v2") && !hasFinalizer(service, "gke.networking.io/l4-netlb-v3")
	}
}

// Uses reports whether the Service has, or is about to have, our load balancer
// of this kind. While it changes kind, it uses both.
func (o Ownership) Uses(service *corev1.Service, kind Kind) bool {
	return (o.Serves(service) && WantedKind(service) == kind) || (o.NeedsHosts(service) && kind.Holds(service))
}

// NeedsHosts is Serves, and is also true while a pause holds back the deletion of the load balancer.
func (o Ownership) NeedsHosts(service *corev1.Service) bool {
	return o.Serves(service) || (Paused(service) && o.Dismantles(service))
}

// Dismantles reports whether the Service waits for us to delete what it had.
func (o Ownership) Dismantles(service *corev1.Service) bool {
	class := service.Spec.LoadBalancerClass
	// GKE's controller for its own classes uses our finalizers and names.
	if o.Serves(service) || (class != nil && strings.HasPrefix(*class, "networking.gke.io/")) {
		return false
	}
	// cloud-provider-gcp puts the cleanup finalizer even on the Services that it leaves to ingress-gce.
	unwanted := service.DeletionTimestamp != nil || service.Spec.Type != corev1.ServiceTypeLoadBalancer
	return External.Holds(service) || Internal.Holds(service) ||
		(unwanted && class == nil && hasFinalizer(service, CleanupFinalizer))
}

// MayHaveLeftParts reports whether GCE resources that are named after the Service can only be leftovers of ours.
func MayHaveLeftParts(service *corev1.Service) bool {
	ofGKE := func(finalizer string) bool { return strings.HasPrefix(finalizer, "gke.networking.io/") }
	return service.Spec.Type != corev1.ServiceTypeLoadBalancer && !slices.ContainsFunc(service.Finalizers, ofGKE)
}

func hasFinalizer(service *corev1.Service, finalizer string) bool {
	return slices.Contains(service.Finalizers, finalizer)
}
