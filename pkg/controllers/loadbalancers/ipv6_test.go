package loadbalancers_test

import (
	"path"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

func TestEachSchemeServesEachChoiceOfFamilies(t *testing.T) {
	const v4, v6 = corev1.IPv4Protocol, corev1.IPv6Protocol
	for scheme, kind := range map[string][]edit{"external": nil, "internal": {internal, annotate(anySubnet, "inner")}} {
		for name, test := range map[string]struct {
			families []corev1.IPFamily
			want     []string
		}{
			"IPv6":       {[]corev1.IPFamily{v6}, []string{"tcp6:80", "udp6:53"}},
			"IPv6 first": {[]corev1.IPFamily{v6, v4}, []string{"tcp6:80", "udp6:53", "tcp:80", "udp:53"}},
		} {
			t.Run(scheme+" "+name, func(t *testing.T) {
				runWithBackendServices(t, emulator.Answers{BareIPsReadBackAsCIDRs: true}, func(w *world) {
					w.startWithNodes()
					w.create("web", append(kind, families(test.families...), ports(tcp(80), udp(53)))...)
					w.expectServed("web") // That has IPv4 first.
					w.expectWebTraffic(test.want...)
					w.expectRest()
				})
			})
		}
	}
}

func TestSourceRangesFailClosed(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		w.create("web", dualStack, sourceRanges("192.0.2.0/24"))
		w.expectWebTraffic("tcp:80")
		w.expectProblem("web", "IPFamilyClosed", "::/0")
		w.expectWebReady("True Serving")

		w.change("web", sourceRanges("2001:db8:7::/48"))
		w.expectWebTraffic("tcp6:80")
		w.change("web", sourceRanges())
		w.expectWebTraffic("tcp:80", "tcp6:80")

		// The access ends at once, even while another change is stuck.
		w.GCE.ForwardingRules.SetQuota(0)
		w.change("web", ports(tcp(443)), sourceRanges("192.0.2.0/24"))
		w.expectWebTraffic("tcp:80")
	})
}

func TestIPv4IsServedWhileGCERefusesIPv6(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		w.create("web", internal, dualStack) // The Nodes' subnet has only external IPv6.
		w.expectWebTraffic("tcp:80")
		w.expectProblem("web", "GCEError", "access type", "serves only IPv4", anySubnet)
		w.change("web", ports(tcp(443)))
		w.expectWebTraffic("tcp:443")
		w.change("web", annotate(anySubnet, "inner"))
		w.expectServed("web")
		w.expectWebTraffic("tcp:443", "tcp6:443")
	})
}

func TestAnIPv6AddressThatHasServedIsNotGivenUpWithAnOverwrittenStatus(t *testing.T) {
	for _, restart := range []bool{false, true} {
		runWithBackendServices(t, emulator.Answers{}, func(w *world) {
			w.startWithNodes()
			lb := w.create("web", dualStack)
			ips := w.ip("web")
			w.GCE.ForwardingRules.SetQuota(1)
			w.Must(w.GCE.ForwardingRules.Delete("", lb+"-ipv6"))
			w.Pass(2 * time.Minute)
			if restart {
				w.stop()
			}
			service := w.service("web")
			service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "203.0.113.9"}}
			_, err := w.Kube.CoreV1().Services(service.Namespace).UpdateStatus(t.Context(), service, metav1.UpdateOptions{})
			w.Must(err)
			if restart {
				w.start()
			}
			w.Pass(2 * time.Minute)
			expect(w, "the IPs while the rule is refused", w.ip("web"), ips)
			w.expectProblem("web", "NoForwardingRule", strings.Fields(ips)[1])
			w.GCE.ForwardingRules.SetQuota(emulator.NoQuota)
			w.Pass(6 * time.Minute)
			expect(w, "the IPs", w.expectServed("web"), ips)
		})
	}
}

