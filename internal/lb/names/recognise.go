package names

import (
	"cmp"
	"regexp"
)

var partName = regexp.MustCompile(`^(?:k8s-fw-|k8s-)?(a[0-9a-f]{31})(?:-2|-spare|-trial|-next|-deny|-http-hc|-hc)?(?:-ipv6)?$`)

// PartPrefixes are how the names of a Service's parts start.
func PartPrefixes() []string { return []string{Prefix, "k8s-"} }

// OfPart returns the load balancer that a resource is named after, if any.
func OfPart(name string) (LB, bool) {
	match := partName.FindStringSubmatch(name)
	if match == nil {
		return "", false
	}
	return LB(match[1]), true
}

var sharedName = regexp.MustCompile(`^k8s-(?:ig|ig--(.+)|(.*)-node|(.*)-internal-(?:tcp|udp)-nmv1-[0-9a-f]{16})$`)

// ClusterOf returns the cluster ID that a shared instance group, health check or backend service is named after.
func ClusterOf(name string) (id ClusterID, shared bool) {
	match := sharedName.FindStringSubmatch(name)
	if match == nil {
		return "", false
	}
	return ClusterID(cmp.Or(match[1:]...)), true
}

// DescribedService returns the Service that a description names, or "".
func DescribedService(text string) string { return parse(text).service() }
