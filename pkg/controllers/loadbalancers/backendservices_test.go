package loadbalancers_test

import (
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

const (
	netlbV1, netlbV3 = "gke.networking.io/l4-netlb-v1", "gke.networking.io/l4-netlb-v3"
	ilbV1, ilbV2     = "gke.networking.io/l4-ilb-v1", "gke.networking.io/l4-ilb-v2"
	gkeClass         = "networking.gke.io/l4-regional-"
)

func TestEachRequestGetsItsKind(t *testing.T) {
	for name, test := range map[string]struct {
		edits []edit
		want  []string
	}{
		"plain":                     {nil, []string{cleanup, netlbV1}},
		"the annotation":            {[]edit{rbs}, []string{netlbV3}},
		"IPv6":                      {[]edit{dualStack}, []string{netlbV3}},
		"internal":                  {[]edit{internal}, []string{ilbV2}},
		"the external class":        {[]edit{class(gkeClass + "external"), internal}, []string{netlbV3}},
		"the internal class":        {[]edit{class(gkeClass + "internal")}, []string{ilbV2}},
		"the external legacy class": {[]edit{class(gkeClass + "external-legacy"), rbs}, []string{cleanup, netlbV1}},
		"the internal legacy class": {[]edit{class(gkeClass + "internal-legacy")}, []string{cleanup, ilbV1}},
	} {
		t.Run(name, func(t *testing.T) {
			runWithBackendServices(t, emulator.Answers{}, func(w *world) {
				w.opts.ILBSubsets = true
				w.startWithNodes()
				w.add("standalone", class("networking.gke.io/standalone-passthrough-lb-neg"))
				w.create("web", test.edits...)
				w.expectServed("web")
				expect(w, "finalizers", w.service("web").Finalizers, test.want)
				expect(w, "port 80 is served", w.webTraffic()["tcp:80"] != "", true)
				w.expectRest()
				w.remove("web")
				w.Pass(settle)
				w.expectLeft()
			})
		})
	}
}

func TestAnExternalBackendServiceHasIngressGCEsParts(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.AddSettledNodes(w.AddVMs("pool", 2, zoneA)...)
		w.start()
		lb := w.create("web", dualStack)
		const n, shared = "k8s2-7kpbhpki-default-web-", "k8s2-7kpbhpki-l4-shared-hc"
		name := backendName("web")
		expect(w, name+" starts with "+n, strings.HasPrefix(name, n), true)
		w.expectLeft("addresses/"+lb, "addresses/"+lb+"-ipv6", "forwardingRules/"+lb, "forwardingRules/"+lb+"-ipv6",
			"backendServices/"+name, "networkEndpointGroups/"+name, "firewalls/"+name, "firewalls/"+name+"-ipv6",
			"healthChecks/"+shared, "firewalls/"+shared+"-fw", "firewalls/"+shared+"-fw-ipv6")
		const owner = `{"networking.gke.io/service-name":"default/web"`
		ipv4, _, _ := strings.Cut(w.ip("web"), " ")
		expect(w, "descriptions", []string{
			w.rule(lb).Description, w.rule(lb + "-ipv6").Description, w.backendService("web").Description,
			w.GCE.EndpointGroups.Get(zoneA, name).Description,
		}, []string{
			owner + `,"networking.gke.io/api-version":"ga","networking.gke.io/service-ip":"` + ipv4 + `"}`, owner + "}",
			owner + `,"networking.gke.io/api-version":"ga"}`,
			`{"cluster-uid":"kubesystem-uid1","namespace":"default","service-name":"web","port":"0"}`,
		})
		expect(w, "the health check is regional", w.GCE.RegionHealthChecks.Get("", shared) != nil, true)
		expect(w, "the probes of IPv6", w.GCE.Firewalls.Get("", shared+"-fw-ipv6").SourceRanges,
			[]string{"2600:1901:8001::/48", "2600:2d00:1:b029::/64"})
		expect(w, "draining", w.backendService("web").ConnectionDraining.DrainingTimeoutSec, 30)
		w.expectWebTraffic("tcp:80", "tcp6:80")
	})
}

