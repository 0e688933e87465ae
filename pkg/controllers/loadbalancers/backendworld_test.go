package loadbalancers_test

import (
	"maps"
	"slices"
	"testing"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

const (
	clusterUID = names.ClusterUID("kubesystem-uid1")

	anySubnet = "networking.gke.io/load-balancer-subnet"
	addresses = "networking.gke.io/load-balancer-ip-addresses"
	allPorts  = "gce-reconciler.dev/all-ports"
)

func rbs(s *corev1.Service) { annotate("cloud.google.com/l4-rbs", "enabled")(s) }

func families(list ...corev1.IPFamily) edit {
	return func(s *corev1.Service) { s.Spec.IPFamilies = list }
}

func dualStack(s *corev1.Service) { families(corev1.IPv4Protocol, corev1.IPv6Protocol)(s) }

func without(key string) edit { return func(s *corev1.Service) { delete(s.Annotations, key) } }

// useBackendServices sets the flag. The Nodes' subnet gets external IPv6, and a subnet "inner" internal IPv6.
func (w *world) useBackendServices() {
	w.opts.ClusterUID = string(clusterUID)
	w.Must(w.GCE.Subnetworks.Put(
		&compute.Subnetwork{Name: "sub", Ipv6AccessType: "EXTERNAL"},
		&compute.Subnetwork{Name: "inner", IpCidrRange: "172.17.0.0/24", Ipv6AccessType: "INTERNAL"}))
}

func runWithBackendServices(t *testing.T, answers emulator.Answers, test func(*world)) {
	t.Helper()
	runIn(t, emulator.Config{Answers: answers}, func(w *world) {
		w.useBackendServices()
		test(w)
	})
}

// backendName is that of a Service's backend service, of its endpoint groups, and of its firewall rule for IPv4.
func backendName(service string) string {
	return clusterUID.Of(&corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: service}}).Name()
}

func (w *world) backendService(service string) *compute.BackendService {
	w.T.Helper()
	backend := w.GCE.BackendServices.Get("", backendName(service))
	if backend == nil {
		w.T.Fatalf("%s has no backend service among %v; Events: %v", service, w.GCE.LoadBalancerResources(), w.Events(""))
	}
	return backend
}

func (w *world) subset(service string) []string { return w.hostsBehind(w.backendService(service)) }

// setWebPods gives the Service web one Pod on each of these Nodes, as the EndpointSlice controller would show them.
func (w *world) setWebPods(nodes ...string) {
	w.T.Helper()
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: "web-abcde", Labels: map[string]string{discoveryv1.LabelServiceName: "web"}},
		AddressType: discoveryv1.AddressTypeIPv4,
	}
	for _, node := range nodes {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{Addresses: []string{"100.64.0.1"}, NodeName: &node})
	}
	w.putSlice(slice)
}

func (w *world) putSlice(slice *discoveryv1.EndpointSlice) {
	w.T.Helper()
	client := w.Kube.DiscoveryV1().EndpointSlices("default")
	_, err := client.Update(w.T.Context(), slice, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = client.Create(w.T.Context(), slice, metav1.CreateOptions{})
	}
	w.Must(err)
}

// expectWebTraffic takes the ports that reach hosts, as the keys of traffic.
func (w *world) expectWebTraffic(want ...string) {
	w.T.Helper()
	expect(w, "the ports that are served", slices.Sorted(maps.Keys(w.webTraffic())), slices.Sorted(slices.Values(want)))
}
