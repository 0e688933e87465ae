package loadbalancers_test

import (
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

func TestPassingFaultAtAnyWriteCostsNeitherTheIPNorALeak(t *testing.T) {
	for name, fault := range map[string]emulator.Fault{
		"5xx": {Status: 503}, "lost reply": {LoseReply: true}, "failed operation": {OperationError: "INTERNAL_ERROR", Status: 500},
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(w *world, kind edit) {
				w.startWithNodes()
				fault.WritesOnly, fault.Count = true, 2
				for fault.Skip = range 6 {
					faulty := func(act func()) {
						defer w.GCE.ClearFaults(w.GCE.Inject(fault))
						act()
						w.Pass(settle)
					}
					faulty(func() { w.add("web", kind) })
					ip := w.expectServed("web")
					faulty(func() { w.edit("web", ports(udp(53)), sticky, local) })
					expect(w, "IP", w.expectServed("web"), ip)
					faulty(func() { w.remove("web") })
					w.expectLeft()
				}
			})
		})
	}
}

func TestTwoDeletedAtOnceLeaveNothingDespiteInUseErrors(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		w.add("a", kind)
		w.GCE.Inject(emulator.Fault{Method: "forwardingRules.delete", Name: w.create("b", kind), DelayOperation: 10 * time.Second})
		w.GCE.Inject(emulator.Fault{Method: "*ealthChecks.delete", Status: 400, Reason: "resourceInUseByAnotherResource", Count: 2})
		w.remove("a", "b")
		w.Pass(settle)
		w.expectLeft()
		expect(w, "gone", w.service("a") == nil && w.service("b") == nil, true)
	})
}

func TestSharedPartsThatAStrangerUsesStayAndHoldNoFinalizer(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		ours := w.GCE.BackendServices.Get("", w.create("web", internal))
		w.Must(w.GCE.BackendServices.Put(&compute.BackendService{Name: "theirs", HealthChecks: ours.HealthChecks, Backends: ours.Backends[:1]}))
		check, group := w.GCE.HealthChecks.List("")[0].Name, w.GCE.InstanceGroups.List("")[0].Name
		w.remove("web")
		w.Pass(2 * settle)
		expect(w, "the Service", w.service("web"), nil)
		w.expectLeft("backendServices/theirs", "healthChecks/"+check, "firewalls/"+check+"-hc", "instanceGroups/"+group)
		w.expectRest()
	})
}

func TestANewLeaderLeavesTheSharedCheckOfALeakedLoadBalancerAlone(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		ours := w.GCE.BackendServices.Get("", w.create("web", internal))
		const leaked = "a0123456789abcdef0123456789abcde"
		w.Must(w.GCE.BackendServices.Put(&compute.BackendService{Name: leaked, HealthChecks: ours.HealthChecks, Backends: ours.Backends}))
		w.change("web", local)
		w.Pass(2 * settle)
		w.stop()
		w.ResetCounts()
		w.start()
		w.Pass(2 * settle)
		w.ExpectNoWrites()

		w.Must(w.GCE.BackendServices.Delete("", leaked))
		w.Pass(2 * testbed.Refresh)
		expect(w, "health checks", len(w.GCE.HealthChecks.List("")), 1)
	})
}

func TestRefusedRuleIsRestoredAndNotProvokedAgain(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		lb := w.create("web", kind)
		before := w.rule(lb)
		w.GCE.Inject(emulator.Fault{Method: "forwardingRules.insert", Name: lb, Status: 400, Reason: "invalid", Count: 1})
		w.change("web", ports(tcp(443)))
		w.expectProblem("web", "GCEError", "restored")
		expect(w, "rule", append(w.rule(lb).Ports, w.rule(lb).PortRange, w.rule(lb).IPAddress), append(before.Ports, before.PortRange, before.IPAddress))
		w.ResetCounts()
		w.Pass(time.Hour)
		w.ExpectNoWrites()
		w.change("web", ports(tcp(80)))
		w.change("web", ports(tcp(443)))
		expect(w, "IP", w.expectServed("web"), before.IPAddress)
	})
}

func TestRefusedRuleOnAnotherIPKeepsTheOldIP(t *testing.T) {
	for name, change := range map[string]edit{"tier": annotate(tier, "Standard"), "kind": internal} {
		for origin, adopted := range map[string]bool{"ours": false, "adopted": true} {
			t.Run(name+"/"+origin, func(t *testing.T) {
				transition{from: []edit{external}, to: []edit{change}, adopted: adopted}.begin(t, func(w *world, ip string) {
					w.GCE.Inject(emulator.Fault{Method: "forwardingRules.insert", Skip: 1, Status: 400, Reason: "invalid", Count: 1})
					w.Pass(settle)
					w.expectProblem("web", "GCEError", "restored")
					w.become([]edit{annotate(tier, "Premium")})
					w.Pass(settle)
					expect(w, "IP", w.expectServed("web"), ip)
					w.expectCleanEnd()
				})
			})
		}
	}
}

func TestOldPortsAndIPAreNeverOpenedToNewSources(t *testing.T) {
	for name, change := range map[string]edit{"ports": ports(tcp(443)), "kind": internal} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.startWithNodes()
				lb := w.create("web", sourceRanges("192.0.2.0/24"))
				w.GCE.Inject(emulator.Fault{Method: "forwardingRules.delete", Hang: true})
				w.change("web", change, sourceRanges())
				expect(w, "sources under the old rule", w.GCE.Firewalls.Get("", "k8s-fw-"+lb).SourceRanges, []string{"192.0.2.0/24"})
				w.GCE.ClearFaults()
				w.Pass(settle)
				expect(w, "sources under the new", w.GCE.Firewalls.Get("", "k8s-fw-"+lb).SourceRanges, []string{"0.0.0.0/0"})
			})
		})
	}
}

func TestDeadZoneStopsNeitherCreationNorDeletion(t *testing.T) {
	for name, writesOnly := range map[string]bool{"all calls": false, "writes": true} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.startWithNodes()
				w.GCE.Inject(emulator.Fault{Location: zoneA, Status: 503, WritesOnly: writesOnly})
				lb := w.add("web", internal)
				w.add("brief", internal)
				w.Pass(5 * time.Minute)
				expect(w, "IP", w.ip("web"), w.rule(lb).IPAddress)
				w.remove("brief")
				w.Pass(6 * time.Minute)
				expect(w, "the deleted Service is gone", w.service("brief") == nil, true)
				w.GCE.ClearFaults()
				w.Pass(6 * time.Minute)
				w.expectServed("web")
				expect(w, "groups", len(w.GCE.BackendServices.Get("", lb).Backends), 4)
			})
		})
	}
}

func TestAddressDeletedJustBeforeAPortChangeIsReservedAgain(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		lb := w.create("web", kind)
		w.Pass(testbed.Refresh)
		ip := w.ip("web")
		w.Must(w.GCE.Addresses.Delete("", lb))
		w.change("web", ports(tcp(443)))
		expect(w, "IPs", []string{w.expectServed("web"), w.GCE.Addresses.Get("", lb).Address}, []string{ip, ip})
	})
}

func TestNarrowerSourcesDoNotWaitForTheNewRule(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		lb := w.create("web")
		w.GCE.Inject(emulator.Fault{Method: "forwardingRules.delete", Hang: true})
		w.change("web", ports(tcp(443)), sourceRanges("192.0.2.0/24"))
		expect(w, "sources", w.GCE.Firewalls.Get("", "k8s-fw-"+lb).SourceRanges, []string{"192.0.2.0/24"})
	})
}
