package names

import (
	"encoding/json"
	"fmt"
)

type description struct {
	Service string `json:"kubernetes.io/service-name"`
	Cluster string `json:"kubernetes.io/cluster-id"`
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

// DescribesService reports whether a resource that has one of a Service's names
// is that Service's. An empty description counts as ours, since cloud-provider-gcp
// gives some of its resources none.
func DescribesService(text, namespacedName string) bool {
	return text == "" || parse(text).Service == namespacedName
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
