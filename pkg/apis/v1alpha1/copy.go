package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// These copies are not generated. A NodeGroup has always had its ObjectMeta's DeepCopy and
// DeepCopyInto, and generated methods of those names would break the programs that call them.

// Clone returns a deep copy of the whole NodeGroup. DeepCopy copies only its metadata.
func (g *NodeGroup) Clone() *NodeGroup {
	return &NodeGroup{TypeMeta: g.TypeMeta, ObjectMeta: *g.DeepCopy(), Spec: *g.Spec.DeepCopy(), Status: *g.Status.DeepCopy()}
}

// DeepCopyObject implements runtime.Object.
func (g *NodeGroup) DeepCopyObject() runtime.Object { return g.Clone() }

// DeepCopyObject implements runtime.Object.
func (l *NodeGroupList) DeepCopyObject() runtime.Object {
	list := &NodeGroupList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy(), Items: make([]NodeGroup, len(l.Items))}
	for i := range l.Items {
		list.Items[i] = *l.Items[i].Clone()
	}
	return list
}
