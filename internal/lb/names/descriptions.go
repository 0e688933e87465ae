package names

import (
	"cmp"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// description has the keys that say whose a resource is, in any of the formats.
type description struct {
	Service string `json:"kubernetes.io/service-name"`
	Cluster string `json:"kubernetes.io/cluster-id"`
	// These are ingress-gce's. The last two are for endpoint groups.
	BackendOf  string `json:"networking.gke.io/service-name"`
	APIVersion string `json:"networking.gke.io/api-version"`
	Namespace  string `json:"namespace"`
	Name       string `json:"service-name"`
}

func (d description) service() string {
	if d.Name != "" {
		return d.Namespace + "/" + d.Name
	}
	return cmp.Or(d.Service, d.BackendOf)
}

// ServiceDescription marks a Service's resource. A legacy health check gives its own name instead.
func ServiceDescription(namespacedName string) string {
	return fmt.Sprintf(`{"kubernetes.io/service-name":%q}`, namespacedName)
}

// FirewallDescription marks a Service's firewall rule.
func FirewallDescription(namespacedName, ip string) string {
	return fmt.Sprintf(`{"kubernetes.io/service-name":%q, "kubernetes.io/service-ip":%q}`, namespacedName, ip)
}

// Description marks the firewall rule of the shared external health check.
func (id ClusterID) Description() string { return fmt.Sprintf(`{"kubernetes.io/cluster-id":%q}`, id) }

// BackendDescription marks a Service's resource of one of ingress-gce's kinds. ip may be empty.
func BackendDescription(namespacedName, ip string) string {
	text := fmt.Sprintf(`{"networking.gke.io/service-name":%q,"networking.gke.io/api-version":"ga"`, namespacedName)
	if ip != "" {
		text += fmt.Sprintf(`,"networking.gke.io/service-ip":%q`, ip)
	}
	return text + "}"
}

// IPv6RuleDescription marks a Service's IPv6 forwarding rule.
func IPv6RuleDescription(namespacedName string) string {
	return fmt.Sprintf(`{"networking.gke.io/service-name":%q}`, namespacedName)
}

// SharedBackendDescription marks a shared resource of ingress-gce's kinds. The
// users are "ILB" or "XLB" for a health check, and "" for a firewall rule.
func SharedBackendDescription(users string) string {
	return `{"networking.gke.io/service-name":"","networking.gke.io/api-version":"ga","networking.gke.io/resource-description":` +
		`"This resource is shared by all L4 ` + users + ` Services using ExternalTrafficPolicy: Cluster."}`
}

// EndpointGroupDescription marks a Service's endpoint group.
func (u ClusterUID) EndpointGroupDescription(service *corev1.Service) string {
	return fmt.Sprintf(`{"cluster-uid":%q,"namespace":%q,"service-name":%q,"port":"0"}`, u, service.Namespace, service.Name)
}

// Describes reports whether a resource that has one of the cluster's shared names is the cluster's.
// Older releases of ingress-gce name in it the Service that it was first made for.
func (ClusterUID) Describes(text string) bool { return text == "" || parse(text).APIVersion != "" }

// DescribesService reports whether a resource that has one of a Service's names
// is that Service's. An empty description counts as ours, since cloud-provider-gcp
// gives some of its resources none.
func DescribesService(text, namespacedName string) bool {
	return text == "" || parse(text).service() == namespacedName
}

// Describes is DescribesService, except that ingress-gce's descriptions count only while we build its kinds.
func (p Parts) Describes(text, namespacedName string) bool {
	return DescribesService(text, namespacedName) && (p.HasBackend() || parse(text).BackendOf == "")
}

// Describes reports whether a resource that has one of the cluster's shared names is the cluster's.
func (id ClusterID) Describes(text string) bool {
	return text == "" || parse(text) == description{Cluster: string(id)}
}

func parse(text string) description {
	var parsed description
	if json.Unmarshal([]byte(text), &parsed) != nil {
		return description{}
	}
	return parsed
}
