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
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

const (
	weights  = "networking.gke.io/weighted-load-balancing"
	draining = "gce-reconciler.dev/connection-draining-seconds"
	logging  = "gce-reconciler.dev/logging-sample-rate"
	labels   = "gce-reconciler.dev/labels"
)

type balancing struct {
	Policy, Spillover string
	Draining          int64
	LogRate           float64
}

func (w *world) webBalancing() balancing {
	service := w.backendService("web")
	b := balancing{Policy: service.LocalityLbPolicy, Draining: service.ConnectionDraining.DrainingTimeoutSec}
	if policy := service.NetworkPassThroughLbTrafficPolicy; policy != nil {
		b.Spillover = strings.TrimPrefix(policy.ZonalAffinity.Spillover, "ZONAL_AFFINITY_")
	}
	if service.LogConfig != nil && service.LogConfig.Enable {
		b.LogRate = service.LogConfig.SampleRate
	}
	return b
}

func distribution(value *string) edit {
	return func(s *corev1.Service) { s.Spec.TrafficDistribution = value }
}

func TestBalancingSettingsComeAndGo(t *testing.T) {
	for name, test := range map[string]struct {
		kind    edit
		on, off balancing
	}{
		"external": {rbs, balancing{"WEIGHTED_MAGLEV", "", 90, 0.5}, balancing{"MAGLEV", "", 30, 0}},
		"internal": {internal, balancing{"WEIGHTED_GCP_RENDEZVOUS", "SPILL_CROSS_ZONE", 90, 0.5}, balancing{"", "DISABLED", 30, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			runWithBackendServices(t, emulator.Answers{}, func(w *world) {
				w.startWithNodes()
				w.create("web", test.kind, local, distribution(new("PreferSameZone")),
					annotate(weights, "pods-per-node"), annotate(draining, " '90'\r\n"), annotate(strings.ToUpper(logging), "0.5"))
				w.expectServed("web")
				expect(w, "settings", w.webBalancing(), test.on)
				w.expectRest()
				w.stop()
				w.edit("web", distribution(nil), without(weights), without(draining), without(strings.ToUpper(logging)))
				w.start()
				expect(w, "settings once they are taken back", w.webBalancing(), test.off)
				expect(w, "notes", w.service("web").Annotations["gce-reconciler.dev/notes"], "")
			})
		})
	}
}

func TestARefusedSettingHoldsUpNothingElse(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{InternalWeightsRefused: true}, func(w *world) {
		w.startWithNodes()
		w.setWebPods("pool-00000")
		w.create("web", internal, local, annotate(weights, "pods-per-node"), distribution(new("PreferClose")))
		w.change("web", ports(tcp(443)), sticky)
		w.expectProblem("web", "GCEError", "localityLbPolicy")
		w.expectWebTraffic("tcp:443")
		expect(w, "settings", w.webBalancing(), balancing{Spillover: "SPILL_CROSS_ZONE", Draining: 30})
	})
}

func TestAnAnnotationThatCannotBeFollowedIsNamed(t *testing.T) {
	const strong = "networking.gke.io/l4-strong-session-affinity"
	for name, test := range map[string]struct {
		edits          []edit
		reason, phrase string
	}{
		"unsupported":              {[]edit{rbs, annotate(strong, "enabled")}, "AnnotationIgnored", strong},
		"unsupported, on pool":     {[]edit{annotate("networking.gke.io/l4lb-config", "x")}, "AnnotationIgnored", logging},
		"weights on a pool":        {[]edit{local, annotate(weights, "pods-per-node")}, "AnnotationIgnored", "l4-rbs"},
		"weights, not Local":       {[]edit{rbs, annotate(weights, "pods-per-node")}, "AnnotationIgnored", "Local"},
		"draining in minutes":      {[]edit{rbs, annotate(draining, "5m")}, "InvalidConfiguration", "seconds"},
		"a rate in per cent":       {[]edit{rbs, annotate(logging, "50")}, "InvalidConfiguration", "from 0 to 1"},
		"an upper-case label":      {[]edit{annotate(labels, "Team=a")}, "InvalidConfiguration", "lower-case"},
		"a label that is too long": {[]edit{annotate(labels, "team="+strings.Repeat("x", 64))}, "InvalidConfiguration", "at most 63"},
		"all ports, mistyped":      {[]edit{annotate(allPorts, "yes")}, "InvalidConfiguration", `"true"`},
		"an IP for a name":         {[]edit{annotate(addresses, "192.0.2.1")}, "InvalidConfiguration", "not the IPs"},
		"an unknown address":       {[]edit{annotate(addresses, "nowhere")}, "IPUnavailable", "nowhere"},
	} {
		t.Run(name, func(t *testing.T) {
			runWithBackendServices(t, emulator.Answers{}, func(w *world) {
				w.startWithNodes()
				w.create("web", test.edits...)
				w.expectProblem("web", test.reason, test.phrase)
				expect(w, "whether it has an IP", w.ip("web") != "", test.reason == "AnnotationIgnored")
				expect(w, "Warnings", len(w.Events("AnnotationIgnored"))+len(w.Events("SyncLoadBalancerFailed")), 1)
				w.expectRest()
			})
		})
	}
}

