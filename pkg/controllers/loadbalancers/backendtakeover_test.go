package loadbalancers_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// These tests change a Service on backend services while no leader is watching.

func TestReportingDriftStillLetsInTheProbesOfAServiceThatLeavesTheLocalPolicy(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.opts.ReportDrift = true
		w.startWithNodes()
		w.create("other", rbs)
		w.setWebPods()
		w.create("web", dualStack, local)
		w.stop()
		w.edit("web", clusterPolicy)
		w.start()
		expect(w, "the shared rule for IPv6 probes exists", w.GCE.Firewalls.Get("", "k8s2-7kpbhpki-l4-shared-hc-fw-ipv6") != nil, true)
	})
}

func TestATargetPoolIsConvertibleFromItsFirstFinalizerOn(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		w.create("web", internal)
		patches := 0
		w.InterceptWrites(func(clienttesting.Action) error {
			if patches++; patches > 1 {
				return errors.New("the leader has died")
			}
			return nil
		})
		w.edit("web", external)
		w.Pass(10 * time.Millisecond)
		w.stop()
		w.InterceptWrites(nil)
		w.edit("web", rbs)
		w.start()
		w.Pass(2 * settle)
		expect(w, "finalizers", w.service("web").Finalizers, []string{netlbV3})
	})
}

func TestPartsOfTheOptionalKindsAreFoundWithoutFinalizers(t *testing.T) {
	for _, undeletable := range []string{"networkEndpointGroups.delete", "regionHealthChecks.delete"} {
		t.Run(undeletable, func(t *testing.T) {
			runWithBackendServices(t, emulator.Answers{}, func(w *world) {
				w.startWithNodes()
				w.setWebPods()
				w.create("web", rbs, local)
				w.GCE.Inject(emulator.Fault{Method: undeletable, Status: http.StatusServiceUnavailable})
				w.change("web", clusterIP)
				w.stop()
				w.GCE.ClearFaults()
				w.edit("web", func(s *corev1.Service) { s.Finalizers = nil })
				w.start()
				w.Pass(gcecache.LongestWrite + settle)
				w.expectLeft()
			})
		})
	}
}

func TestAMissingRuleDoesNotStarveThePatchThatItNeeds(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{ProtocolFixedUnderRules: true}, func(w *world) {
		w.startWithNodes()
		w.create("web", internal, annotate(anySubnet, "inner"), dualStack)
		w.stop()
		for _, rule := range w.GCE.ForwardingRules.List("") {
			if !strings.HasSuffix(rule.Name, "-ipv6") {
				w.Must(w.GCE.ForwardingRules.Delete("", rule.Name))
			}
		}
		w.edit("web", sticky, families(corev1.IPv4Protocol), ports(udp(53)))
		w.start()
		w.Pass(2 * settle)
		w.expectServed("web")
	})
}
