package nodegroups

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

func (w world) addPod(name, node string, edits ...func(*corev1.Pod)) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PodSpec{NodeName: node}}
	for _, edit := range edits {
		edit(pod)
	}
	_, err := w.Kube.CoreV1().Pods(metav1.NamespaceDefault).Create(w.T.Context(), pod, metav1.CreateOptions{})
	w.Must(err)
}

func (w world) pods() (names []string) {
	list, err := w.Kube.CoreV1().Pods(metav1.NamespaceDefault).List(w.T.Context(), metav1.ListOptions{})
	w.Must(err)
	for _, pod := range list.Items {
		names = append(names, pod.Name)
	}
	return names
}

func (w world) cordoned() (names []string) {
	list, err := w.Kube.CoreV1().Nodes().List(w.T.Context(), metav1.ListOptions{})
	w.Must(err)
	for _, node := range list.Items {
		if node.Spec.Unschedulable || node.Annotations[cordonedBy] != "" {
			names = append(names, node.Name)
		}
	}
	return names
}

// addGuardedNodes gives each VM of serial a Node, and a Pod that may not be evicted.
func (w world) addGuardedNodes() {
	for _, vm := range w.AddSettledNodes(w.vms(serial)...) {
		w.addPod("on-"+vm.Name, vm.Name)
	}
	w.InterceptWrites(func(action clienttesting.Action) error {
		if action.GetSubresource() == "eviction" {
			return apierrors.NewTooManyRequests("the disruption budget forbids it", 0)
		}
		return nil
	})
}

func notReady(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionUnknown }

func TestShrinkEvictsWhatMustMoveAndThenDeletes(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 2)
		w.addGuardedNodes()
		w.addPod("daemon", "vm-003", func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
		})
		w.addPod("mirror", "vm-003", func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "x"} })
		stop := w.start()
		w.expectStatus("pool", 3, 3, "DrainBlocked", "vm-003", "default/on-vm-003", "disruption budget")
		w.ExpectEvent("pool", "DrainBlocked")

		// A new leader stays with the victim, although a cheaper one has turned up.
		stop()
		w.EditNode("vm-001", notReady)
		w.start()
		expect(w, "cordoned Nodes", w.cordoned(), []string{"vm-003"})
		w.expectCalls(deletions, 0)

		w.InterceptWrites(nil)
		w.Pass(prompt + pollInterval)
		expect(w, "members", w.names(serial), []string{"vm-001", "vm-002"})
		expect(w, "Pods", w.pods(), []string{"daemon", "mirror", "on-vm-001", "on-vm-002"})
		expect(w, "cordoned Nodes", w.cordoned(), []string{"vm-003"})
		w.expectStatus("pool", 2, 1, "WaitingForNodes")
	})
}

func TestShrinkTakesWhatIsLeastMissed(t *testing.T) {
	run(t, func(w world) {
		group := serial
		group.Location, group.Size = region, 4
		w.add(group, 4)
		w.AddSettledNodes(w.vms(group)[1:]...)
		w.EditNode("vm-002", notReady)
		w.start()
		for _, want := range [][]string{{"vm-002", "vm-003", "vm-004"}, {"vm-003", "vm-004"}, {"vm-003"}} {
			w.scale("pool", int32(len(want)))
			expect(w, "members", w.names(group), want)
		}
	})
}

func TestATerminatingPodHoldsItsVMUnlessTheNodeIsDead(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 2)
		w.AddSettledNodes(w.vms(serial)...)
		w.addPod("a", "vm-001")
		w.addPod("b", "vm-002")
		w.addPod("slow", "vm-003", func(p *corev1.Pod) { p.Finalizers = []string{"example.com/slow"} })
		w.start()
		w.expectStatus("pool", 3, 3, "Draining")
		w.Pass(time.Minute)
		w.expectStatus("pool", 3, 3, "DrainBlocked", "still terminating")
		w.EditNode("vm-003", notReady)
		w.Pass(prompt)
		w.expectStatus("pool", 2, 2, "AsDesired")
	})
}

func TestAWithdrawnShrinkLiftsOnlyOurCordons(t *testing.T) {
	for name, withdraw := range map[string]func(world){
		"scaled back":       func(w world) { w.scale("pool", 3) },
		"NodeGroup deleted": func(w world) { w.remove("pool") },
	} {
		for _, restart := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				run(t, func(w world) {
					w.add(serial, 1)
					w.addGuardedNodes()
					w.EditNode("vm-001", func(node *corev1.Node) { node.Spec.Unschedulable = true })
					stop := w.start()
					expect(w, "cordoned Nodes", w.cordoned(), []string{"vm-001", "vm-003"})
					if restart {
						stop()
					}
					if withdraw(w); restart {
						w.start()
					}
					expect(w, "cordoned Nodes", w.cordoned(), []string{"vm-001"})
					expect(w, "writes to GCE", w.GCE.Counts().Writes, 0)
				})
			})
		}
	}
}

func TestADeletedNodeGroupKeepsItsVMsAndIsNotPolled(t *testing.T) {
	run(t, func(w world) {
		w.add(pool, 3)
		w.start()
		w.ResetCounts()
		w.remove("pool")
		w.Pass(3 * testbed.Refresh)
		w.expectSize(pool, 3)
		w.expectCalls("", 0)
	})
}

func TestAFailedDeletionIsReportedAndRepeated(t *testing.T) {
	run(t, func(w world) {
		w.add(pool, 1)
		w.GCE.Inject(emulator.Fault{Method: deletions, Status: 403})
		w.start()
		w.expectStatus("pool", 3, 0, "DeletionFailed", "403")
		w.GCE.ClearFaults()
		w.Pass(time.Minute)
		w.expectSize(pool, 1)
	})
}

