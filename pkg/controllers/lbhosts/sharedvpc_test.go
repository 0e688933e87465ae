package lbhosts_test

import (
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
)

func TestAForbiddenTagChangeOnASharedVPCIsAskedForOnceAndRetriedHourly(t *testing.T) {
	runIn(t, emulator.Config{NetworkProject: "host"}, func(w world) {
		w.addTaggedNode("gpu-x", "gpu")
		rule := w.addExternal("web").TrafficFirewall()
		w.GCE.Inject(emulator.Fault{Method: "firewalls.patch", Status: http.StatusForbidden})
		w.start(lbhosts.Options{})
		w.Pass(150 * time.Minute)
		w.ExpectEvent("web", "LoadBalancerManualChange", "`gcloud compute firewall-rules update "+rule+" --target-tags=gpu --project=host`")
		w.expectEvents(1)
		if calls, event := w.GCE.Counts().Of("firewalls.patch", ""), w.Events("")[0]; calls != 3 || event.Type != corev1.EventTypeWarning {
			t.Errorf("%d patches and a %s Event, want 3 and a Warning", calls, event.Type)
		}

		w.ResetCounts()
		w.addTaggedNode("spot-x", "spot")
		w.Pass(settle)
		w.ExpectEvent("web", "LoadBalancerManualChange", "--target-tags=gpu,spot ")

		w.GCE.ClearFaults()
		w.Pass(time.Hour)
		w.expectTags(rule, "gpu", "spot")
	})
}

func TestASharedRuleIsAskedForOnOneService(t *testing.T) {
	runIn(t, emulator.Config{NetworkProject: "host"}, func(w world) {
		w.addTaggedNode("pool-x", "pool")
		w.addExternal("web")
		w.addExternal("api")
		w.putFirewall("k8s-c1d-node-http-hc", "", "stale")
		w.GCE.Inject(emulator.Fault{Method: "firewalls.patch", Status: http.StatusForbidden})
		w.start(lbhosts.Options{})
		w.ExpectEvent("api", "LoadBalancerManualChange", "update k8s-c1d-node-http-hc ")
		w.expectEvents(1)
	})
}

func TestAForbiddenTagChangeInOurOwnProjectIsAFailure(t *testing.T) {
	run(t, func(w world) {
		w.addTaggedNode("gpu-x", "gpu")
		w.addExternal("web")
		w.GCE.Inject(emulator.Fault{Method: "firewalls.patch", Status: http.StatusForbidden})
		w.start(lbhosts.Options{})
		w.ExpectEvent("web", "UpdateLoadBalancerFailed", "target tags")
		w.expectEvents(1)
	})
}

func TestUnreadableFirewallsAreNoFailure(t *testing.T) {
	runIn(t, emulator.Config{NetworkProject: "host"}, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("gpu", 2)...)
		lb := w.addExternal("web")
		w.GCE.Inject(emulator.Fault{Method: "firewalls.*", Status: http.StatusForbidden})
		w.start(lbhosts.Options{})
		w.Pass(5 * time.Minute)
		w.expectPool(lb, vms...)
		w.expectEvents(0)
	})
}

func TestFirewallsCanBeLeftToSomebodyElse(t *testing.T) {
	run(t, func(w world) {
		w.addTaggedNode("untagged")
		w.addExternal("web")
		w.start(lbhosts.Options{SkipFirewalls: true})
		w.expectAtMost(0, "firewalls.*")
		w.expectEvents(0)
	})
}
