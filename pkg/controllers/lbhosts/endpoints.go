package lbhosts

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

const byService = "service"

// localEndpoints knows which Nodes run the Pods of internal Services with the Local traffic policy. Those are chosen
// first when a group is full. Few clusters ever fill one, so EndpointSlices are watched only from the first question.
type localEndpoints struct {
	services *names.Services
	slices   func() cache.Indexer
}

func newLocalEndpoints(
	ctx context.Context, factory informers.SharedInformerFactory, services *names.Services, changed func(),
) *localEndpoints {
	e := &localEndpoints{services: services}
	e.slices = sync.OnceValue(func() cache.Indexer {
		informer := factory.Discovery().V1().EndpointSlices().Informer()
		// Both fail only on an informer that has stopped.
		utilruntime.HandleError(informer.AddIndexers(cache.Indexers{byService: runner.IndexBy(serviceOf)}))
		_, err := informer.AddEventHandler(runner.OnChange(func(before, after *discoveryv1.EndpointSlice) {
			if e.matters(before) || e.matters(after) {
				changed()
			}
		}))
		utilruntime.HandleError(err)
		factory.Start(ctx.Done())
		return informer.GetIndexer()
	})
	return e
}

// nodes does not wait for the informer to sync. If RBAC does not let us list
// EndpointSlices, it never would, and the group would never be filled.
func (e *localEndpoints) nodes() sets.Set[string] {
	nodes := sets.New[string]()
	for _, service := range e.services.Matching(e.local) {
		for _, slice := range runner.Indexed[discoveryv1.EndpointSlice](e.slices(), byService, names.Key(service)) {
			for _, endpoint := range slice.Endpoints {
				if endpoint.NodeName != nil {
					nodes.Insert(*endpoint.NodeName)
				}
			}
		}
	}
	return nodes
}

func (e *localEndpoints) matters(slice *discoveryv1.EndpointSlice) bool {
	return slice != nil && e.local(e.services.Get(serviceOf(slice)))
}

func (e *localEndpoints) local(service *corev1.Service) bool {
	return service != nil && service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal &&
		e.services.Uses(service, names.Internal)
}

func serviceOf(slice *discoveryv1.EndpointSlice) string {
	return cache.NewObjectName(slice.Namespace, slice.Labels[discoveryv1.LabelServiceName]).String()
}
