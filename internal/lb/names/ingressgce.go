package names

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// The names in this file are ingress-gce's, byte for byte.

const (
	// BackendPrefix is how all of them start.
	BackendPrefix = "k8s2-"
	// SharedCheckSuffix is in the names of the parts that Services share.
	SharedCheckSuffix = "-l4-shared-hc"
	maxNameLength     = 63
	ipv6Suffix        = "-ipv6"
)

// ClusterUID is the UID of the namespace kube-system.
type ClusterUID string

func shortHash(text string) string {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyz"
	sum := sha256.Sum256([]byte(text))
	hash := sum[:8]
	for i, b := range hash {
		hash[i] = digits[int(b)%len(digits)]
	}
	return string(hash)
}

// HealthCheck probes kube-proxy for every Service with the Cluster traffic
// policy. Internal load balancers have a global one of this name, and external ones a regional one.
func (u ClusterUID) HealthCheck() string {
	return BackendPrefix + shortHash(string(u)) + SharedCheckSuffix
}

// CheckFirewall lets in the probes of both shared health checks.
func (u ClusterUID) CheckFirewall(family corev1.IPFamily) string {
	return u.HealthCheck() + "-fw" + suffixOf(family)
}

// Prefixes are how the names of the cluster's resources start. A forwarding rule has its protocol before the hash.
func (u ClusterUID) Prefixes() (prefixes []string) {
	hash := shortHash(string(u))
	for _, protocol := range []string{"", "tcp-", "udp-", "l3-"} {
		prefixes = append(prefixes, BackendPrefix+protocol+hash+"-")
	}
	return prefixes
}

// Names reports whether a resource is named after this cluster.
func (u ClusterUID) Names(name string) bool {
	return u != "" && strings.HasPrefix(name, BackendPrefix) &&
		slices.ContainsFunc(u.Prefixes(), func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Backend names the parts of a Service's load balancer. Unlike an LB, it is the same for a later Service of the same name.
type Backend struct{ cluster, namespace, service, hash string }

// Of returns the Backend of a Service.
func (u ClusterUID) Of(service *corev1.Service) Backend {
	cluster := shortHash(string(u))
	return Backend{cluster, service.Namespace, service.Name, shortHash(cluster + ";" + service.Namespace + ";" + service.Name)}
}

// Name is that of the backend service, and of the Service's own health check.
func (b Backend) Name() string { return b.join("", "", "") }

// Rule names an internal forwarding rule, or an external one of a Service that has both TCP and UDP.
// The protocol is "tcp", "udp" or "l3".
func (b Backend) Rule(protocol string, family corev1.IPFamily) string {
	return withSuffix(b.join(protocol+"-", "", ""), suffixOf(family))
}

// TrafficFirewall lets clients in.
func (b Backend) TrafficFirewall(family corev1.IPFamily) string {
	return withSuffix(b.Name(), suffixOf(family))
}

// CheckFirewall lets in the probes of the Service's own health check.
func (b Backend) CheckFirewall(family corev1.IPFamily) string {
	return withSuffix(b.Name(), "-fw"+suffixOf(family))
}

// DenyFirewall is an optional rule of ingress-gce that keeps other clients out.
func (b Backend) DenyFirewall(family corev1.IPFamily) string {
	return b.join("", "", "-deny"+suffixOf(family))
}

// EndpointGroup names a zone's group for a subnet other than the cluster's own. The group for that one has the Name.
func (b Backend) EndpointGroup(subnet string) string {
	return b.join("", fmt.Sprintf("%.3x-", sha256.Sum256([]byte(subnet))), "")
}

// join shortens the namespace and the Service's name until the whole fits.
func (b Backend) join(beforeCluster, beforeHash, suffix string) string {
	head, tail := BackendPrefix+beforeCluster+b.cluster+"-", "-"+beforeHash+b.hash+suffix
	namespace, service := shorten(b.namespace, b.service, maxNameLength-len(head)-len("-")-len(tail))
	return head + namespace + "-" + service + tail
}

// shorten cuts two texts in proportion to their lengths. The first is rounded up.
func shorten(first, second string, room int) (string, string) {
	total := len(first) + len(second)
	if total <= room {
		return first, second
	}
	firstLength := len(first) - len(first)*(total-room)/total
	return first[:firstLength], second[:room-firstLength]
}

// withSuffix cuts the end off a name that would be too long.
func withSuffix(name, suffix string) string {
	return name[:min(len(name), maxNameLength-len(suffix))] + suffix
}

func suffixOf(family corev1.IPFamily) string {
	if family == corev1.IPv6Protocol {
		return ipv6Suffix
	}
	return ""
}

// FamilyOf returns the IP family of the firewall rule with this name.
func FamilyOf(firewall string) corev1.IPFamily {
	if strings.HasSuffix(firewall, ipv6Suffix) {
		return corev1.IPv6Protocol
	}
	return corev1.IPv4Protocol
}
