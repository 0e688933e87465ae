package nodegroups

import (
	"math/rand/v2"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

const (
	region       = "us-central1"
	zoneA, zoneB = region + "-a", region + "-b"
	// prompt is ample for a few calls, and shorter than any backoff or refresh.
	prompt = 20 * time.Second

	creations = "*anagers.createInstances"
	deletions = "*anagers.deleteInstances"
)

type world struct {
	*testbed.Bed
	random *rand.Rand
}

func run(t *testing.T, test func(world)) {
	t.Helper()
	latency := emulator.Latency{Base: 100 * time.Millisecond, Operation: time.Second, CreateVM: 2 * time.Second, DeleteVM: 2 * time.Second}
	testbed.Run(t, emulator.Config{Latency: latency}, func(b *testbed.Bed) { test(world{b, rand.New(rand.NewPCG(1, 2))}) })
}

// start leaves names to chance, since several groups may draw at once.
func (w world) start() (stop func()) { return w.startDrawing(rand.IntN) }

func (w world) startDrawing(randIntN func(int) int) (stop func()) {
	stop = w.Start(func(env controllers.Env) []testbed.Controller {
		c := New(env)
		c.randIntN = randIntN
		return []testbed.Controller{c}
	})
	w.Pass(prompt)
	return stop
}

func (w world) nodeGroups() dynamic.ResourceInterface { return w.Dynamic.Resource(v1alpha1.NodeGroups) }

// add creates a managed group, and a NodeGroup of the same name.
func (w world) add(managed emulator.ManagedGroup, replicas int32) {
	w.Must(w.GCE.AddManagedGroup(managed))
	w.claim(managed.Name, managed, replicas)
}

func (w world) claim(name string, managed emulator.ManagedGroup, replicas int32) {
	group := &v1alpha1.NodeGroup{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeGroup"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Generation: 1},
		Spec:       v1alpha1.NodeGroupSpec{InstanceGroupManager: managed.Name, Zone: managed.Location, Replicas: replicas},
	}
	if managed.Location == region {
		group.Spec.Zone, group.Spec.Region = "", region
	}
	_, err := w.nodeGroups().Create(w.T.Context(), w.encode(group), metav1.CreateOptions{})
	w.Must(err)
}

func (w world) encode(group *v1alpha1.NodeGroup) *unstructured.Unstructured {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(group)
	w.Must(err)
	return &unstructured.Unstructured{Object: fields}
}

func (w world) group(name string) *v1alpha1.NodeGroup {
	object, err := w.nodeGroups().Get(w.T.Context(), name, metav1.GetOptions{})
	w.Must(err)
	group := &v1alpha1.NodeGroup{}
	w.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, group))
	return group
}

func (w world) scale(name string, replicas int32) {
	group := w.group(name)
	group.Spec.Replicas, group.Generation = replicas, group.Generation+1
	_, err := w.nodeGroups().Update(w.T.Context(), w.encode(group), metav1.UpdateOptions{})
	w.Must(err)
	w.Pass(prompt)
}

func (w world) remove(name string) {
	w.Must(w.nodeGroups().Delete(w.T.Context(), name, metav1.DeleteOptions{}))
	w.Pass(prompt)
}

// vms returns a group's members, placeholders included.
func (w world) vms(group emulator.ManagedGroup) (vms []emulator.VM) {
	members, err := w.GCE.ManagedInstances(group.Location, group.Name)
	w.Must(err)
	for _, m := range members {
		vms = append(vms, emulator.VM{Name: m.Name, Zone: path.Base(path.Dir(path.Dir(m.Instance)))})
	}
	return vms
}

func (w world) names(group emulator.ManagedGroup) (names []string) {
	for _, vm := range w.vms(group) {
		names = append(names, vm.Name)
	}
	return names
}

func expect[T any](w world, what string, got, want T) {
	w.T.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.T.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w world) expectCalls(method string, want int) {
	w.T.Helper()
	expect(w, "calls of "+method, w.GCE.Counts().Of(method, ""), want)
}

func (w world) expectSize(group emulator.ManagedGroup, want int) {
	w.T.Helper()
	expect(w, "members of "+group.Name, len(w.vms(group)), want)
}

func (w world) expectStatus(name string, created, ready int32, reason string, phrases ...string) {
	w.T.Helper()
	status := w.group(name).Status
	condition := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if condition == nil || status.Replicas != created || status.ReadyReplicas != ready || condition.Reason != reason ||
		(condition.Status == metav1.ConditionTrue) != (reason == "AsDesired") {
		w.T.Fatalf("%s has %d VMs, %d Ready and %+v; want %d, %d and %s", name, status.Replicas, status.ReadyReplicas, condition, created, ready, reason)
	}
	for _, phrase := range phrases {
		if !strings.Contains(condition.Message, phrase) {
			w.T.Errorf("the message %q lacks %q", condition.Message, phrase)
		}
	}
}
