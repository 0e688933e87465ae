package simulation

import (
	"encoding/json"
	"path"

	"google.golang.org/api/compute/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

const groupName = "mig"

// groupBounds is what the NodeGroup has ever asked for.
type groupBounds struct {
	most int
	// shrunk means that it has asked for fewer than the most.
	shrunk bool
}

func (w *world) scaleGroup() {
	replicas := w.random.IntN(4)
	if w.oneIn(8) {
		w.deleteGroup()
		return
	}
	if w.oneIn(8) {
		w.note("the group has capacity for %d VMs", replicas)
		w.Must(w.GCE.SetCapacity(emulator.Capacity{Location: zoneA, Group: groupName, VMs: replicas}))
		return
	}
	w.setReplicas(replicas)
}

func (w *world) setReplicas(replicas int) {
	w.note("the NodeGroup asks for %d VMs", replicas)
	w.Pass(0)
	w.locked(func() { w.group = groupBounds{max(w.group.most, replicas), w.group.shrunk || replicas < w.group.most} })
	group := w.nodeGroup()
	created := group == nil
	if created {
		group = &v1alpha1.NodeGroup{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeGroup"},
			ObjectMeta: metav1.ObjectMeta{Name: groupName},
		}
	}
	group.Generation++
	group.Spec = v1alpha1.NodeGroupSpec{InstanceGroupManager: groupName, Zone: zoneA, Replicas: int32(replicas)}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(group)
	w.Must(err)
	if groups, object := w.Dynamic.Resource(v1alpha1.NodeGroups), (&unstructured.Unstructured{Object: fields}); created {
		_, err = groups.Create(w.T.Context(), object, metav1.CreateOptions{})
	} else {
		_, err = groups.Update(w.T.Context(), object, metav1.UpdateOptions{})
	}
	w.Must(err)
}

func (w *world) deleteGroup() {
	if w.nodeGroup() != nil {
		w.note("the NodeGroup is deleted")
		w.Must(w.Dynamic.Resource(v1alpha1.NodeGroups).Delete(w.T.Context(), groupName, metav1.DeleteOptions{}))
	}
}

// nodeGroup returns nil if there is none.
func (w *world) nodeGroup() *v1alpha1.NodeGroup {
	object, err := w.Dynamic.Resource(v1alpha1.NodeGroups).Get(w.T.Context(), groupName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	w.Must(err)
	group := &v1alpha1.NodeGroup{}
	w.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, group))
	return group
}

func (w *world) members() []*compute.ManagedInstance {
	members, err := w.GCE.ManagedInstances(zoneA, groupName)
	w.Must(err)
	return members
}

func (w *world) checkShrinking(c call) {
	if path.Base(c.URL.Path) != "deleteInstances" || w.group.shrunk {
		return
	}
	var request struct{ Instances []string }
	_ = json.Unmarshal(c.body, &request)
	for _, link := range request.Instances {
		if name := path.Base(link); w.Node(name) != nil {
			w.violated(1, "VM %s is deleted, though its group has only ever grown", name)
		}
	}
}

func (w *world) checkGroupSize() {
	if size := w.GCE.InstanceGroupManagers.Get(zoneA, groupName).TargetSize; int(size) > w.group.most {
		w.violated(6, "the group has grown to %d VMs, and at most %d were asked for", size, w.group.most)
	}
}

func (a *audit) groupSized() {
	group, members := a.nodeGroup(), a.members()
	for _, member := range members {
		a.expect("the action on "+member.Name+", and whether it has a Node", []any{member.CurrentAction, a.Node(member.Name) != nil}, []any{"NONE", true})
	}
	if group != nil {
		want, status := group.Spec.Replicas, group.Status
		a.expect("the group's VMs, and those in its status", []int32{int32(len(members)), status.Replicas, status.ReadyReplicas}, []int32{want, want, want})
		a.expect("the names that the NodeGroup waits for, and its backoff", []any{status.Creating, status.Removing, status.Backoff}, "[[] [] <nil>]")
		a.expect("whether the NodeGroup is Ready", meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady), true)
	}
}
