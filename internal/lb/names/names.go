// Package names says which Services are ours, and spells the names and descriptions of their GCE resources.
// Those are cloud-provider-gcp's and ingress-gce's, byte for byte, so that a cluster can switch either way.
package names

import (
	"crypto/sha1"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// LB is the name of a Service's load balancer, and of most of its parts.
type LB string

// Prefix is how every LB starts.
const Prefix = "a"

// Of returns the name for the Service with this UID.
func Of(uid types.UID) LB {
	name := Prefix + strings.ReplaceAll(string(uid), "-", "")
	return LB(name[:min(len(name), 32)])
}

// Frontend names the address of an IP family, and an external forwarding rule for a single protocol.
func (lb LB) Frontend(family corev1.IPFamily) string { return string(lb) + suffixOf(family) }

// Second names the second forwarding rule of a Service that has both TCP and UDP.
// It also names a Service's new address, while the old one still exists.
func (lb LB) Second() string { return string(lb) + "-2" }

// SparePool takes the traffic while the target pool is made anew.
func (lb LB) SparePool() string { return string(lb) + "-spare" }

// TrialRule shows that GCE accepts a new forwarding rule, before the one in use is deleted.
func (lb LB) TrialRule() string { return string(lb) + "-trial" }

// NextFirewall lets in the clients of a new forwarding rule, while TrafficFirewall still serves the old one.
func (lb LB) NextFirewall(family corev1.IPFamily) string {
	return lb.TrafficFirewall() + "-next" + suffixOf(family)
}

// TrafficFirewall lets clients in.
func (lb LB) TrafficFirewall() string { return "k8s-fw-" + string(lb) }

// DenyFirewall is an optional rule of cloud-provider-gcp that keeps other clients out.
func (lb LB) DenyFirewall() string { return lb.TrafficFirewall() + "-deny" }

// ExternalCheckFirewall lets in the probes of an external load balancer's own health check.
func (lb LB) ExternalCheckFirewall() string { return "k8s-" + string(lb) + "-http-hc" }

// InternalCheckFirewall lets in the probes of an internal load balancer's own health check.
func (lb LB) InternalCheckFirewall() string { return string(lb) + "-hc" }

// ClusterID names the parts that a cluster's load balancers share.
type ClusterID string

// HealthCheck probes kube-proxy for every Service with the Cluster traffic policy.
func (id ClusterID) HealthCheck() string { return "k8s-" + string(id) + "-node" }

// ExternalCheckFirewall lets in the probes of the shared external health check.
func (id ClusterID) ExternalCheckFirewall() string { return id.HealthCheck() + "-http-hc" }

// InternalCheckFirewall lets in the probes of the shared internal health check.
func (id ClusterID) InternalCheckFirewall() string { return id.HealthCheck() + "-hc" }

// BackendService serves every internal load balancer that asks to share one, and
// has this protocol and this Service affinity.
func (id ClusterID) BackendService(protocol string, affinity corev1.ServiceAffinity) string {
	hash := sha1.Sum([]byte(affinity))
	return fmt.Sprintf("k8s-%s-internal-%s-nmv1-%x", id, protocol, hash[:8])
}

// InstanceGroup holds a zone's Nodes for every internal load balancer.
func (id ClusterID) InstanceGroup() string {
	if id == "" {
		return "k8s-ig"
	}
	return "k8s-ig--" + string(id)
}