func TestAddressesByName(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.Must(w.GCE.Subnetworks.Put(&compute.Subnetwork{Name: "other", IpCidrRange: "172.16.0.0/24"}))
		w.startWithNodes()
		w.create("first", kind)
		address := &compute.Address{Name: "mine", NetworkTier: "STANDARD"}
		if probe := w.service("first"); len(probe.Annotations["networking.gke.io/load-balancer-type"]) > 0 {
			address = &compute.Address{Name: "mine", AddressType: "INTERNAL", Subnetwork: "other"}
		}
		w.Must(w.GCE.Addresses.Put(address)) // It is newer than the cache's last read.
		w.create("web", kind, annotate(addresses, " Mine,\n"))
		expect(w, "the IP", w.expectServed("web"), w.GCE.Addresses.Get("", "mine").Address)
		w.remove("web", "first")
		w.Pass(settle)
		w.expectLeft("addresses/mine")
	})
}

func TestADualStackServiceTakesBothNamedAddresses(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.Must(w.GCE.Addresses.Put(&compute.Address{Name: "four"}, &compute.Address{Name: "six", IpVersion: "IPV6"},
			&compute.Address{Name: "inside", AddressType: "INTERNAL"}))
		w.startWithNodes()
		w.create("web", dualStack, annotate(addresses, "six,four"))
		want := w.GCE.Addresses.Get("", "four").Address + " " + addrOf(w.GCE.Addresses.Get("", "six").Address).String()
		expect(w, "the IPs", w.expectServed("web"), want)
		w.change("web", annotate(addresses, "six,inside"))
		w.expectProblem("web", "IPUnavailable", "inside is internal")
		expect(w, "the IPs", w.ip("web"), want)
	})
}

// forgetWeb leaves the Service as a release that stored nothing on it would have, with some edits.
func (w *world) forgetWeb(edits ...edit) {
	w.edit("web", append(edits, without("gce-reconciler.dev/last-applied"))...)
	service := w.service("web")
	service.Status.Conditions = nil
	_, err := w.Kube.CoreV1().Services("default").UpdateStatus(w.T.Context(), service, metav1.UpdateOptions{})
	w.Must(err)
}

func TestANearlyRightAnnotationChangesNoLiveBackendService(t *testing.T) {
	for name, edits := range map[string][2]edit{
		"subnet":     {internal, annotate("networking.gke.io/internal-load-balancer-subnet", "Inner")},
		"subnet key": {internal, annotate("networking.gke.io/Load-Balancer-Subnet", "inner")},
		"address":    {external, annotate(addresses, "'MINE'")},
		"all ports":  {external, annotate(allPorts, " True")},
	} {
		t.Run(name, func(t *testing.T) {
			runWithBackendServices(t, emulator.Answers{}, func(w *world) {
				w.Must(w.GCE.Addresses.Put(&compute.Address{Name: "mine"}))
				w.startWithNodes()
				w.create("web", rbs, edits[0])
				w.ResetCounts()
				w.change("web", edits[1])
				w.expectProblem("web", "AnnotationIgnored", "write ")
				expect(w, "writes", w.GCE.Counts().Writes, 0)
			})
		})
	}
}

