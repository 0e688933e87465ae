package loadbalancers_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

// drained is long enough for a detach, which lasts through 30 s of draining.
const drained = settle + 30*time.Second

func (w *world) sizesByGroup(service string) (sizes []int) {
	for _, backend := range w.backendService(service).Backends {
		sizes = append(sizes, len(w.hostsBehind(&compute.BackendService{Backends: []*compute.Backend{backend}})))
	}
	slices.Sort(sizes)
	return sizes
}

func TestASubsetIsBalancedAndStable(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		zones := w.GCE.Config().Zones
		w.AddSettledNodes(w.AddVMs("pool", 300, zones[:3]...)...)
		w.start()
		w.add("outer", rbs)
		w.create("web", internal)
		w.expectServed("web") // There is no notice of the limit of 250.
		expect(w, "internal shares", w.sizesByGroup("web"), []int{8, 8, 8})
		expect(w, "external shares", w.sizesByGroup("outer"), []int{3, 3, 3})
		before := w.subset("web")

		w.ResetCounts()
		w.AddSettledNodes(w.AddVMs("pool-more", 30, zones[:3]...)...)
		w.Pass(settle)
		expect(w, "writes for joining Nodes", w.GCE.Counts().Of("networkEndpointGroups.attachNetworkEndpoints", ""), 0)

		w.Must(w.GCE.Instances.Delete(w.Node(before[0]).Labels[corev1.LabelTopologyZone], before[0]))
		w.DeleteNode(before[0])
		w.Pass(testbed.Refresh + drained)
		expect(w, "shares after a member has gone", w.sizesByGroup("web"), []int{8, 8, 8})
		expect(w, "members that stay", len(slices.DeleteFunc(w.subset("web"), func(vm string) bool { return !slices.Contains(before, vm) })), 23)

		w.AddSettledNodes(w.AddVMs("pool-new", 10, zones[3])...)
		w.Pass(drained)
		expect(w, "shares with a further zone", w.sizesByGroup("web"), []int{6, 6, 6, 6})
		w.expectRest()
	})
}

func TestAnExternalSubsetGrowsWithThePodsAndDoesNotShrink(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.AddSettledNodes(w.AddVMs("pool", 300)...)
		w.start()
		w.create("web", rbs)
		for _, step := range []struct{ pods, want int }{{41, 41}, {2, 41}, {400, 250}} {
			w.setWebPods(slices.Repeat([]string{"pool-00000"}, step.pods)...)
			w.Pass(drained)
			expect(w, fmt.Sprint("hosts for ", step.pods, " Pods"), len(w.subset("web")), step.want)
		}
	})
}

func TestALocalServiceFollowsItsPods(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{ConcurrentWritesConflict: true}, func(w *world) {
		w.AddSettledNodes(w.AddVMs("pool", 3, zoneA)...)
		w.start()
		w.create("web", rbs, local, annotate("gce-reconciler.dev/connection-draining-seconds", "600"))
		w.expectServed("web")
		expect(w, "hosts without Pods", w.subset("web"), nil)
		expect(w, "down", w.Metric("gce_reconciler_load_balancers", "state=down"), 0)

		w.setWebPods("pool-00000")
		w.Pass(5 * time.Second)
		w.setWebPods("pool-00001")
		w.Pass(5 * time.Second)
		w.setWebPods("pool-00001", "pool-00002")
		w.Pass(5 * time.Second)
		expect(w, "hosts while the first is drained", w.subset("web"), []string{"pool-00000", "pool-00001", "pool-00002"})

		// A Pod comes back to the Node that is being drained, and another is terminating.
		w.putSlice(&discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{Name: "web-abcde", Labels: map[string]string{discoveryv1.LabelServiceName: "web"}},
			Endpoints: []discoveryv1.Endpoint{
				{NodeName: new("pool-00000")},
				{NodeName: new("pool-00001"), Conditions: discoveryv1.EndpointConditions{Ready: new(false), Terminating: new(true)}},
			},
		})
		w.ResetCounts()
		w.Pass(25 * time.Minute)
		expect(w, "hosts", w.subset("web"), []string{"pool-00000", "pool-00001"})
		expect(w, "attaches", w.GCE.Counts().Of("networkEndpointGroups.attachNetworkEndpoints", ""), 1)
		expect(w, "Events", w.Events(""), nil)
		w.expectServed("web")
	})
}