func TestAVMThatGCEIsRepairingIsReportedAndKept(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 3)
		w.Must(w.GCE.SetCapacity(emulator.Capacity{Location: zoneA, Group: "pool", VMs: 2}))
		w.Must(w.GCE.Instances.Delete(zoneA, "vm-002"))
		w.Pass(prompt)
		w.start()
		w.expectStatus("pool", 2, 0, "Stockout", "vm-002")
		expect(w, "writes to GCE", w.GCE.Counts().Writes, 0)
	})
}

func TestPodThatArrivesWhileDeletionFailsIsEvictedFirst(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 2)
		w.AddSettledNodes(w.vms(serial)...)
		w.GCE.Inject(emulator.Fault{Method: deletions, Status: 403})
		w.start()
		w.addPod("pinned", "vm-003")
		w.Pass(3 * time.Minute)
		expect(w, "Pods", w.pods(), nil)
	})
}

func TestANearlyRightCordonAnnotationCountsAsOurs(t *testing.T) {
	for _, annotation := range [][2]string{
		{cordonedBy, "Pool"}, {cordonedBy, " pool\n"}, {cordonedBy, `"pool"`},
		{"gce-reconciler.dev/Cordoned-By", "pool"}, {"GCE-Reconciler.dev/cordoned-by", "pool"},
	} {
		t.Run(annotation[0]+"="+annotation[1], func(t *testing.T) {
			run(t, func(w world) {
				w.add(serial, 2)
				w.addGuardedNodes()
				w.EditNode("vm-003", func(node *corev1.Node) {
					node.Spec.Unschedulable = true
					node.Annotations = map[string]string{annotation[0]: annotation[1], "example.com/other": "kept"}
				})
				w.start()
				expect(w, "patches of Nodes", w.countWrites("patch nodes"), 0)

				w.scale("pool", 3)
				expect(w, "cordoned Nodes", w.cordoned(), nil)
				expect(w, "annotations", w.Node("vm-003").Annotations, map[string]string{"example.com/other": "kept"})
			})
		})
	}
}

func TestShrinkTakesEmptyNodesFirstAndThenThoseWithFewestPods(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 3)
		w.AddSettledNodes(w.vms(serial)...)
		w.addPod("daemon", "vm-001", func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}}
		})
		w.addPod("a", "vm-002")
		w.addPod("b", "vm-003")
		w.addPod("c", "vm-003")
		w.start()
		w.scale("pool", 2)
		expect(w, "members", w.names(serial), []string{"vm-002", "vm-003"})
		w.scale("pool", 1)
		expect(w, "members", w.names(serial), []string{"vm-003"})
		expect(w, "writes", w.LoggedWrites(), []string{
			"nodegroup/pool deleteInstances instanceGroupManagers edit [instances: [vm-001] -> []]",
			"nodegroup/pool deleteInstances instanceGroupManagers edit [instances: [vm-002] -> []]",
		})
	})
}

func notSafeToEvict(pod *corev1.Pod) { pod.Annotations = map[string]string{safeToEvict: "False"} }

func TestShrinkSparesWhatIsMarkedToStay(t *testing.T) {
	for says, mark := range map[string]func(world){
		"scale-down-disabled": func(w world) {
			w.EditNode("vm-003", func(n *corev1.Node) {
				n.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
			})
		},
		"gke-unmanaged-node": func(w world) {
			w.EditNode("vm-003", func(n *corev1.Node) { n.Labels = map[string]string{"components.gke.io/gke-unmanaged-node": "true"} })
		},
		"default/job has the annotation": func(w world) { w.addPod("job", "vm-003", notSafeToEvict) },
	} {
		t.Run(says, func(t *testing.T) {
			run(t, func(w world) {
				w.add(serial, 0)
				w.AddSettledNodes(w.vms(serial)...)
				mark(w)
				w.start()
				w.Pass(5 * time.Minute)
				expect(w, "members", w.names(serial), []string{"vm-003"})
				expect(w, "whether it is cordoned", w.Node("vm-003").Spec.Unschedulable, false)
				w.expectStatus("pool", 1, 1, "ScaleDownBlocked", "vm-003", says)
				expect(w, "its series", w.Metric("gce_reconciler_unhealthy_objects", "name=pool", "state=failing", "reason=ScaleDownBlocked"), 1)

				w.EditNode("vm-003", func(n *corev1.Node) { n.Annotations, n.Labels = nil, nil })
				_ = w.Kube.CoreV1().Pods(metav1.NamespaceDefault).Delete(t.Context(), "job", metav1.DeleteOptions{})
				w.Pass(3 * time.Minute)
				w.expectStatus("pool", 0, 0, "AsDesired")
				expect(w, "series", w.Metric("gce_reconciler_unhealthy_objects"), 0)
			})
		})
	}
}

func TestAPodThatMayNotBeEvictedEndsTheDrainOfItsNode(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 2)
		w.addGuardedNodes()
		w.start()
		w.addPod("job", "vm-003", notSafeToEvict)
		w.InterceptWrites(nil)
		w.Pass(time.Minute)
		expect(w, "members", w.names(serial), []string{"vm-001", "vm-003"})
		expect(w, "Pods", w.pods(), []string{"job", "on-vm-001", "on-vm-003"})
		expect(w, "whether it is cordoned", w.Node("vm-003").Spec.Unschedulable, false)
	})
}

func TestAnOutsideResizeIsDrift(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 3)
		w.start()
		w.Must(w.GCE.SetManagedInstances(zoneA, "pool", "vm-001"))
		w.Pass(testbed.Refresh + prompt)
		w.ExpectEvent("pool", "DriftRepaired", "targetSize from [1] to [3]")
	})
}