func TestARequestedIPThatANamedAddressOutranksIsReported(t *testing.T) {
	run(t, func(w *world) {
		w.Must(w.GCE.Addresses.Put(&compute.Address{Name: "mine"}, &compute.Address{Name: "next"}))
		w.startWithNodes()
		w.create("web", annotate(addresses, "mine"), requestIP(w.GCE.Addresses.Get("", "next").Address))
		expect(w, "the IP", w.ip("web"), w.GCE.Addresses.Get("", "mine").Address)
		w.expectProblem("web", "AnnotationIgnored", "spec.loadBalancerIP")
	})
}

func TestWeightsSurviveADeathBeforeTheIPIsPublished(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		w.setWebPods("pool-00000")
		w.stopAt("forwardingRules.insert", w.add("web", rbs, local, annotate(weights, "pods-per-node")))
		w.Pass(10 * time.Second)
		w.start()
		w.Pass(settle)
		expect(w, "the policy", w.webBalancing().Policy, "WEIGHTED_MAGLEV")
	})
}

func TestAnAddressThatAnEarlierReleaseIgnoredMovesNoIP(t *testing.T) {
	for _, name := range []string{"mine", "unknown"} {
		run(t, func(w *world) {
			w.Must(w.GCE.Addresses.Put(&compute.Address{Name: "mine"}))
			w.startWithNodes()
			w.create("web")
			ip := w.ip("web")
			w.stop()
			w.forgetWeb(annotate(addresses, name+"\n"))
			w.start()
			w.change("web", annotate(addresses, name))
			w.expectProblem("web", "AnnotationIgnored", "remove the annotation and add it again")
			w.expectRest()
			w.change("web", ports(tcp(443)))
			expect(w, "the IP", w.ip("web"), ip)
			w.expectWebTraffic("tcp:443")

			w.change("web", without(addresses))
			w.change("web", annotate(addresses, "mine"))
			expect(w, "the IP", w.expectServed("web"), w.GCE.Addresses.Get("", "mine").Address)
		})
	}
}

func TestLabelsAreKeptBesideThoseOfOthers(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.opts.Labels = map[string]string{"cluster": "prod", "team": "all"}
		w.startWithNodes()
		lb := w.create("web", kind, annotate(labels, "team=shop, tier=gold"))
		want := map[string]string{"cluster": "prod", "team": "shop", "tier": "gold"}
		expect(w, "the address's labels", w.GCE.Addresses.Get("", lb).Labels, want)
		w.change("web", ports(tcp(443)))
		expect(w, "the new rule's labels", w.rule(lb).Labels, want)
		w.expectRest()

		rule := w.rule(lb)
		rule.Labels["theirs"] = "x"
		w.Must(w.GCE.ForwardingRules.Put(rule))
		w.change("web", annotate(labels, "team=shop"))
		w.Pass(testbed.Refresh)
		expect(w, "labels", w.rule(lb).Labels, map[string]string{"cluster": "prod", "team": "shop", "theirs": "x"})
	})
}

func TestWithAllPortsAChangeOfPortsTouchesOnlyTheFirewall(t *testing.T) {
	for name, kind := range map[string]edit{
		"pool": external, "instance groups": class(gkeClass + "internal-legacy"), "external": dualStack, "internal": internal,
	} {
		t.Run(name, func(t *testing.T) {
			runWithBackendServices(t, emulator.Answers{}, func(w *world) {
				w.startWithNodes()
				w.create("web", kind, annotate(allPorts, "True"))
				writes := w.recordWritesTo(func(resource string) bool { return path.Base(path.Dir(resource)) != "firewalls" })
				w.change("web", ports(tcp(53), tcp(443)))
				served := w.webTraffic()
				expect(w, "which ports are served", []bool{served["tcp:53"] != "", served["tcp:80"] != "", served["tcp:443"] != ""},
					[]bool{true, false, true})
				expect(w, "other writes", writes(), nil)
			})
		})
	}
}
