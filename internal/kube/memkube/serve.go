package memkube

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

func init() {
	// A fake watch panics when its buffer is full.
	watch.DefaultChanSize = 1 << 15
}

// NewDynamicClient returns a client that can list NodeGroups. Its reactors are the caller's to replace.
func NewDynamicClient() *dynamicfake.FakeDynamicClient {
	return dynamicfake.NewSimpleDynamicClientWithCustomListKinds(customScheme(), nil)
}

var fullScheme = sync.OnceValue(func() *runtime.Scheme {
	s := customScheme()
	utilruntime.Must(scheme.AddToScheme(s))
	return s
})

func customScheme() *runtime.Scheme {
	s := runtime.NewScheme()
	s.AddKnownTypeWithName(v1alpha1.GroupVersion.WithKind("NodeGroupList"), &unstructured.UnstructuredList{})
	return s
}

// Serve is a fake client's reactor. No kubelet or disruption budget delays an eviction.
func (s *Store) Serve(action clienttesting.Action) (bool, runtime.Object, error) {
	if action.GetSubresource() == "eviction" {
		eviction := action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction)
		return true, nil, s.Delete(action.GetResource(), eviction.Namespace, eviction.Name)
	}
	if action.Matches("update", "services") {
		service, err := s.updateService(action.(clienttesting.UpdateAction))
		return true, service, err
	}
	handled, object, err := clienttesting.ObjectReaction(s)(action)
	if pods, ok := object.(*corev1.PodList); ok {
		if node, selected := action.(clienttesting.ListAction).GetListRestrictions().Fields.RequiresExactMatch("spec.nodeName"); selected {
			pods.Items = slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Spec.NodeName != node })
		}
	}
	return handled, object, err
}

// ServeWatch is a fake client's watch reactor.
func (s *Store) ServeWatch(action clienttesting.Action) (bool, watch.Interface, error) {
	watcher, err := s.Watch(action.GetResource(), action.GetNamespace(), action.(clienttesting.WatchActionImpl).ListOptions)
	return true, watcher, err
}

// Client returns a client of the Store, which makes one request at a time.
func (s *Store) Client() *fake.Clientset {
	var serving sync.Mutex
	client := &fake.Clientset{}
	client.AddReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		serving.Lock()
		defer serving.Unlock()
		return s.Serve(action)
	})
	client.AddWatchReactor("*", s.ServeWatch)
	return client
}
