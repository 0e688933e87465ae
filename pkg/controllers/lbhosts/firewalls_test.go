package lbhosts_test

import (
	"testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
)

func (w world) addTaggedNode(name string, tags ...string) {
	vm := emulator.VM{Name: name, Zone: zoneA, Tags: tags}
	w.Must(w.GCE.AddVMs(vm))
	w.AddSettledNodes(vm)
}

func TestTagsFollowTheNodePoolsOnEveryRule(t *testing.T) {
	run(t, func(w world) {
		w.addTaggedNode("a-md-0-x", "ssh", "a", "a-md-0", "a-much-longer-tag")
		lb := w.addExternal("web")
		rules := []string{lb.TrafficFirewall(), lb.ExternalCheckFirewall(), lb.InternalCheckFirewall(), lb.DenyFirewall(), "k8s-c1d-node-hc"}
		for _, rule := range rules[1:] {
			w.putFirewall(rule, "", "stale")
		}
		w.putFirewall("k8s-c1d-node-http-hc", `{"kubernetes.io/cluster-id":"c1d"}`, "stale")
		expect := func(tags ...string) {
			t.Helper()
			for _, rule := range append(rules, "k8s-c1d-node-http-hc") {
				w.expectTags(rule, tags...)
				w.expectSame("sources", []string{"192.0.2.0/24"}, w.GCE.Firewalls.Get("", rule).SourceRanges)
			}
		}
		w.start(lbhosts.Options{})
		expect("a-md-0")

		w.addTaggedNode("a-gpu-x", "a-gpu")
		w.Pass(settle)
		expect("a-gpu", "a-md-0")

		retagged := w.GCE.Instances.Get(zoneA, "a-gpu-x")
		retagged.Tags.Items = []string{"a"}
		w.Must(w.GCE.Instances.Put(retagged))
		w.DeleteNode("a-md-0-x")
		w.Pass(testbed.Refresh)
		expect("a")
	})
}

func TestConfiguredTagsReplaceThoseOfTheVMs(t *testing.T) {
	run(t, func(w world) {
		w.addTaggedNode("a-md-0-x", "a-node")
		lb := w.addExternal("web")
		w.start(lbhosts.Options{NodeTags: []string{"worker", "master"}})
		w.expectTags(lb.TrafficFirewall(), "master", "worker")
		if events := w.Events(""); len(events) > 0 {
			t.Errorf("unexpected Events: %v", events)
		}
	})
}

func TestAVMWithoutAUsableTagGetsAnEventAndKeepsItsRule(t *testing.T) {
	run(t, func(w world) {
		w.addTaggedNode("a-md-0-x", "a-node")
		lb := w.addExternal("web")
		w.putFirewall(lb.TrafficFirewall(), "", "a-node", "stale")
		w.start(lbhosts.Options{})
		w.addTaggedNode("b-x", "b")
		w.Pass(settle)
		w.expectTags(lb.TrafficFirewall(), "a-node", "b")
		w.ExpectEvent("a-md-0-x", "NoFirewallTag", "a-md-0-x", "node-tags")
	})
}

func TestTheFallbackUsesATagThatIsNoPrefix(t *testing.T) {
	run(t, func(w world) {
		w.addTaggedNode("a-md-0-x", "ssh", "a-node")
		lb := w.addExternal("web")
		w.start(lbhosts.Options{TagFallback: true})
		w.expectTags(lb.TrafficFirewall(), "a-node")
	})
}

func TestARuleNeverLosesItsLastTag(t *testing.T) {
	run(t, func(w world) {
		w.addTaggedNode("pool-x", "pool")
		lb := w.addExternal("web")
		w.start(lbhosts.Options{})
		w.addTaggedNode("bare")
		w.DeleteNode("pool-x")
		w.Pass(testbed.Refresh)
		w.expectTags(lb.TrafficFirewall(), "pool")
		if events := w.Events("UpdateLoadBalancerFailed"); len(events) > 0 {
			t.Errorf("unexpected Events: %v", events)
		}
	})
}
