package plan_test

import (
	"testing"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
)

var onBackendService = map[string]string{"cloud.google.com/l4-rbs": "enabled"}

func runWithBackendServices(t *testing.T, test func(world)) {
	t.Helper()
	run(t, func(w world) {
		w.clusterUID = "kubesystem-uid1"
		w.Must(w.GCE.Subnetworks.Put(&compute.Subnetwork{Name: "sub", Ipv6AccessType: "EXTERNAL"}))
		w.AddIncumbentNodes()
		w.converge()
		test(w)
	})
}

func TestNewBackendServicesArePredicted(t *testing.T) {
	runWithBackendServices(t, func(w world) {
		w.addService("web", corev1.ProtocolTCP, onBackendService)
		w.editWeb(func(s *corev1.Service) {
			s.Spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}
		})
		w.addService("db", corev1.ProtocolUDP, internal)
		w.expectText(w.expectPrediction(), "networkEndpointGroups", "-ipv6")
	})
}

func TestAConversionIsPredicted(t *testing.T) {
	runWithBackendServices(t, func(w world) {
		w.addService("web", corev1.ProtocolTCP, nil)
		w.converge()
		lb := w.editWeb(func(s *corev1.Service) { s.Annotations["cloud.google.com/l4-rbs"] = "enabled" })
		w.expectText(w.expectPrediction(), "targetPools/"+string(lb), "backendServices/k8s2-")
	})
}

func TestABackendServiceThatWasForcedOutLeavesLeaks(t *testing.T) {
	runWithBackendServices(t, func(w world) {
		w.addService("web", corev1.ProtocolTCP, onBackendService)
		w.addService("gone", corev1.ProtocolTCP, onBackendService)
		w.converge()
		expect(w, "leaks while both exist", leaked(w.plan()), nil)
		lb := w.forceOut("gone")
		w.expectText(w.plan(), "forwarding-rules delete "+lb, "backend-services delete k8s2-7kpbhpki-default-gone-",
			"network-endpoint-groups delete k8s2-7kpbhpki-default-gone-", "firewall-rules delete k8s2-7kpbhpki-default-gone-")
	})
}

func TestAServiceThatWaitsForBackendServicesIsBlocked(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentNodes()
		w.converge()
		w.addService("web", corev1.ProtocolTCP, onBackendService)
		made := w.plan()
		expect(w, "objects", made.Objects, nil)
		w.expectText(made, "default/web: ", "--lb-backend-services", "No changes, with 1 blocked load balancer,")
	})
}
