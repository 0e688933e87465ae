package names_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

func TestAServicesPartsAreNamedAndRecognised(t *testing.T) {
	const base = "a0123456789abcdef0123456789abcde"
	lb := names.Of("01234567-89ab-cdef-0123-456789abcdef")
	for _, name := range []struct{ got, want string }{
		{string(lb), base},
		{lb.Second(), base + "-2"},
		{lb.SparePool(), base + "-spare"},
		{lb.TrialRule(), base + "-trial"},
		{lb.TrafficFirewall(), "k8s-fw-" + base},
		{lb.NextFirewall("IPv4"), "k8s-fw-" + base + "-next"},
		{lb.DenyFirewall(), "k8s-fw-" + base + "-deny"},
		{lb.ExternalCheckFirewall(), "k8s-" + base + "-http-hc"},
		{lb.InternalCheckFirewall(), base + "-hc"},
	} {
		if owner, _ := names.OfPart(name.got); name.got != name.want || owner != base {
			t.Errorf("got %s, a part of %q; want %s, a part of %s", name.got, owner, name.want, base)
		}
	}
	for _, name := range []string{"", "allow-ssh", base[:31], base + "f", base + "-copy", "my-" + base, "k8s-c1d-node"} {
		if owner, found := names.OfPart(name); found {
			t.Errorf("%q is a part of %s, want of none", name, owner)
		}
	}
}

func TestSharedPartsAreNamedAndRecognised(t *testing.T) {
	id := names.ClusterID("c1d")
	for _, name := range []struct {
		got, want string
		cluster   names.ClusterID
		shared    bool
	}{
		{id.HealthCheck(), "k8s-c1d-node", id, true},
		{id.InstanceGroup(), "k8s-ig--c1d", id, true},
		{names.ClusterID("").InstanceGroup(), "k8s-ig", "", true},
		{id.BackendService("tcp", corev1.ServiceAffinityNone), "k8s-c1d-internal-tcp-nmv1-6eef6648406c333a", id, true},
		{id.BackendService("udp", corev1.ServiceAffinityClientIP), "k8s-c1d-internal-udp-nmv1-1668fd70f588116e", id, true},
		{id.ExternalCheckFirewall(), "k8s-c1d-node-http-hc", "", false},
		{id.InternalCheckFirewall(), "k8s-c1d-node-hc", "", false},
	} {
		cluster, shared := names.ClusterOf(name.got)
		if name.got != name.want || cluster != name.cluster || shared != name.shared {
			t.Errorf("got %s (%q, %t), want %s (%q, %t)", name.got, cluster, shared, name.want, name.cluster, name.shared)
		}
	}
}

func TestADescriptionSaysWhoseAResourceIs(t *testing.T) {
	id := names.ClusterID("c1d")
	for _, test := range []struct {
		description          string
		ofService, ofCluster bool
	}{
		{"", true, true},
		{names.ServiceDescription("default/web"), true, false},
		{names.FirewallDescription("default/web", "192.0.2.1"), true, false},
		{`{"kubernetes.io/service-name": "default/web", "kubernetes.io/api-version": "ga"}`, true, false},
		{names.ServiceDescription("other/web"), false, false},
		{id.Description(), false, true},
		{names.ClusterID("other").Description(), false, false},
		{"default/web", false, false},
		{"{}", false, false},
	} {
		ofService, ofCluster := names.DescribesService(test.description, "default/web"), id.Describes(test.description)
		if ofService != test.ofService || ofCluster != test.ofCluster {
			t.Errorf("%q is the Service's: %t, the cluster's: %t; want %t and %t",
				test.description, ofService, ofCluster, test.ofService, test.ofCluster)
		}
	}
}
