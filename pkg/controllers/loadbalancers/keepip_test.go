package loadbalancers_test

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

// createEphemeral starts, and makes "web" with an IP that is not reserved.
func (w *world) createEphemeral(kind edit) (lb, ip string) {
	w.startWithNodes()
	lb = w.create("web", kind)
	w.forgetAddress()
	return lb, w.expectServed("web")
}

// watchIP fails the test if a write arrives while neither a rule nor an address holds an IP.
func (w *world) watchIP(ip string) {
	w.GCE.OnWrite(func(write emulator.Write) {
		for _, rule := range w.GCE.ForwardingRules.List("") {
			if rule.IPAddress == ip {
				return
			}
		}
		for _, address := range w.GCE.Addresses.List("") {
			if address.Address == ip {
				return
			}
		}
		w.T.Errorf("nothing held %s at the time of %s", ip, write.Method)
	})
}

// frontends describes each rule, and the protocol of the backend service.
func (w *world) frontends(lb string) (lines []string) {
	for _, rule := range w.GCE.ForwardingRules.List("") {
		lines = append(lines, fmt.Sprint(rule.IPProtocol, " ", rule.Ports, " ", rule.IPAddress))
	}
	return append(lines, w.GCE.BackendServices.Get("", lb).Protocol)
}

func TestAnEphemeralInternalIPSurvivesANewPortAndASecondProtocol(t *testing.T) {
	run(t, func(w *world) {
		lb, ip := w.createEphemeral(internal)
		w.watchIP(ip)
		w.change("web", ports(tcp(443)))
		expect(w, "IP", w.expectServed("web"), ip)
		expect(w, "after a new port", w.frontends(lb), []string{"TCP [443] " + ip, "TCP"})

		w.change("web", ports(tcp(443), udp(53)))
		expect(w, "IP", w.expectServed("web"), ip)
		expect(w, "after a second protocol", w.frontends(lb), []string{"L3_DEFAULT [] " + ip, "UNSPECIFIED"})
		expect(w, "what the firewall lets in", w.GCE.Firewalls.Get("", "k8s-fw-"+lb).Allowed, []*compute.FirewallAllowed{
			{IPProtocol: "tcp", Ports: []string{"443"}}, {IPProtocol: "udp", Ports: []string{"53"}},
		})
		w.expectRest()

		w.change("web", ports(udp(53)))
		expect(w, "back to one protocol", w.frontends(lb), []string{"UDP [53] " + ip, "UDP"})
	})
}

func TestARuleStaysUntilTheAddressOfItsIPIsReady(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		_, ip := w.createEphemeral(kind)
		w.watchIP(ip)
		// The first leader's promotion is listed for 45 s, and then fails.
		w.GCE.Inject(emulator.Fault{
			Method: "addresses.insert", Count: 1, DelayOperation: 45 * time.Second, OperationError: "INTERNAL_ERROR",
		})
		w.edit("web", ports(tcp(443)))
		w.Pass(5 * time.Second)
		w.stop()
		w.ResetCounts()
		w.launch()
		w.Pass(35 * time.Second)
		expect(w, "deletions meanwhile", w.GCE.Counts().Of("forwardingRules.delete", ""), 0)
		w.Pass(settle)
		expect(w, "IP", w.expectServed("web"), ip)
		expect(w, "new rules, the trial among them", w.GCE.Counts().Of("forwardingRules.insert", ""), 2)
	})
}

func TestARefusedChangeOfProtocolIsUndone(t *testing.T) {
	for name, fault := range map[string]emulator.Fault{
		"the patch":         {Method: "regionBackendServices.patch", Status: 400},
		"one of the rules":  {Method: "forwardingRules.insert", Name: "*-2", Status: 412},
		"both of the rules": {Method: "forwardingRules.insert", Skip: 1, Count: 2, OperationError: "QUOTA_EXCEEDED"},
	} {
		t.Run(name, func(t *testing.T) {
			runIn(t, emulator.Config{Answers: emulator.Answers{ProtocolFixedUnderRules: true}}, func(w *world) {
				w.startWithNodes()
				lb := w.create("web", internal)
				before := w.frontends(lb)
				w.GCE.Inject(fault)
				w.change("web", ports(tcp(443), udp(443)))
				expect(w, "rules", w.frontends(lb), before)
				w.ExpectEvent("web", "SyncLoadBalancerFailed", "has been restored")

				w.ResetCounts()
				w.Pass(3 * testbed.Refresh)
				expect(w, "further writes", w.GCE.Counts().Writes, 0)
			})
		})
	}
}

func TestAPolicysRefusalOfANewRuleRestoresTheOldOne(t *testing.T) {
	for _, inOperation := range []bool{false, true} {
		run(t, func(w *world) {
			w.startWithNodes()
			lb := w.create("web", internal)
			before := w.frontends(lb)
			w.GCE.SetPolicy(emulator.Policy{NoExternalRules: true, InOperation: inOperation})
			w.change("web", external)
			expect(w, "rules", w.frontends(lb), before)
			w.expectProblem("web", "GCEError", "restrictLoadBalancerCreationForTypes")
		})
	}
}

func TestAGroupThatStaysEmptyDoesNotHoldUpTheOthers(t *testing.T) {
	runIn(t, emulator.Config{Answers: emulator.Answers{EmptyGroupsLackNetwork: true}}, func(w *world) {
		w.GCE.Inject(emulator.Fault{Method: "instanceGroups.addInstances", Location: zoneA, Status: 503})
		w.startWithNodes()
		lb := w.create("db", internal)
		w.Pass(time.Minute)
		expect(w, "IP", w.ip("db"), w.rule(lb).IPAddress)
		w.expectProblem("db", "GCEError", "addInstances")
		expect(w, "backends", len(w.GCE.BackendServices.Get("", lb).Backends), 3)

		w.GCE.ClearFaults()
		w.Pass(10 * time.Minute)
		w.expectServed("db")
		expect(w, "backends once the group has a member", len(w.GCE.BackendServices.Get("", lb).Backends), 4)
	})
}
