package loadbalancers_test

import (
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

func sourceRanges(ranges ...string) edit {
	return func(s *corev1.Service) { s.Spec.LoadBalancerSourceRanges = ranges }
}

func TestRefusedServiceKeepsWhatItHad(t *testing.T) {
	var scattered []corev1.ServicePort
	for port := range int32(101) {
		scattered = append(scattered, tcp(2*port+1))
	}
	for name, c := range map[string]struct {
		edit           edit
		reason, phrase string
	}{
		"IPv6 only":         {func(s *corev1.Service) { s.Spec.IPFamilies = []corev1.IPFamily{corev1.IPv6Protocol} }, "Unsupported", "IPv6 only"},
		"SCTP":              {ports(corev1.ServicePort{Protocol: corev1.ProtocolSCTP, Port: 9}), "Unsupported", "SCTP"},
		"too many ports":    {ports(scattered...), "Unsupported", "101 separate ranges"},
		"bad range":         {annotate(corev1.AnnotationLoadBalancerSourceRangesKey, "10.0.0.0/8, office"), "InvalidConfiguration", "office"},
		"only IPv6 sources": {sourceRanges("2001:db8::/32"), "InvalidConfiguration", "0 of the source ranges"},
		"bad tier":          {annotate(tier, "Gold"), "InvalidConfiguration", "Gold"},
		"bad IP":            {requestIP("my-address"), "InvalidConfiguration", "my-address"},
		"foreign IP":        {requestIP("203.0.113.9"), "IPUnavailable", "203.0.113.9 is neither"},
		"IP of other tier":  {requestIP("198.18.200.2"), "IPUnavailable", "STANDARD tier"},
		"IP in use":         {requestIP("198.18.200.1"), "IPUnavailable", "in use by forwardingRules/"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.Must(w.GCE.Addresses.Put(
					&compute.Address{Name: "taken", Address: "198.18.200.1"},
					&compute.Address{Name: "cheap", Address: "198.18.200.2", NetworkTier: "STANDARD"}))
				vms := w.startWithNodes()
				w.add("other", requestIP("198.18.200.1"))
				lb := w.create("web")
				good := w.service("web")
				w.ResetCounts()

				w.change("web", c.edit)
				w.expectProblem("web", c.reason, c.phrase)
				w.ExpectEvent("web", "SyncLoadBalancerFailed", c.phrase)
				expect(w, "writes", w.GCE.Counts().Writes, 0)
				w.expectRest()

				w.DeleteNode(vms[0].Name)
				w.Pass(settle)
				expect(w, "members", len(w.GCE.TargetPools.Get("", lb).Instances), 3)
				w.change("web", func(s *corev1.Service) { s.Spec, s.Annotations = good.Spec, nil })
				expect(w, "IP", w.expectServed("web"), good.Status.LoadBalancer.Ingress[0].IP)
			})
		})
	}
}

func TestRefusedInternalServiceFollowsNodesIntoNewZones(t *testing.T) {
	run(t, func(w *world) {
		w.AddSettledNodes(w.AddVMs("pool", 1, "us-central1-a")...)
		w.start()
		lb := w.create("db", internal)
		w.change("db", sourceRanges("nonsense"))
		w.AddSettledNodes(w.AddVMs("more", 1, "us-central1-b")...)
		w.Pass(settle)
		expect(w, "backends", len(w.GCE.BackendServices.Get("", lb).Backends), 2)
	})
}

func TestReservedIPIsUsedAndNeverReleased(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		w.create("web")
		w.Must(w.GCE.Addresses.Put(&compute.Address{Name: "mine", Address: "198.18.200.1"}))
		w.edit("web", requestIP("198.18.200.1"))
		w.create("dns", requestIP("198.18.200.1"), ports(udp(53)))
		expect(w, "IPs", []string{w.expectServed("web"), w.expectServed("dns")}, []string{"198.18.200.1", "198.18.200.1"})
		w.change("web", requestIP(""), ports(tcp(443)))
		expect(w, "IP", w.expectServed("web"), "198.18.200.1")
		expect(w, "addresses", len(w.GCE.Addresses.List("")), 1)
		w.remove("web", "dns")
		w.Pass(settle)
		w.expectLeft("addresses/mine")
	})
}