func TestANodeThatIsAboutToGoStaysWhileItHasAPod(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		w.setWebPods("pool-00000", "pool-00001")
		w.create("web", internal, local)
		w.EditNode("pool-00000", func(node *corev1.Node) {
			node.Spec.Taints = []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectNoSchedule}}
		})
		w.Pass(drained)
		expect(w, "hosts", w.subset("web"), []string{"pool-00000", "pool-00001"})
		w.setWebPods("pool-00001")
		w.Pass(drained)
		expect(w, "hosts once the Pod has gone", w.subset("web"), []string{"pool-00001"})
		expect(w, "groups", len(w.GCE.EndpointGroups.List("")), 3)
	})
}

func TestNodesOfSeveralSubnetsAndOfOtherBalancedGroupsAreServed(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.Must(w.GCE.Subnetworks.Put(&compute.Subnetwork{Name: "a-second"}))
		w.Cluster.Subnetwork = "sub"
		w.AddSettledNodes(w.AddVMs("pool", 1, zoneA)...)
		far := emulator.VM{Name: "pool-far", Zone: zoneA, Tags: []string{"pool"}, Subnetwork: "a-second"}
		w.Must(w.GCE.AddVMs(far))
		w.AddSettledNodes(far)
		w.start()
		w.add("legacy", class(gkeClass+"internal-legacy"))
		w.create("web", internal)
		expect(w, "hosts", w.subset("web"), []string{"pool-00000", "pool-far"})
		expect(w, "the main group's subnet", path.Base(w.GCE.EndpointGroups.Get(zoneA, backendName("web")).Subnetwork), "sub")

		// The group of a subnet that has lost its Nodes must be found after the backend service has gone.
		w.remove("legacy")
		w.Pass(settle)
		w.GCE.Inject(emulator.Fault{Method: "networkEndpointGroups.delete", Status: 503})
		w.remove("web")
		w.Pass(settle)
		w.stop()
		w.DeleteNode(far.Name)
		w.GCE.ClearFaults()
		w.start()
		w.expectLeft()
	})
}

func TestAReplacedVMIsAttachedAgain(t *testing.T) {
	for _, stays := range []bool{false, true} {
		runWithBackendServices(t, emulator.Answers{DeletedVMsStayEndpoints: stays}, func(w *world) {
			w.startWithNodes()
			w.create("web", rbs)
			w.ResetCounts()
			w.Must(w.GCE.ReplaceVM(zoneA, "pool-00000"))
			w.Pass(testbed.Refresh + drained)
			expect(w, "hosts", len(w.subset("web")), 4)
			expect(w, "attaches that succeeded", len(slices.DeleteFunc(w.LoggedWrites(), func(line string) bool {
				return !strings.Contains(line, "[] -> ["+zoneA+"/pool-00000]")
			})), 2)
			expect(w, "drift", w.Events("DriftRepaired"), nil)
			w.expectRest()
		})
	}
}

func TestVanishedNodesLeaveASubsetAtAPace(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 12)...)
		w.start()
		w.create("web", internal)
		for _, vm := range vms {
			w.DeleteNode(vm.Name)
		}
		w.Pass(55 * time.Second)
		expect(w, "hosts", len(w.subset("web")), 10)
		w.ExpectEvent("web", "RemovalsPaced")
	})
}

func TestReadsAtRestDoNotGrowWithTheServices(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.startWithNodes()
		for i := range 40 {
			w.add(fmt.Sprint("web-", i), rbs)
		}
		w.Pass(3 * testbed.Refresh)
		w.ResetCounts()
		w.Pass(3 * time.Minute)
		if counts := w.GCE.Counts(); counts.Reads > 3*45 || counts.Writes > 0 {
			t.Errorf("three minutes at rest took %d reads and %d writes: %v", counts.Reads, counts.Writes, counts.ByMethod)
		}
	})
}

func TestMembersThatAreNotReadyAreJoinedByOthers(t *testing.T) {
	runWithBackendServices(t, emulator.Answers{}, func(w *world) {
		w.AddSettledNodes(w.AddVMs("pool", 10, zoneA)...)
		w.start()
		w.create("web", rbs)
		for _, name := range w.subset("web") {
			w.EditNode(name, func(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionFalse })
		}
		w.Pass(settle)
		expect(w, "the number of hosts", len(w.subset("web")), 6)
		w.expectRest()
	})
}
