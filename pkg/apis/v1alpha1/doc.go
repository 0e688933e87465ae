// Package v1alpha1 holds the types of the gce-reconciler.dev/v1alpha1 API.
// `make generate` derives their deep copies, their client and the CRDs under deploy/crds.
//
// +groupName=gce-reconciler.dev
// +groupGoName=Reconciler
// +kubebuilder:object:generate=true
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "gce-reconciler.dev", Version: "v1alpha1"}

// SchemeGroupVersion is GroupVersion under the name that generated clients expect.
var SchemeGroupVersion = GroupVersion

// NodeGroups is the resource that serves NodeGroup.
var NodeGroups = GroupVersion.WithResource("nodegroups")

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &NodeGroup{}, &NodeGroupList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
