package lbhosts_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
)

func TestPoolsHoldExactlyTheEligibleNodes(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 10)...)
		lb := w.addExternal("web")
		w.start(lbhosts.Options{})
		w.expectPool(lb, vms...)

		for i, edit := range []func(*corev1.Node){
			func(n *corev1.Node) { n.Spec.Unschedulable = true },
			func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionFalse },
			func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = "false" },
			func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = "" },
			func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = "true" },
			func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler"}} },
			func(n *corev1.Node) { n.Labels["components.gke.io/gke-unmanaged-node"] = "true" },
			func(n *corev1.Node) { n.Spec.ProviderID = "aws:///eu-west-1a/i-0123" },
			func(n *corev1.Node) { n.Spec.ProviderID = "gce://proj/europe-west1-b/" + n.Name },
		} {
			w.EditNode(vms[i].Name, edit)
		}
		w.DeleteNode(vms[9].Name)
		w.Pass(settle)
		w.expectPool(lb, vms[:3]...)
	})
}

func TestANodeNamedUnlikeItsVMIsAMember(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddVMs("vm", 2)
		byHostname := w.GCE.Instances.Get(vms[1].Zone, vms[1].Name)
		byHostname.Hostname = "node2.corp.example"
		w.Must(w.GCE.Instances.Put(byHostname))
		first, second := w.SettledNode(vms[0]), w.SettledNode(vms[1])
		first.Name, second.Name, second.Spec.ProviderID = "node1.corp.example", "node2.corp.example", ""
		w.CreateNode(first)
		w.CreateNode(second)
		lb := w.addExternal("web")
		stop := w.start(lbhosts.Options{})
		w.expectPool(lb, vms...)

		stop()
		w.ResetCounts()
		w.start(lbhosts.Options{})
		w.ExpectNoWrites()
	})
}

func TestABurstOfJoinsCostsEachPoolOneWriteForItsFirstNodeAndOneForTheRest(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 40)...)
		var lbs []names.LB
		for i := range 50 {
			lbs = append(lbs, w.addExternal(fmt.Sprint("web-", i)))
		}
		w.start(lbhosts.Options{NodeTags: []string{"pool"}})
		w.ResetCounts()

		for _, vm := range w.AddVMs("pool-new", 20) {
			vms = append(vms, w.AddSettledNodes(vm)...)
			w.Pass(100 * time.Millisecond)
		}
		w.Pass(settle)
		for _, lb := range lbs {
			w.expectPool(lb, vms...)
		}
		if counts := w.GCE.Counts(); counts.Writes != 100 || counts.Reads > 12 {
			t.Errorf("%d writes and %d reads, want 100 and at most 12", counts.Writes, counts.Reads)
		}
	})
}

func TestLargeChangesAreChunked(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 1200, zoneA)...)
		lb := w.addExternal("web")
		w.start(lbhosts.Options{})
		w.expectPool(lb, vms...)
		w.expectAtMost(2, "targetPools.addInstance")

		w.retire(vms[1:]...)
		w.Pass(settle)
		w.expectPool(lb, vms[0])
		// The first Nodes to go are removed at once, and the rest take two calls.
		w.expectAtMost(3, "targetPools.removeInstance")
	})
}

func TestSwappingEveryNodeNeverEmptiesAPool(t *testing.T) {
	run(t, func(w world) {
		old := w.AddSettledNodes(w.AddVMs("old", 300)...)
		var lbs []names.LB
		for i := range 200 {
			lbs = append(lbs, w.addExternal(fmt.Sprint("web-", i)))
		}
		w.start(lbhosts.Options{NodeTags: []string{"pool"}})
		w.GCE.SetLatency(emulator.Latency{Operation: 10 * time.Second})
		w.ResetCounts()

		fresh := w.AddSettledNodes(w.AddVMs("new", 300)...)
		w.DeleteNode(old[0].Name)
		w.retire(old[1:]...)
		w.Pass(8 * time.Second)
		// The hosts change again while the first additions are under way.
		w.DeleteNode(fresh[0].Name)
		fresh = append(fresh[1:], w.AddSettledNodes(old[0])...)
		for range 8 {
			w.Pass(5 * time.Second)
			if members, _ := w.GCE.PoolMembers(string(lbs[0])); len(members) < 300 {
				t.Fatalf("a pool fell to %d members", len(members))
			}
		}
		for _, lb := range lbs {
			w.expectPool(lb, fresh...)
		}
		w.expectAtMost(3*len(lbs), "targetPools.*Instance")
	})
}

