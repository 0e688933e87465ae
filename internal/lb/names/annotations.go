package names

import (
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
)

// The annotations here are read by more than the planner.

// TypeAnnotations choose the kind. The first that is present decides.
func TypeAnnotations() []string {
	return []string{"networking.gke.io/load-balancer-type", "cloud.google.com/load-balancer-type"}
}

// ReadScheme returns External or Internal, as the Service asks. If an annotation
// leaves that unclear, it returns the scheme that the Service has, and the annotation's key.
//
// cloud-provider-gcp takes only "Internal" and "internal" for internal. To read "INTERNAL" as external would make a
// new load balancer public, and to read it as internal would change one that has been external all along.
func ReadScheme(service *corev1.Service) (scheme Kind, unclearKey string) {
	if kind := kindOfClass(service); kind != "" {
		return kind.Scheme(), ""
	}
	holds := func(scheme Kind) bool {
		return HoldsAny(service, func(kind Kind) bool { return kind.Scheme() == scheme })
	}
	held := External
	if holds(Internal) && !holds(External) {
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

// BackendServiceAnnotation, with the value "enabled", asks for an external backend service.
const BackendServiceAnnotation = "cloud.google.com/l4-rbs"

// AsksForBackendService reports whether the Service has that annotation, spelt as ingress-gce wants it.
func AsksForBackendService(service *corev1.Service) bool {
	return service.Annotations[BackendServiceAnnotation] == "enabled"
}

const (
	// SubnetAnnotation chooses the subnet of an internal load balancer.
	SubnetAnnotation = "networking.gke.io/internal-load-balancer-subnet"
	// AnySubnetAnnotation outranks it for ingress-gce's kinds, and also chooses the subnet of an external IPv6 address.
	AnySubnetAnnotation = "networking.gke.io/load-balancer-subnet"
	// AddressesAnnotation names reserved addresses, one for each IP family, with commas between.
	AddressesAnnotation = "networking.gke.io/load-balancer-ip-addresses"
)

// WantedSubnet returns the subnet that SubnetAnnotation names, or "".
func WantedSubnet(service *corev1.Service) string { return plainValue(service, SubnetAnnotation) }

// WantedAddresses returns the names in AddressesAnnotation.
func WantedAddresses(service *corev1.Service) []string {
	return SplitList(plainValue(service, AddressesAnnotation))
}

// SplitList returns the items between commas or line breaks, without the whitespace and quotes around them.
func SplitList(value string) (items []string) {
	for item := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = Unquote(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func plainValue(service *corev1.Service, key string) string {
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
