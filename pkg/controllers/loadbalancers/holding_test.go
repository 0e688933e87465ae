package loadbalancers_test

import (
	"testing"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

const pausedKey = "gce-reconciler.dev/paused"

var pause = annotate(pausedKey, "true")

func resume(s *corev1.Service) { delete(s.Annotations, pausedKey) }

func sources(ranges ...string) edit {
	return func(s *corev1.Service) { s.Spec.LoadBalancerSourceRanges = ranges }
}

func (w *world) expectNoGCEWrites() {
	w.T.Helper()
	if counts := w.GCE.Counts(); counts.Writes > 0 {
		w.T.Errorf("%d writes to GCE, want none: %v", counts.Writes, w.LoggedWrites())
	}
}

func TestAPauseHoldsEveryChangeUntilItEnds(t *testing.T) {
	for name, test := range map[string]struct {
		change edit
		says   string
	}{
		"ports":    {ports(tcp(443)), "ports from [tcp:80] to [tcp:443]"},
		"sources":  {sources(office), "sources from [0.0.0.0/0] to [203.0.113.0/24]"},
		"policy":   {local, "create firewalls/"},
		"affinity": {sticky, "holds back"},
		"kind": {func(s *corev1.Service) {
			if _, isInternal := s.Annotations["networking.gke.io/load-balancer-type"]; isInternal {
				external(s)
			} else {
				internal(s)
			}
		}, "with another IP"},
		"type": {clusterIP, "the deletion of the load balancer"},
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(w *world, kind edit) {
				w.startWithNodes()
				w.create("web", kind)
				w.change("web", pause)
				w.expectWebReady("True Paused", "nothing is held back")
				w.ResetCounts()
				w.change("web", test.change)
				w.expectNoGCEWrites()
				w.expectWebReady("False Paused", test.says)
				w.ExpectEvent("web", "Paused", test.says)
				w.expectProblem("web", "")
				w.expectRest()

				w.change("web", resume)
				if name == "type" {
					w.expectLeft()
					return
				}
				w.expectWebReady("True Serving")
				expect(w, "whether anything was written", w.GCE.Counts().Writes > 0, true)
				expect(w, "repairs of drift", w.Events("DriftRepaired"), nil)
			})
		})
	}
}

func TestAPauseKeepsAnEditMadeByHand(t *testing.T) {
	for _, typed := range [][2]string{{pausedKey, "true"}, {pausedKey, " True"}, {"gce-reconciler.dev/Paused", "true"}, {pausedKey, "yes"}} {
		run(t, func(w *world) {
			w.startWithNodes()
			lb := w.create("web")
			w.change("web", annotate(typed[0], typed[1]))
			w.narrow(lb)
			w.Pass(nextRefresh)
			w.expectSources(lb, office)
			w.expectWebReady("False Paused", "sources from [203.0.113.0/24] to [0.0.0.0/0], which undoes an outside edit")
			w.expectWebState("paused", "Paused")

			w.change("web", annotate(typed[0], "False"))
			w.expectSources(lb, "0.0.0.0/0")
			w.ExpectEvent("web", "DriftRepaired")
		})
	}
}

func TestHostsFollowTheNodesThroughAPauseAndAPausedDeletion(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.AddSettledNodes(w.AddVMs("pool", 1, "us-central1-a")...)
		w.start()
		lb := w.create("web", kind)
		hosts := func() int {
			if pool := w.GCE.TargetPools.Get("", lb); pool != nil {
				return len(pool.Instances)
			}
			return len(w.GCE.BackendServices.Get("", lb).Backends)
		}
		w.change("web", pause, ports(tcp(443)))
		w.AddSettledNodes(w.AddVMs("more", 1, "us-central1-b")...)
		w.Pass(settle)
		expect(w, "hosts while paused", hosts(), 2)

		w.remove("web")
		w.AddSettledNodes(w.AddVMs("last", 1, "us-central1-c")...)
		w.Pass(settle)
		expect(w, "hosts while Terminating", hosts(), 3)
		w.expectWebReady("False Paused", "the deletion")
		w.expectRest()

		w.change("web", resume)
		expect(w, "the Service", w.service("web"), nil)
		w.expectLeft()
	})
}