func TestConversionKeepsTheIP(t *testing.T) {
	for onlyPools, want := range map[bool][]string{
		false: {"forwardingRules.setTarget"},
		true:  {"forwardingRules.delete", "forwardingRules.insert"},
	} {
		runWithBackendServices(t, emulator.Answers{SetTargetTakesOnlyPools: onlyPools}, func(w *world) {
			w.startWithNodes()
			lb := w.create("web", ports(tcp(80), tcp(443)))
			ip, hosts := w.ip("web"), -1
			var writes []string
			w.GCE.OnWrite(func(write emulator.Write) {
				if strings.HasSuffix(write.Path, "/forwardingRules/"+lb) {
					if writes = append(writes, write.Method); hosts < 0 {
						hosts = len(w.subset("web"))
					}
				}
			})
			w.change("web", rbs)
			expect(w, "the IP", w.expectServed("web"), ip)
			expect(w, "writes to the rule", writes, want)
			expect(w, "hosts behind the backend service as the rule is first written", hosts, 4)
			expect(w, "finalizers", w.service("web").Finalizers, []string{netlbV3})
			expect(w, "the old parts", len(w.GCE.TargetPools.List(""))+len(w.GCE.HTTPHealthChecks.List("")), 0)
			w.expectWebTraffic("tcp:80", "tcp:443")

			w.change("web", without("cloud.google.com/l4-rbs"))
			w.backendService("web")
			w.expectRest()
		})
	}
}

func TestAnAnnotationFromBeforeTheFlagConvertsNothing(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		w.create("web")
		w.create("later")
		w.change("web", rbs)
		w.expectProblem("web", "AnnotationIgnored", "--lb-backend-services")
		w.stop()
		w.useBackendServices()
		w.ResetCounts()
		w.start()
		expect(w, "writes to GCE", w.GCE.Counts().Writes, 0)
		w.expectProblem("web", "AnnotationIgnored", "remove the annotation and add it again")
		w.expectRest()

		// That the other Service had no annotation is known to the next leader too.
		w.stop()
		w.edit("later", rbs)
		w.start()
		w.backendService("later")

		w.change("web", without("cloud.google.com/l4-rbs"))
		w.change("web", rbs)
		w.expectServed("web")
		w.backendService("web")
	})
}

func TestARefusedConversionCanBeUndoneAndShutsClientsOutMeanwhile(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		lb := w.create("web")
		before := w.GCE.LoadBalancerResources()
		w.GCE.BackendServices.SetQuota(0)
		w.change("web", rbs)
		w.expectProblem("web", "QuotaExceeded")
		w.change("web", sourceRanges("192.0.2.0/24"))
		expect(w, "who is let in", w.admitted(addrOf(w.ip("web")), "tcp", 80), []string{"192.0.2.0/24"})
		writes := w.recordWritesTo(func(path string) bool { return strings.HasSuffix(path, "/forwardingRules/"+lb) })
		w.change("web", without("cloud.google.com/l4-rbs"))
		w.expectServed("web")
		expect(w, "resources", w.GCE.LoadBalancerResources(), before)
		expect(w, "writes to the rule", writes(), nil)
	})
}

func TestALocalServiceIsNotConvertedWhileNoneOfItsPodsCanBeReached(t *testing.T) {
	for _, method := range []string{"networkEndpointGroups.attachNetworkEndpoints", "networkEndpointGroups.insert"} {
		t.Run(method, func(t *testing.T) {
			runWithBackendServices(t, emulator.Answers{}, func(w *world) {
				vm := w.startWithNodes()[0]
				lb := w.create("web", local)
				w.setWebPods(vm.Name)
				w.GCE.Inject(emulator.Fault{Method: method, Location: vm.Zone, Status: http.StatusBadRequest})
				w.change("web", rbs)
				w.Pass(5 * time.Minute)
				expect(w, "the rule's pool", path.Base(w.rule(lb).Target), lb)
				w.expectProblem("web", "UnAvailableLoadBalancer")

				w.GCE.ClearFaults()
				w.Pass(15 * time.Minute)
				w.expectServed("web")
				expect(w, "the subset", w.subset("web"), []string{vm.Name})
			})
		})
	}
}