func TestOutsideEditsAreRepairedWithinARefresh(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 3, zoneA)...)
		stranger := w.AddVMs("stranger", 1, zoneA)[0]
		lb := w.addExternal("web")
		w.addInternal("db", zoneA)
		w.start(lbhosts.Options{})

		w.Must(w.GCE.SetPoolMembers(string(lb), poolEntries([]emulator.VM{vms[0], stranger})...))
		w.Must(w.GCE.SetGroupMembers(zoneA, groupName, vms[0].Name, stranger.Name))
		w.putFirewall(lb.TrafficFirewall(), w.GCE.Firewalls.Get("", lb.TrafficFirewall()).Description)
		w.Pass(testbed.Refresh)
		w.expectPool(lb, vms...)
		w.expectGroup(zoneA, vms...)
		w.expectTags(lb.TrafficFirewall(), "pool")
	})
}

func TestAZoneThatCannotBeReadKeepsItsMembersAndTags(t *testing.T) {
	for name, fault := range map[string]emulator.Fault{
		"failing":   {Status: http.StatusServiceUnavailable},
		"forbidden": {Status: http.StatusForbidden},
		"partial":   {Partial: true},
		"hanging":   {Hang: true},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				vms := append(w.AddSettledNodes(w.AddVMs("pool", 2, zoneA)...), w.AddSettledNodes(w.AddVMs("gpu", 2, zoneB)...)...)
				lb := w.addExternal("web")
				w.start(lbhosts.Options{})()

				fault.Method, fault.Location = "instances.list", zoneB
				w.GCE.Inject(fault)
				w.DeleteNode(vms[0].Name)
				w.start(lbhosts.Options{})
				w.Pass(3 * testbed.Refresh)
				w.expectPool(lb, vms[1:]...)
				w.expectTags(lb.TrafficFirewall(), "gpu", "pool")
			})
		})
	}
}

func TestAVanishedVMDoesNotKeepOthersOut(t *testing.T) {
	run(t, func(w world) {
		w.CacheOptions.InstancePrefix = "pool-"
		vms := w.AddVMs("pool", 3, zoneA)
		w.AddSettledNodes(vms[0])
		lb := w.addExternal("web")
		w.start(lbhosts.Options{})

		w.Must(w.GCE.Instances.Delete(zoneA, vms[1].Name))
		w.AddSettledNodes(vms[1:]...)
		w.Pass(settle)
		w.expectPool(lb, vms[0], vms[2])
	})
}

func TestARefusedWriteBacksOffAndIsReportedOnce(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 2)...)
		stuck, healthy := w.addExternal("stuck"), w.addExternal("healthy")
		w.GCE.Inject(emulator.Fault{Method: "targetPools.addInstance", Name: string(stuck), Status: http.StatusForbidden})
		w.start(lbhosts.Options{})
		w.Pass(5 * time.Minute)
		w.expectPool(healthy, vms...)
		w.ExpectEvent("stuck", "UpdateLoadBalancerFailed", "targetPools.addInstance")
		w.expectAtMost(13, "targetPools.addInstance")

		w.GCE.ClearFaults()
		w.Pass(testbed.Refresh)
		w.expectPool(stuck, vms...)
	})
}

func TestOtherControllersResourcesAreLeftAlone(t *testing.T) {
	run(t, func(w world) {
		w.AddSettledNodes(w.AddVMs("other", 2)...)
		w.addExternal("classed", func(s *corev1.Service) { s.Spec.LoadBalancerClass = new("example.com/lb") })
		w.addExternal("rbs", func(s *corev1.Service) { s.Annotations = map[string]string{"cloud.google.com/l4-rbs": "enabled"} })
		w.addExternal("v2", func(s *corev1.Service) { s.Finalizers = []string{"gke.networking.io/l4-netlb-v2"} })
		w.addExternal("plain", func(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeClusterIP })
		lb := w.addService("namesake")
		w.Must(w.GCE.TargetPools.Put(&compute.TargetPool{Name: string(lb), Description: "made by hand"}))
		w.putFirewall(lb.TrafficFirewall(), `{"networking.gke.io/service-name":"default/namesake"}`, "theirs")
		w.putFirewall("k8s-c1d-node-http-hc", `{"kubernetes.io/cluster-id":"another"}`, "theirs")
		w.start(lbhosts.Options{})
		w.ExpectNoWrites()
	})
}

func TestAConvergedClusterIsSilentAcrossARestart(t *testing.T) {
	run(t, func(w world) {
		w.AddSettledNodes(w.AddVMs("pool", 40, zoneA, zoneB)...)
		for i := range 20 {
			w.addExternal(fmt.Sprint("web-", i))
		}
		w.addInternal("db", zoneA, zoneB)
		w.start(lbhosts.Options{})()
		w.ResetCounts()
		w.start(lbhosts.Options{})
		w.ExpectNoWrites()

		w.ResetCounts()
		w.Pass(10 * time.Minute)
		w.ExpectNoWrites()
		// Each minute: two zones of VMs, groups and members, the pools and the firewalls.
		w.expectAtMost(10*8, "")
	})
}