func TestAServiceThatIsPausedFromTheStartGetsNothing(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		w.create("web", kind, pause)
		w.expectWebReady("False Paused", "the creation")
		w.expectLeft()
		w.remove("web")
		w.Pass(settle)
		expect(w, "the Service", w.service("web"), nil)
	})
}

func TestAPausedServiceThatIsForcedOutLeavesItsLoadBalancer(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		lb := w.create("web")
		w.change("web", pause)
		w.ResetCounts()
		w.remove("web")
		w.change("web", func(s *corev1.Service) { s.Finalizers = nil })
		w.Pass(nextRefresh)
		w.expectNoGCEWrites()
		w.ExpectEvent("web", "Paused", "forwardingRules/"+lb)
	})
}

func TestAPauseInTheMiddleOfAReplacementLeavesNoGap(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		lb := w.create("web", kind)
		w.edit("web", ports(tcp(80), tcp(443)))
		w.awaitWrite("forwardingRules.delete", lb)
		w.change("web", pause)
		w.expectServed("web")
		w.expectWebPorts("tcp:80")
		w.change("web", resume)
		w.expectWebPorts("tcp:443", "tcp:80")
		w.expectWebReady("True Serving")
	})
}

func reportingDrift(t *testing.T, test func(w *world, lb string)) {
	t.Helper()
	eachKind(t, func(w *world, kind edit) {
		w.opts.ReportDrift = true
		w.startWithNodes()
		test(w, w.create("web", kind))
	})
}

func TestReportedDriftOutlastsRestartsAndOtherEdits(t *testing.T) {
	reportingDrift(t, func(w *world, lb string) {
		w.narrow(lb)
		w.Pass(nextRefresh)
		const says = "would change sources from [203.0.113.0/24] to [0.0.0.0/0]"
		w.ExpectEvent("web", "Drifted", says)
		w.expectWebState("drifted", "Drifted")
		w.expectRest()

		w.change("web", sticky)
		w.expectSources(lb, office)
		w.expectWebReady("False Drifted", says)
		expect(w, "whether the affinity was written", w.GCE.Counts().Writes > 0, true)

		// A new port would take a write of the same firewall rule.
		w.change("web", ports(tcp(80), tcp(443)))
		w.expectSources(lb, office)
		w.expectWebReady("False Drifted", "other changes wait")

		w.change("web", sources(office))
		w.expectWebReady("True Serving")
		w.expectWebPorts("tcp:443", "tcp:80")
		w.expectSources(lb, office)
	})
}

func TestEditsOfTheServiceAreNoDrift(t *testing.T) {
	reportingDrift(t, func(w *world, _ string) {
		for _, change := range []edit{ports(tcp(443)), local, sticky, ports(tcp(53), udp(53)), clusterPolicy, sources(office), ports(tcp(80))} {
			w.stop()
			w.edit("web", change)
			w.start()
			w.expectWebReady("True Serving")
		}
		expect(w, "Events", append(w.Events("Drifted"), w.Events("DriftRepaired")...), nil)
	})
}

func TestADeletedPartIsReportedAndNotMadeAgain(t *testing.T) {
	reportingDrift(t, func(w *world, lb string) {
		w.Must(w.GCE.Firewalls.Delete("", "k8s-fw-"+lb))
		w.Must(w.GCE.ForwardingRules.Delete("", lb))
		w.ResetCounts()
		w.Pass(nextRefresh)
		w.expectNoGCEWrites()
		w.expectWebReady("False NoForwardingRule", "forwardingRules/"+lb+" is missing", "k8s-fw-"+lb+" is missing")
		w.expectWebState("down", "NoForwardingRule")
		w.expectRest()

		w.change("web", sources(office))
		w.expectWebReady("True Serving")
		w.expectServed("web")
	})
}

