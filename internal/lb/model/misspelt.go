package model

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// A misspelt annotation can leave a load balancer public that was meant to be internal, so its owner is told.
// It is never read as it was meant: cloud-provider-gcp ignores it, and a guess could change a load balancer that serves.

// mostTypos is how many letters of a key may be wrong. Other products' keys are much further from ours.
const mostTypos = 3

// SupportedAnnotations returns the keys with which users ask something of a load balancer.
func SupportedAnnotations() []string {
	return append(names.TypeAnnotations(),
		names.AddressesAnnotation, names.AnySubnetAnnotation, names.BackendServiceAnnotation, names.PausedAnnotation,
		names.SubnetAnnotation, corev1.AnnotationLoadBalancerSourceRangesKey, allPortsAnnotation, drainingAnnotation,
		globalAccessAnnotation, labelsAnnotation, loggingAnnotation, shareAnnotation, "alpha."+shareAnnotation,
		tierAnnotation, weightsAnnotation)
}

// noticeMisspeltKeys names at most one stray key for each supported one that the Service lacks.
func (s *spec) noticeMisspeltKeys() {
	supported := SupportedAnnotations()
	strays := filter(slices.Sorted(maps.Keys(s.from.Annotations)), func(typed string) bool {
		return !slices.Contains(supported, strings.ToLower(typed))
	})
	for _, key := range supported {
		i := slices.IndexFunc(strays, func(typed string) bool { return isMisspelt(strings.ToLower(typed), key, supported) })
		if i < 0 {
			continue
		}
		if !s.annotation(key).present {
			s.ignoreIfPresent(strays[i], "it may be a misspelling of "+key)
		}
		strays = slices.Delete(strays, i, i+1)
	}
}

// isMisspelt reports whether typed is a few letters away from key, or is its name under the domain of another supported key.
func isMisspelt(typed, key string, supported []string) bool {
	if path.Base(typed) == path.Base(key) &&
		slices.ContainsFunc(supported, func(other string) bool { return path.Dir(other) == path.Dir(typed) }) {
		return true
	}
	// The lengths rule out most keys, which spares every pass the comparison.
	return max(len(typed)-len(key), len(key)-len(typed)) <= mostTypos && levenshtein.ComputeDistance(typed, key) <= mostTypos
}

// noticeUnknownType is for a type that makes the load balancer external only because it is not "Internal".
func (s *spec) noticeUnknownType() {
	scheme, unclearKey := names.ReadScheme(s.from)
	if scheme != names.External || unclearKey != "" || s.from.Spec.LoadBalancerClass != nil {
		return
	}
	for _, key := range names.TypeAnnotations() {
		if a := s.annotation(key); !slices.Contains([]string{"", "external", "internal"}, a.plain()) {
			s.notices = append(s.notices, problemf(ReasonAnnotationIgnored,
				`annotation %s is %.100q, so the load balancer is external; write "Internal" or "External"`, key, a.value))
		}
	}
}