func TestAPauseHoldsAConversionBackAndLetsHostsFollow(t *testing.T) {
	const paused = "gce-reconciler.dev/paused"
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.AddSettledNodes(w.AddVMs("pool", 1, zoneA)...)
		w.start()
		w.create("web")
		w.ResetCounts()
		w.change("web", annotate(paused, "true"), rbs)
		w.expectWebReady("False Paused", "conversion")
		expect(w, "writes", w.GCE.Counts().Writes, 0)
		w.change("web", without(paused))

		w.change("web", annotate(paused, "true"), ports(tcp(443)), annotate("gce-reconciler.dev/labels", "team=a"))
		w.AddSettledNodes(w.AddVMs("pool-b", 1, "us-central1-b")...)
		w.Pass(settle)
		expect(w, "hosts", w.subset("web"), []string{"pool-00000", "pool-b-00000"})
		w.expectWebReady("False Paused", "ports", "labels")
		w.expectWebTraffic("tcp:80")
	})
}

func TestAServiceThatNobodyTakesUpIsToldOfTheFlag(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		w.add("web", rbs)
		w.add("classy", class(gkeClass+"internal"))
		w.add("taken", rbs)
		w.add("foreign", class("example.com/lb"))
		w.Pass(50 * time.Second)
		expect(w, "Events within a minute", w.Events("NoController"), nil)
		w.change("taken", finalizers(netlbV3))
		w.change("web", ports(tcp(443)))
		w.Pass(5 * time.Minute)
		w.ExpectEvent("web", "NoController", "--lb-backend-services")
		expect(w, "Events", len(w.Events("NoController")), 2)
		expect(w, "writes", w.GCE.Counts().Writes, 0)
	})
}

func TestARunningIngressGCEIsNoticed(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		w.create("web", rbs)
		w.create("pool")
		_, err := w.Kube.CoordinationV1().Leases("kube-system").Create(t.Context(), &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: "ingress-gce-lock"},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("glbc"), RenewTime: new(metav1.NowMicro())},
		}, metav1.CreateOptions{})
		w.Must(err)
		w.Pass(settle)
		w.expectProblem("web", "IngressGCERunning", "kube-system/ingress-gce-lock")
		w.expectProblem("pool", "")
		w.expectWebReady("True Serving")
		w.Pass(time.Minute)
		w.expectProblem("web", "")
	})
}

func TestTheOtherKindsWorkWithoutTheNewPermissions(t *testing.T) {
	role, err := os.ReadFile("../../../deploy/iam-role.yaml")
	if err != nil {
		t.Fatal(err)
	}
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		permissions, err := emulator.ParseRole(role)
		w.Must(err)
		w.GCE.SetGrants(emulator.Grants{"proj": slices.DeleteFunc(permissions, func(name string) bool {
			return strings.Contains(name, "networkEndpointGroups") || strings.Contains(name, "regionHealthChecks") || strings.Contains(name, "setLabels")
		})})
		w.startWithNodes()
		w.add("needy", rbs)
		w.add("legacy", class(gkeClass+"internal-legacy"))
		w.create("web", annotate("gce-reconciler.dev/labels", "team=a"))
		w.expectProblem("needy", "GCEError", "regionHealthChecks.list")
		w.expectServed("legacy")
		w.change("web", ports(tcp(443)))
		w.expectProblem("web", "GCEError", "setLabels")
		w.expectWebTraffic("tcp:443")
		w.remove("web", "legacy")
		w.Pass(settle)
		w.expectLeft()
	})
}

