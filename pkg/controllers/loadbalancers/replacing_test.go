package loadbalancers_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// countOutages returns a function that gives how often a load balancer's rule has been deleted since.
func (w *world) countOutages(lb string) func() int {
	writes := w.recordWritesTo(func(path string) bool { return path == w.rulePath(lb) })
	return func() int {
		return len(slices.DeleteFunc(writes(), func(method string) bool { return method != "forwardingRules.delete" }))
	}
}

func (w *world) rulePath(lb string) string {
	return "projects/proj/regions/us-central1/forwardingRules/" + lb
}

func (w *world) expectWebPorts(want ...string) {
	w.T.Helper()
	var got []string
	for port := range w.webTraffic() {
		got = append(got, port)
	}
	expect(w, "the ports that web serves", slices.Sorted(slices.Values(got)), want)
}

func TestARuleIsNotDeletedWhileItsSuccessorWouldBeRefused(t *testing.T) {
	for name, c := range map[string]struct {
		impose, lift   func(*world)
		reason, phrase string
	}{
		"policy": {
			func(w *world) { w.GCE.SetPolicy(emulator.Policy{NoExternalRules: true, NoInternalRules: true}) },
			func(w *world) { w.GCE.SetPolicy(emulator.Policy{}) }, "GCEError", "Constraint",
		},
		"permission": {
			func(w *world) {
				w.GCE.Inject(emulator.Fault{Method: "forwardingRules.insert", Status: http.StatusForbidden})
			},
			func(w *world) { w.GCE.ClearFaults() }, "GCEError", "403",
		},
		"quota": {
			func(w *world) { w.GCE.ForwardingRules.SetQuota(1) },
			func(w *world) { w.GCE.ForwardingRules.SetQuota(emulator.NoQuota) }, "QuotaExceeded", "FORWARDING_RULES",
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(w *world, kind edit) {
				w.startWithNodes()
				outages := w.countOutages(w.create("web", kind))
				c.impose(w)
				w.create("waiting", kind)
				w.change("web", ports(tcp(80), tcp(443)))
				w.expectProblem("web", c.reason, c.phrase, "goes on serving")
				w.Pass(20 * time.Minute)
				expect(w, "outages", outages(), 0)
				w.expectWebPorts("tcp:80")

				c.lift(w)
				w.Pass(6 * time.Minute)
				w.expectServed("web")
				w.expectWebPorts("tcp:443", "tcp:80")
			})
		})
	}
}

func TestARefusedChangeCostsNoSecondOutage(t *testing.T) {
	for _, name := range []string{"invalid", "forbidden", "policy", "quota"} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(w *world, kind edit) {
				w.startWithNodes()
				lb := w.create("web", kind)
				outages, fault := w.countOutages(lb), refusals[name]
				fault.Method, fault.Name, fault.Count = "forwardingRules.insert", lb, 1
				if name == "quota" {
					// The insert is repeated once the trial rule has given its place up.
					fault.Count = 2
				}
				w.GCE.Inject(fault)
				w.change("web", ports(tcp(443)))
				w.change("web", annotate("example.com/unrelated", "yes"))
				w.change("web", func(s *corev1.Service) { delete(s.Annotations, names.RecordAnnotation) })
				w.stop()
				w.start()
				w.Pass(time.Hour)
				expect(w, "outages", outages(), 1)
				w.expectWebPorts("tcp:80")
				w.ExpectEvent("web", "SyncLoadBalancerFailed", "has been restored")
				w.expectRest()

				w.change("web", ports(tcp(53)))
				w.expectServed("web")
				w.expectWebPorts("tcp:53")
				expect(w, "the record", w.service("web").Annotations[names.RecordAnnotation], "")
			})
		})
	}
}

func TestARefusedChangeIsMadeOnceATrialShowsThatItsCauseHasGone(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		lb := w.create("web", internal)
		w.edit("web", external)
		w.awaitWrite("forwardingRules.delete", lb)
		outages := w.countOutages(lb)
		w.GCE.SetPolicy(emulator.Policy{NoExternalRules: true})
		w.Pass(time.Hour)
		expect(w, "scheme", w.rule(lb).LoadBalancingScheme, "INTERNAL")
		expect(w, "further outages", outages(), 0)
		w.expectWebPorts("tcp:80")

		w.GCE.SetPolicy(emulator.Policy{})
		w.Pass(6 * time.Minute)
		w.expectServed("web")
		expect(w, "scheme", w.rule(lb).LoadBalancingScheme, "EXTERNAL")
	})
}