func TestDriftOfASharedPartIsReportedToo(t *testing.T) {
	run(t, func(w *world) {
		w.opts.ReportDrift = true
		w.startWithNodes()
		w.create("web")
		w.editFirewall(w.sharedFirewall(), func(f *compute.Firewall) { f.Priority = 5 })
		w.Pass(nextRefresh)
		w.expectWebReady("False Drifted", "priority from [5] to [1000]")
		w.expectRest()
		w.create("other")
		w.expectServed("other")
		expect(w, "priority", w.GCE.Firewalls.Get("", w.sharedFirewall()).Priority, 5)
	})
}

func TestAnEditFromBeforeAdoptionIsReported(t *testing.T) {
	run(t, func(w *world) {
		w.opts.ReportDrift = true
		w.AddIncumbentCluster()
		w.narrow(string(names.Of(w.service("web").UID)))
		w.start()
		w.expectNoGCEWrites()
		w.expectWebReady("False Drifted", office)
	})
}

func TestReportedDriftOutlastsAChangeOfIP(t *testing.T) {
	for name, edits := range map[string][2]edit{
		"made public":   {internal, external},
		"made internal": {external, internal},
		"another tier":  {external, annotate("cloud.google.com/network-tier", "Standard")},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.opts.ReportDrift = true
				w.startWithNodes()
				lb := w.create("web", edits[0])
				ip := w.ip("web")
				w.narrow(lb)
				w.change("web", edits[1])
				w.Pass(nextRefresh)
				w.expectSources(lb, office)
				expect(w, "the IP", w.ip("web"), ip)
				w.expectWebReady("False Drifted", "other changes wait")

				w.change("web", sources(office))
				w.expectWebReady("True Serving")
				w.expectSources(lb, office)
			})
		})
	}
}

func TestARepairThatGoesWithAPortChangeIsAnnouncedAndReported(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		const says = "sources from [203.0.113.0/24] to [0.0.0.0/0]"
		w.startWithNodes()
		lb := w.create("web", kind)
		w.change("web", pause)
		w.narrow(lb)
		w.Pass(nextRefresh)
		w.change("web", ports(tcp(80), tcp(443)))
		w.expectWebReady("False Paused", says)
		w.change("web", resume)
		w.ExpectEvent("web", "DriftRepaired", says)
	})
}

func TestADeletedFirewallRuleReturnsOnlyWithAChangeOfItsOwn(t *testing.T) {
	reportingDrift(t, func(w *world, lb string) {
		w.Must(w.GCE.Firewalls.Delete("", "k8s-fw-"+lb))
		w.Pass(nextRefresh)
		w.change("web", sticky)
		w.expectWebReady("False Drifted", "k8s-fw-"+lb+" is missing")
		w.change("web", sources(office))
		w.expectSources(lb, office)
		w.ExpectEvent("web", "DriftRepaired", "was missing")
	})
}

func TestAHeldLoadBalancerThatCarriesNoTrafficIsDown(t *testing.T) {
	for name, test := range map[string]struct {
		damage func(w *world, lb string)
		reason string
	}{
		"firewall disabled": {func(w *world, lb string) {
			w.editFirewall("k8s-fw-"+lb, func(f *compute.Firewall) { f.Disabled = true })
		}, "NoFirewallRule"},
		"firewall for another IP": {func(w *world, lb string) {
			w.editFirewall("k8s-fw-"+lb, func(f *compute.Firewall) { f.DestinationRanges = []string{office} })
		}, "NoFirewallRule"},
		"rule lost while the deletion is held": {func(w *world, lb string) {
			w.Must(w.Kube.CoreV1().Services("default").Delete(w.T.Context(), "web", metav1.DeleteOptions{}))
			w.Must(w.GCE.ForwardingRules.Delete("", lb))
		}, "NoForwardingRule"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.startWithNodes()
				lb := w.create("web")
				w.change("web", pause)
				test.damage(w, lb)
				w.Pass(nextRefresh)
				w.expectWebState("down", test.reason)
			})
		})
	}
}

func TestAPausedServiceSaysThatItsSharedFirewallRuleIsMissing(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		w.create("web")
		w.change("web", pause)
		w.Must(w.GCE.Firewalls.Delete("", w.sharedFirewall()))
		w.Pass(nextRefresh)
		w.expectWebReady("False Paused", w.sharedFirewall()+" is missing")
		w.change("web", resume)
		w.expectWebReady("True Serving")
	})
}
