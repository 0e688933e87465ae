package plan

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// query is a list that a controller has asked for. It is all that a plan sends to the API server.
type query struct {
	resource          schema.GroupVersionResource
	namespace, fields string
}

func (q query) list(
	ctx context.Context, kube kubernetes.Interface, custom dynamic.Interface,
) (objects []runtime.Object, err error) {
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return q.page(ctx, kube, custom, opts)
	})
	err = pages.EachListItemWithAlloc(ctx, metav1.ListOptions{FieldSelector: q.fields}, func(object runtime.Object) error {
		if prepare(object) {
			objects = append(objects, object)
		}
		return nil
	})
	return objects, err
}

// prepare trims an object, and reports whether to copy it. No kubelet or finalizer ends a Pod in
// a rehearsal, so a terminating one would hold up its Node's drain for ever and hide the deletion of the VM.
func prepare(object runtime.Object) bool {
	// A Service's say what a manifest would remove from it.
	if _, isService := object.(*corev1.Service); !isService {
		object.(metav1.Object).SetManagedFields(nil)
	}
	switch object := object.(type) {
	case *corev1.Node:
		object.Status.Images = nil
	case *corev1.Pod:
		object.Finalizers = nil
		return object.DeletionTimestamp == nil
	}
	return true
}

func (q query) page(
	ctx context.Context, kube kubernetes.Interface, custom dynamic.Interface, opts metav1.ListOptions,
) (runtime.Object, error) {
	switch q.resource.Resource {
	case "nodes":
		return kube.CoreV1().Nodes().List(ctx, opts)
	case "services":
		return kube.CoreV1().Services(q.namespace).List(ctx, opts)
	case "configmaps":
		return kube.CoreV1().ConfigMaps(q.namespace).List(ctx, opts)
	case "persistentvolumes":
		return kube.CoreV1().PersistentVolumes().List(ctx, opts)
	case "pods":
		return kube.CoreV1().Pods(q.namespace).List(ctx, opts)
	case "endpointslices":
		return kube.DiscoveryV1().EndpointSlices(q.namespace).List(ctx, opts)
	case "csinodes":
		return kube.StorageV1().CSINodes().List(ctx, opts)
	case "volumeattachments":
		return kube.StorageV1().VolumeAttachments().List(ctx, opts)
	case v1alpha1.NodeGroups.Resource:
		return custom.Resource(q.resource).List(ctx, opts)
	default:
		return nil, fmt.Errorf("a plan cannot read %s", q.resource.Resource)
	}
}
