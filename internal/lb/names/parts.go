package names

import corev1 "k8s.io/api/core/v1"

// Parts names all that a Service can have in GCE, whatever its spec says now.
type Parts struct {
	LB
	// Backend is zero unless we build ingress-gce's kinds.
	Backend Backend
}

// PartsOf returns the Parts of a Service.
func (o Ownership) PartsOf(service *corev1.Service) Parts {
	parts := Parts{LB: Of(service.UID)}
	if o.ClusterUID != "" {
		parts.Backend = o.ClusterUID.Of(service)
	}
	return parts
}

// HasBackend reports whether ingress-gce's names are among the parts.
func (p Parts) HasBackend() bool { return p.Backend != Backend{} }

// Families returns the IP families that the parts can have.
func (p Parts) Families() []corev1.IPFamily {
	if p.HasBackend() {
		return []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}
	}
	return []corev1.IPFamily{corev1.IPv4Protocol}
}

// Rules names the forwarding rules, the trial rule aside.
func (p Parts) Rules() []string {
	rules := []string{string(p.LB), p.Second()}
	if !p.HasBackend() {
		return rules
	}
	for _, family := range p.Families() {
		rules = append(rules, p.Backend.Rule("tcp", family), p.Backend.Rule("udp", family), p.Backend.Rule("l3", family))
	}
	return append(rules, p.Frontend(corev1.IPv6Protocol))
}

// Addresses names the addresses of one family. The second is for a new address, while the old one still exists.
func (p Parts) Addresses(family corev1.IPFamily) []string {
	return []string{p.Frontend(family), p.Second() + suffixOf(family)}
}

// BackendServices names those of ingress-gce's kinds. A backend service cannot change its
// scheme, so the second is used when a load balancer changes between external and internal.
func (p Parts) BackendServices() []string {
	if !p.HasBackend() {
		return nil
	}
	return []string{p.Backend.Name(), p.SparePool()}
}

// SpareCheckFirewall lets in the IPv6 probes of a Service whose usual name for that rule is taken.
func (p Parts) SpareCheckFirewall() string { return p.InternalCheckFirewall() + ipv6Suffix }

// Firewalls names the firewall rules.
func (p Parts) Firewalls() []string {
	rules := []string{
		p.TrafficFirewall(), p.NextFirewall(corev1.IPv4Protocol), p.DenyFirewall(), p.ExternalCheckFirewall(), p.InternalCheckFirewall(),
	}
	if !p.HasBackend() {
		return rules
	}
	for _, family := range p.Families() {
		rules = append(rules, p.Backend.TrafficFirewall(family), p.Backend.CheckFirewall(family), p.Backend.DenyFirewall(family))
	}
	return append(rules, p.NextFirewall(corev1.IPv6Protocol), p.SpareCheckFirewall())
}