func TestANamesakeWaitsForThePartsOfTheServiceBeforeIt(t *testing.T) {
	for name, kind := range map[string]edit{"a backend service": rbs, "a target pool": external} {
		t.Run("after "+name, func(t *testing.T) {
			runWithBackendServices(t, emulator.Answers{}, func(w *world) {
				w.startWithNodes()
				old := w.create("web", kind)
				w.GCE.Inject(emulator.Fault{Method: "forwardingRules.delete", Name: old, DelayOperation: 20 * time.Second})
				w.remove("web")
				w.edit("web", finalizers())
				w.create("web", rbs)
				w.Pass(settle)
				w.expectServed("web")
				w.expectWebTraffic("tcp:80")
				expect(w, "drift", w.Events("DriftRepaired"), nil)
				w.remove("web")
				w.Pass(settle)
				w.expectLeft()
			})
		})
	}
}

func TestPartsAreFoundAfterTheFinalizersAndTheTypeWentUnseen(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		w.add("inner", internal)
		w.create("web", dualStack, local)
		w.stop()
		w.edit("web", finalizers(), clusterIP)
		w.edit("inner", finalizers(), clusterIP)
		w.start()
		w.expectLeft()
	})
}

func TestDriftOfABackendServiceIsRepairedAndForeignSettingsStay(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		lb := w.create("web", dualStack)
		ips, backend := w.ip("web"), w.backendService("web")
		backend.SessionAffinity, backend.ConnectionDraining.DrainingTimeoutSec = "CLIENT_IP", 77
		backend.LogConfig = &compute.BackendServiceLogConfig{Enable: true, SampleRate: 0.25, OptionalMode: "INCLUDE_ALL_OPTIONAL"}
		w.Must(w.GCE.BackendServices.Put(backend))
		w.Must(w.GCE.ForwardingRules.Delete("", lb+"-ipv6"))
		w.Must(w.GCE.SetEndpoints(zoneA, backendName("web")))
		w.Pass(testbed.Refresh + settle)
		expect(w, "the IPs", w.expectServed("web"), ips)
		after := w.backendService("web")
		expect(w, "affinity", after.SessionAffinity, "NONE")
		expect(w, "draining", after.ConnectionDraining.DrainingTimeoutSec, 77)
		expect(w, "logging", after.LogConfig, backend.LogConfig)
		expect(w, "hosts", len(w.subset("web")), 4)
		expect(w, "drift Events", len(w.Events("DriftRepaired")), 3)
	})
}

func TestALegacyNetworkIsToldOfTheLegacyClass(t *testing.T) {
	runIn(t, emulator.Config{LegacyNetwork: true}, func(w *world) {
		w.opts.ClusterUID = string(clusterUID)
		w.startWithNodes()
		w.create("web", internal)
		w.expectProblem("web", "Unsupported", gkeClass+"internal-legacy")
	})
}

func TestAFailingZoneHoldsUpNeitherCreationNorChange(t *testing.T) {
	for _, method := range []string{"networkEndpointGroups.list", "networkEndpointGroups.insert", "networkEndpointGroups.attachNetworkEndpoints"} {
		t.Run(method, func(t *testing.T) {
			runWithBackendServices(t, emulator.Answers{}, func(w *world) {
				w.startWithNodes()
				w.GCE.Inject(emulator.Fault{Method: method, Location: zoneA, Status: http.StatusServiceUnavailable})
				w.add("web", rbs)
				w.Pass(4 * time.Minute)
				w.edit("web", ports(tcp(443)), sticky)
				w.Pass(2 * time.Minute)
				w.expectWebTraffic("tcp:443")
				w.expectProblem("web", "GCEError", method)
				w.GCE.ClearFaults()
				w.Pass(6 * time.Minute)
				w.expectServed("web")
				expect(w, "hosts", len(w.subset("web")), 4)
			})
		})
	}
}

func TestAServiceThatGoesWithoutFinalizersAsWeStartLeavesNothing(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		w.create("web", internal)
		w.stop()
		w.edit("web", finalizers())
		w.GCE.Inject(emulator.Fault{Method: "*.list", Status: 503})
		w.start()
		w.remove("web")
		w.Pass(settle)
		w.GCE.ClearFaults()
		w.Pass(10 * time.Minute)
		w.expectLeft()
	})
}