func TestANewSubnetMovesOnlyTheIPv6Address(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{PromotedIPv6LacksSubnet: true}, func(w *world) {
		w.Must(w.GCE.Subnetworks.Put(&compute.Subnetwork{Name: "outer", Ipv6AccessType: "EXTERNAL"}))
		w.startWithNodes()
		lb := w.create("web", dualStack)
		before := strings.Fields(w.ip("web"))
		w.Must(w.GCE.Addresses.Delete("", lb+"-ipv6"))
		w.Pass(2 * time.Minute)
		w.change("web", annotate(anySubnet, "outer"))
		after := strings.Fields(w.expectServed("web"))
		expect(w, "which IPs are kept", []bool{after[0] == before[0], after[1] == before[1]}, []bool{true, false})
		expect(w, "the subnet", path.Base(w.rule(lb+"-ipv6").Subnetwork), "outer")
		w.ExpectEvent("web", "LoadBalancerIPChanged", after[1])
	})
}

func TestTheStandardTierHasNoIPv6(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		w.create("web", dualStack)
		w.change("web", annotate(tier, "Standard"))
		w.expectProblem("web", "Unsupported", "Premium")
		w.expectWebTraffic("tcp:80", "tcp6:80")
	})
}

func TestHostsAreChosenByTheirFamilies(t *testing.T) {
	for _, strict := range []bool{false, true} {
		runWithBackendServices(t, emulator.Answers{IPv4OnlyVMsBlockIPv6: strict, IPv6OnlyVMsOnlyInternal: strict}, func(w *world) {
			for name, stack := range map[string]string{"pool-4": "IPV4_ONLY", "pool-46": "IPV4_IPV6", "pool-6": "IPV6_ONLY"} {
				w.addNodeWithStack(name, zoneA, stack)
			}
			w.start()
			w.add("four", rbs)
			w.add("both", dualStack)
			w.add("inner", internal, annotate(anySubnet, "inner"), families(corev1.IPv6Protocol))
			w.create("six", families(corev1.IPv6Protocol))
			w.Pass(2 * time.Minute)
			expect(w, "hosts for IPv4", w.subset("four"), []string{"pool-4", "pool-46"})
			expect(w, "hosts for both", w.subset("both"), []string{"pool-46"})
			expect(w, "internal hosts for IPv6", w.subset("inner"), []string{"pool-46", "pool-6"})
			w.expectServed("both")
			if strict {
				expect(w, "external hosts for IPv6", w.subset("six"), []string{"pool-46"})
				expect(w, "whether IPv6 is published", w.ip("six") != "", true)
				w.expectProblem("six", "GCEError", "pool-6")
			} else {
				expect(w, "external hosts for IPv6", w.subset("six"), []string{"pool-46", "pool-6"})
			}
		})
	}
}

func (w *world) addNodeWithStack(name, zone, stack string) {
	vm := emulator.VM{Name: name, Zone: zone, Tags: []string{"pool"}, Stack: stack}
	w.Must(w.GCE.AddVMs(vm))
	w.AddSettledNodes(vm)
}

func TestIPv4OnlyHostsStayUntilEnoughDualStackOnesAreIn(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		old := []string{"pool-4a", "pool-4b"}
		for _, name := range old {
			w.addNodeWithStack(name, zoneA, "IPV4_ONLY")
		}
		w.start()
		w.create("web", dualStack)
		w.GCE.Inject(emulator.Fault{Method: "networkEndpointGroups.insert", Status: 503})
		for _, name := range []string{"pool-46a", "pool-46b"} {
			w.addNodeWithStack(name, "us-central1-b", "IPV4_IPV6")
			w.Pass(2 * time.Minute)
			expect(w, "the hosts while the new zone has no group", w.subset("web"), old)
		}
		w.GCE.ClearFaults()
		w.Pass(7 * time.Minute)
		expect(w, "the hosts", w.subset("web"), []string{"pool-46a", "pool-46b"})
	})
}

func TestRangesFailClosedAfterAnUpdateThatErasesOurAnnotations(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		w.create("web", dualStack)
		w.stop()
		w.edit("web", func(s *corev1.Service) { s.Annotations = nil }, sourceRanges("192.0.2.0/24"))
		w.start()
		w.expectWebTraffic("tcp:80")
	})
}

func TestServicesWithLongNamesEachGetTheirIPv6Probes(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		const first, second = "ingress-nginx-controller-production-europe-a", "ingress-nginx-controller-production-europe-b"
		w.create(first, dualStack, local)
		w.create(second, dualStack, local)
		w.expectServed(second)
		w.remove(first)
		w.Pass(2 * settle)
		w.expectRest()
		w.remove(second)
		w.Pass(2 * settle)
		w.expectLeft()
	})
}