func TestInternalIPOutsideTheSubnetLeavesTheOldOneReserved(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		lb := w.create("db", internal, requestIP("10.1.2.3"))
		w.change("db", requestIP("192.168.0.1"))
		w.expectProblem("db", "GCEError", "192.168.0.1")
		expect(w, "IPs", []string{w.ip("db"), w.rule(lb).IPAddress, w.GCE.Addresses.Get("", lb).Address}, []string{"10.1.2.3", "10.1.2.3", "10.1.2.3"})
	})
}

func TestQuotaStopsOnlyTheServiceThatLacksIt(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		w.GCE.TargetPools.SetQuota(0)
		w.add("web")
		w.create("db", internal)
		w.expectServed("db")
		w.expectProblem("web", "QuotaExceeded", "TARGET_POOLS")
		w.ExpectEvent("web", "SyncLoadBalancerFailed", "TARGET_POOLS")

		w.GCE.TargetPools.SetQuota(emulator.NoQuota)
		w.Pass(2 * time.Minute)
		w.expectServed("web")
	})
}

func TestTroubleWithASharedPartIsToldToItsUsers(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		w.GCE.HTTPHealthChecks.SetQuota(0)
		w.create("web")
		w.expectProblem("web", "QuotaExceeded", "httpHealthChecks/k8s-")
		w.remove("web")
		w.Pass(2 * time.Minute)
		w.expectLeft()
		expect(w, "the Service", w.service("web"), nil)
	})
}

func TestNoFirewallRuleIsMadeWithoutTags(t *testing.T) {
	run(t, func(w *world) {
		vm := emulator.VM{Name: "a-md-0-x", Zone: "us-central1-a", Tags: []string{"a-node"}}
		w.Must(w.GCE.AddVMs(vm))
		w.AddSettledNodes(vm)
		w.start()
		lb := w.create("web")
		w.expectProblem("web", "NoFirewallTag", "a-md-0-x", "node-tags")
		expect(w, "firewall rules", len(w.GCE.Firewalls.List("")), 0)

		w.AddSettledNodes(w.AddVMs("pool", 1)...)
		w.Pass(2 * time.Minute)
		w.expectServed("web")
		expect(w, "tags", w.GCE.Firewalls.Get("", "k8s-fw-"+lb).TargetTags, []string{"pool"})
	})
}

func TestServiceWaitsForTheFirstNode(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.start()
		w.create("web", kind)
		w.ExpectEvent("web", "UnAvailableLoadBalancer")
		w.expectLeft()
		w.AddSettledNodes(w.AddVMs("pool", 1)...)
		w.Pass(settle)
		w.expectServed("web")
	})
}

func TestSomebodyElsesResourceUnderOurNameIsLeftAlone(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		lb := w.create("web")
		theirs := w.GCE.Firewalls.Get("", "k8s-fw-"+lb)
		theirs.Description, theirs.SourceRanges = "managed by the security team", []string{"192.0.2.0/24"}
		w.Must(w.GCE.Firewalls.Put(theirs))
		w.Pass(testbed.Refresh)
		w.expectProblem("web", "NameTaken", "security team")
		w.remove("web")
		w.Pass(settle)
		w.expectLeft("firewalls/k8s-fw-" + lb)
	})
}

func TestDualStackServiceIsToldThatItGetsOnlyIPv4(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		lb := w.create("web", func(s *corev1.Service) {
			s.Spec.IPFamilies, s.Spec.IPFamilyPolicy = []corev1.IPFamily{corev1.IPv6Protocol, corev1.IPv4Protocol}, new(corev1.IPFamilyPolicyRequireDualStack)
		})
		w.expectProblem("web", "IPv4Only")
		w.ExpectEvent("web", "IPv4Only")
		expect(w, "IP", w.ip("web"), w.rule(lb).IPAddress)
	})
}
