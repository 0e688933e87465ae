package loadbalancers_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

func TestAListThatKeepsFailingIsNamedWithinHalfAMinute(t *testing.T) {
	for _, method := range []string{
		"forwardingRules.list", "addresses.list", "firewalls.list", "targetPools.list",
		"regionBackendServices.list", "healthChecks.list", "httpHealthChecks.list",
	} {
		for _, status := range []int{http.StatusServiceUnavailable, http.StatusUnauthorized} {
			t.Run(fmt.Sprint(method, " ", status), func(t *testing.T) {
				eachKind(t, func(w *world, kind edit) {
					w.startWithNodes()
					w.GCE.Inject(emulator.Fault{Method: method, Status: status})
					w.add("web", kind)
					w.Pass(30 * time.Second)
					w.expectProblem("web", "GCEError", method)
					w.ExpectEvent("web", "SyncLoadBalancerFailed", method)
					expect(w, "degraded in the metric", w.degraded("GCEError"), 1)

					w.GCE.ClearFaults()
					w.Pass(2 * settle)
					w.expectServed("web")
					expect(w, "degraded in the metric", w.degraded("GCEError"), 0)
				})
			})
		}
	}
}

func (w *world) degraded(reason string) float64 {
	families, err := w.Metrics.Gather()
	w.Must(err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == "gce_reconciler_degraded_load_balancers" && series.GetLabel()[0].GetValue() == reason {
				return series.GetGauge().GetValue()
			}
		}
	}
	return 0
}

func TestAnOperationThatTakesLongIsNamedWithinAMinute(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		w.GCE.Inject(emulator.Fault{Method: "firewalls.insert", Name: "k8s-fw-*", DelayOperation: 3 * time.Minute})
		w.GCE.Inject(emulator.Fault{Method: "forwardingRules.delete", DelayOperation: 3 * time.Minute})
		lb := w.add("web", kind)
		w.Pass(time.Minute)
		w.expectProblem("web", "Waiting", "create firewalls/k8s-fw-"+lb)
		w.Pass(3 * time.Minute)
		w.expectServed("web")

		w.remove("web")
		w.Pass(time.Minute)
		w.expectProblem("web", "Waiting", "delete forwardingRules/"+lb)
	})
}

func TestAPublishedLoadBalancerWithoutNodesSaysSo(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		vms := w.startWithNodes()
		w.create("web", kind)
		ip := w.ip("web")
		exclude := func(value string) {
			for _, vm := range vms {
				w.EditNode(vm.Name, func(node *corev1.Node) { node.Labels[corev1.LabelNodeExcludeBalancers] = value })
			}
			w.Pass(settle)
		}
		exclude("true")
		w.expectProblem("web", "UnAvailableLoadBalancer")
		w.ExpectEvent("web", "UnAvailableLoadBalancer")
		exclude("false")
		expect(w, "IP", w.expectServed("web"), ip)
	})
}

func TestTheEndOfAVeryLongOperationDoesNotClearTheCondition(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		lb := w.create("web", kind)
		w.GCE.Inject(emulator.Fault{Method: "forwardingRules.delete", DelayOperation: 2 * time.Minute})
		w.GCE.Inject(emulator.Fault{Method: "addresses.delete", DelayOperation: 2 * time.Minute})
		w.remove("web")
		w.Pass(2*time.Minute + 15*time.Second)
		w.expectProblem("web", "Waiting", "delete addresses/"+lb)
	})
}
