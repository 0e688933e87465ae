package plan

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/memkube"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// kubeCopy is Kubernetes in memory. It copies what a controller lists, when it first does.
type kubeCopy struct {
	client  kubernetes.Interface
	dynamic dynamic.Interface
	// updates counts the successful writes and the lists that were copied. loading counts the lists that still run.
	updates, loading atomic.Int64
	load             func(query) ([]runtime.Object, error)

	mu     sync.Mutex
	store  *memkube.Store
	copied map[query]error
	// touched holds each object that was written to, as it was. One that was created is nil.
	touched map[objectKey]runtime.Object
}

type objectKey struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

// newKubeCopy calls abort if something cannot be listed, since an informer would try for ever.
func newKubeCopy(ctx context.Context, opts Options, abort func(error)) *kubeCopy {
	client, dynamicClient := &fake.Clientset{}, memkube.NewDynamicClient()
	k := &kubeCopy{
		client: client, dynamic: dynamicClient, store: memkube.NewStore(),
		copied: map[query]error{}, touched: map[objectKey]runtime.Object{},
	}
	k.load = func(q query) ([]runtime.Object, error) {
		k.loading.Add(1)
		defer k.loading.Add(-1)
		defer k.updates.Add(1)
		objects, err := q.list(ctx, opts.Kube, opts.Dynamic)
		if q.resource == v1alpha1.NodeGroups && apierrors.IsNotFound(err) {
			err = nil // The CRD is optional.
		}
		if err != nil {
			abort(listFailure(q, err))
			return nil, err
		}
		if objects, err = opts.Manifests.applyTo(q.resource, objects); err != nil {
			abort(err)
		}
		return objects, err
	}
	for _, f := range []*clienttesting.Fake{&client.Fake, &dynamicClient.Fake} {
		f.PrependReactor("*", "*", k.serve)
		f.PrependWatchReactor("*", k.store.ServeWatch)
	}
	return k
}

func listFailure(q query, err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("%w; grant the right to list, or leave the controller out with --controllers", err)
	}
	// The cause is not wrapped, or Make would take a timeout here for an incomplete plan and not for an error.
	return fmt.Errorf("listing %s: %s", q.resource.Resource, err.Error())
}

func (k *kubeCopy) serve(action clienttesting.Action) (bool, runtime.Object, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch action.GetVerb() {
	case "get":
	case "list":
		fields := action.(clienttesting.ListAction).GetListRestrictions().Fields.String()
		if err := k.copyOnce(query{action.GetResource(), action.GetNamespace(), fields}); err != nil {
			return true, nil, err
		}
	default:
		k.remember(objectKey{action.GetResource(), action.GetNamespace(), nameIn(action)})
		handled, object, err := k.store.Serve(action)
		if err == nil {
			k.updates.Add(1)
		}
		return handled, object, err
	}
	return k.store.Serve(action)
}

func (k *kubeCopy) copyOnce(q query) error {
	if err, done := k.copied[q]; done {
		return err
	}
	objects, err := k.load(q)
	for _, object := range objects {
		// The only failure is an object that another query has copied already.
		_ = k.store.Create(q.resource, object, object.(metav1.Object).GetNamespace())
	}
	k.copied[q] = err
	return err
}

func (k *kubeCopy) hasCopied(resource schema.GroupVersionResource) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	_, copied := k.copied[query{resource: resource}]
	return copied
}

func (k *kubeCopy) remember(key objectKey) {
	if _, known := k.touched[key]; !known {
		k.touched[key] = k.get(key)
	}
}

// get returns nil if there is no such object.
func (k *kubeCopy) get(key objectKey) runtime.Object {
	object, err := k.store.Get(key.resource, key.namespace, key.name)
	if err != nil {
		return nil
	}
	return object
}

func nameIn(write clienttesting.Action) string {
	if whole, ok := write.(clienttesting.CreateAction); ok {
		return whole.GetObject().(metav1.Object).GetName()
	}
	return write.(interface{ GetName() string }).GetName()
}
