package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/inspect/plan"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// addWorkers makes a managed group of one size, and a NodeGroup that asks for another.
func (w world) addWorkers(size int, replicas int64) {
	w.Must(w.GCE.AddManagedGroup(emulator.ManagedGroup{Name: "workers", Location: zoneA, Size: size}))
	_, err := w.Dynamic.Resource(v1alpha1.NodeGroups).Create(w.T.Context(), &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": v1alpha1.GroupVersion.String(), "kind": "NodeGroup", "metadata": map[string]any{"name": "workers"},
		"spec": map[string]any{"instanceGroupManager": "workers", "zone": zoneA, "replicas": replicas},
	}}, metav1.CreateOptions{})
	w.Must(err)
}

func (w world) workers() (vms []emulator.VM) {
	members, err := w.GCE.ManagedInstances(zoneA, "workers")
	w.Must(err)
	for _, member := range members {
		vms = append(vms, emulator.VM{Name: member.Name, Zone: zoneA})
	}
	return vms
}

func (w world) addPod(meta metav1.ObjectMeta, node string) {
	_, err := w.Kube.CoreV1().Pods("default").Create(w.T.Context(), &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: node}}, metav1.CreateOptions{})
	w.Must(err)
}

func removedVMs(made *plan.Plan) (names []string) {
	for _, object := range made.Objects {
		for _, change := range object.Changes {
			if object.Kind == "instanceGroupManagers" {
				names = append(names, change.Fields[0].Removed...)
			}
		}
	}
	return names
}

func TestANodeGroupGrowsOnlyInThePlan(t *testing.T) {
	run(t, func(w world) {
		w.addWorkers(0, 3)
		made := w.plan()
		expect(w, "resources", changed(made, plan.GCE), []string{"instanceGroupManagers/workers"})
		w.expectText(made, "drawn at random")
		expect(w, "new VMs", strings.Count(w.text(made), "        + workers-"), 3)
	})
}

func TestAShrinkShowsItsEvictionsAndTheVMsThatThenGo(t *testing.T) {
	run(t, func(w world) {
		w.addWorkers(3, 2)
		vms := w.AddSettledNodes(w.workers()...)
		for _, vm := range vms {
			w.addPod(metav1.ObjectMeta{Name: "on-" + vm.Name}, vm.Name)
		}
		made, last := w.plan(), vms[2].Name
		expect(w, "evictions", strings.Count(w.text(made), "- evict"), 1)
		expect(w, "VMs to go", removedVMs(made), []string{last})
		w.expectText(made, "spec.unschedulable: true", "Pod default/on-"+last+"\n  - evict\n", "Deletes VMs", "Nodes of the deleted VMs")
		w.converge()
		expect(w, "VMs left", w.workers(), vms[:2])
	})
}

func TestAPodThatIsYetToEndHidesNoDeletion(t *testing.T) {
	run(t, func(w world) {
		w.addWorkers(2, 0)
		vms, finalizers := w.AddSettledNodes(w.workers()...), []string{"batch.kubernetes.io/job-tracking"}
		w.addPod(metav1.ObjectMeta{Name: "job", Finalizers: finalizers}, vms[0].Name)
		w.addPod(metav1.ObjectMeta{Name: "ending", Finalizers: finalizers, DeletionTimestamp: new(metav1.NewTime(time.Now().Add(time.Hour)))}, vms[1].Name)
		expect(w, "VMs to go", len(removedVMs(w.plan())), 2)
	})
}

func TestALargeShrinkIsShownToItsEnd(t *testing.T) {
	run(t, func(w world) {
		w.addWorkers(150, 10)
		for i, vm := range w.AddSettledNodes(w.workers()...) {
			w.addPod(metav1.ObjectMeta{Name: fmt.Sprint("pod-", i)}, vm.Name)
		}
		expect(w, "VMs to go", len(removedVMs(w.plan())), 140)
	})
}

func TestAMemberWhoseNameWasTakenIsAbandoned(t *testing.T) {
	run(t, func(w world) {
		w.addWorkers(0, 1)
		w.GCE.SetLatency(emulator.Latency{CreateVM: time.Minute})
		stop := w.Start(w.build)
		w.Pass(10 * time.Second)
		stop()
		stranger := w.workers()[0]
		w.Must(w.GCE.AddVMs(stranger))
		w.Pass(time.Minute)
		made := w.plan()
		expect(w, "members to go", removedVMs(made), []string{stranger.Name})
		w.expectText(made, "Abandons members, and deletes no VM")
	})
}