func TestAChangeThatOnlyMetFaultsIsTriedOnceMore(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		lb := w.create("web")
		w.GCE.Inject(emulator.Fault{Method: "forwardingRules.insert", Name: lb, OperationError: "INTERNAL_ERROR", Count: 3})
		w.change("web", ports(tcp(443)))
		w.expectProblem("web", "GCEError", "once more")
		w.expectWebPorts("tcp:80")
		w.Pass(11 * time.Minute)
		w.expectServed("web")
		w.expectWebPorts("tcp:443")
	})
}

func TestNoOtherServiceTakesTheQuotaOfARuleThatIsBeingReplaced(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		lb := w.create("web", kind)
		w.GCE.ForwardingRules.SetQuota(2)
		// The other Service is ready to insert just as the quota has room.
		w.GCE.Inject(emulator.Fault{Method: "forwardingRules.insert", Name: lb, Delay: 20 * time.Second})
		w.edit("web", ports(tcp(443)))
		w.awaitWrite("forwardingRules.delete", lb)
		other := w.add("other", kind)
		writes := w.recordWritesTo(func(path string) bool { return path == w.rulePath(other) })
		w.Pass(20 * time.Second)
		expect(w, "the other Service's inserts meanwhile", writes(), nil)
		w.Pass(settle)
		w.expectWebPorts("tcp:443")
		w.expectServed("other")
	})
}

func TestAServiceThatIsLeftWithoutARuleSaysSoAtOnce(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		lb := w.create("web", kind)
		ip := w.ip("web")
		w.edit("web", ports(tcp(443)))
		w.awaitWrite("forwardingRules.delete", lb)
		w.GCE.ForwardingRules.SetQuota(0)
		w.Pass(2500 * time.Millisecond)
		w.expectProblem("web", "NoForwardingRule", ip, "FORWARDING_RULES")
		expect(w, "whether there is a Warning", len(w.Events("NoForwardingRule")) > 0, true)
		expect(w, "whether it is logged", w.Logs.FilterMessage("A load balancer needs attention").Len() > 0, true)

		w.GCE.ForwardingRules.SetQuota(emulator.NoQuota)
		w.Pass(2 * settle)
		expect(w, "IP", w.expectServed("web"), ip)
		w.expectWebPorts("tcp:443")
	})
}

func TestARuleIsInsertedAsItIsWantedAtThatMoment(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		lb := w.create("web", kind)
		w.GCE.SetLatency(emulator.Latency{Operation: 20 * time.Second})
		w.edit("web", ports(tcp(443)))
		w.awaitWrite("forwardingRules.delete", lb)
		writes := w.recordWritesTo(func(path string) bool { return path == w.rulePath(lb) })
		w.edit("web", ports(tcp(80)))
		w.Pass(41 * time.Second)
		w.expectWebPorts("tcp:80")
		w.Pass(3 * time.Minute)
		w.expectServed("web")
		expect(w, "further writes to the rule", writes(), []string{"forwardingRules.insert"})
	})
}

func TestAccessIsRevokedAlthoughAReplacementIsStuck(t *testing.T) {
	for name, c := range map[string]struct{ sources, want []string }{
		"some clients": {[]string{"10.1.1.0/24", "10.2.0.0/16"}, []string{"10.1.1.0/24"}},
		"all clients":  {[]string{"10.2.0.0/16"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.startWithNodes()
				lb := w.create("db", internal, sourceRanges("10.1.0.0/16"), annotate(globalAccess, "true"))
				w.GCE.ForwardingRules.SetQuota(1)
				w.change("db", ports(tcp(443)))
				w.change("db", sourceRanges(c.sources...), annotate(globalAccess, "false"))
				w.expectProblem("db", "QuotaExceeded", "carries none of the Service's ports")
				expect(w, "the clients of the old port", w.admitted(addrOf(w.ip("db")), "tcp", 80), c.want)
				expect(w, "global access", w.rule(lb).AllowGlobalAccess, false)
			})
		})
	}
}

func TestANewLeaderRestoresARuleAlthoughAnotherPartCannotBeRead(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		lb := w.create("web", kind)
		w.edit("web", ports(tcp(80), tcp(443)))
		w.stopAt("forwardingRules.delete", lb)
		w.GCE.Inject(emulator.Fault{Method: "healthChecks.list", Status: http.StatusServiceUnavailable})
		w.start()
		w.expectWebPorts("tcp:80")
		w.expectProblem("web", "GCEError", "healthChecks.list")

		w.GCE.ClearFaults()
		w.Pass(2 * settle)
		w.expectServed("web")
		w.expectWebPorts("tcp:443", "tcp:80")
	})
}
