package names_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// The expected names are those that ingress-gce is known to give for these inputs.
func TestIngressGCEsNames(t *testing.T) {
	const cluster, v4, v6 = names.ClusterUID("kubesystem-uid1"), corev1.IPv4Protocol, corev1.IPv6Protocol
	backend := func(namespace, name string) names.Backend {
		return cluster.Of(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
	}
	digits := strings.Repeat("0123456789", 6)
	short, long := backend("namespace", "name"), backend(digits+"abc", digits+"pqr")
	for want, got := range map[string]string{
		"k8s2-7kpbhpki-l4-shared-hc":                                      cluster.HealthCheck(),
		"k8s2-7kpbhpki-l4-shared-hc-fw-ipv6":                              cluster.CheckFirewall(v6),
		"k8s2-7kpbhpki-namespace-name-956p2p7x":                           short.Name(),
		"k8s2-7kpbhpki-namespace-name-956p2p7x-fw":                        short.CheckFirewall(v4),
		"k8s2-7kpbhpki-namespace-name-956p2p7x-deny-ipv6":                 short.DenyFirewall(v6),
		"k8s2-tcp-7kpbhpki-namespace-name-956p2p7x-ipv6":                  short.Rule("tcp", v6),
		"k8s2-7kpbhpki-01234567890123456789-0123456789012345678-hwm400mg": long.Name(),
		"k8s2-7kpbhpki-01234567890123456789-0123456789012345678-hwm-ipv6": long.TrafficFirewall(v6),
		"k8s2-7kpbhpki-01234567890123456789-0123456789012345678--fw-ipv6": long.CheckFirewall(v6),
		"k8s2-7kpbhpki-01234567890123456-01234567890123456-hwm400mg-deny": long.DenyFirewall(v4),
		"k8s2-udp-7kpbhpki-012345678901234567-01234567890123456-hwm400mg": long.Rule("udp", v4),
	} {
		if got != want || !cluster.Names(got) || names.ClusterUID("another").Names(got) {
			t.Errorf("got %s, want %s, recognised by this cluster alone", got, want)
		}
	}
}
