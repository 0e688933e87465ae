package lbhosts

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

const byService = "service"

// serviceEndpoints knows which Nodes run the Pods of Services. That matters only for endpoint groups and for
// a full instance group. Many clusters have neither, so EndpointSlices are watched only from the first question.
type serviceEndpoints struct {
	services *names.Services
	informer func() cache.SharedIndexInformer
	// wakeWhenSynced has every item woken once the informer has synced.
	wakeWhenSynced func()
}

func (c *Controller) newServiceEndpoints(ctx context.Context) *serviceEndpoints {
	e := &serviceEndpoints{services: c.services}
	e.informer = sync.OnceValue(func() cache.SharedIndexInformer {
		informer := c.env.Informers.Discovery().V1().EndpointSlices().Informer()
		// Both fail only on an informer that has stopped.
		utilruntime.HandleError(informer.AddIndexers(cache.Indexers{byService: runner.IndexBy(serviceOf)}))
		_, err := informer.AddEventHandler(runner.OnChange(func(before, after *discoveryv1.EndpointSlice) {
			c.sliceChanged(before)
			c.sliceChanged(after)
		}))
		utilruntime.HandleError(err)
		c.env.Informers.Start(ctx.Done())
		return informer
	})
	e.wakeWhenSynced = sync.OnceFunc(func() {
		c.queue.Go(item{part: partZones}, func() {
			cache.WaitForCacheSync(ctx.Done(), e.informer().HasSynced)
			c.hostsChanged()
		})
	})
	return e
}

func (c *Controller) sliceChanged(slice *discoveryv1.EndpointSlice) {
	if slice == nil {
		return
	}
	service := c.services.Get(serviceOf(slice))
	if c.endpoints.isLocalOnGroups(service) {
		c.queue.Wake(item{part: partZones})
	}
	if service != nil && c.services.Uses(service, names.Kind.OnEndpointGroups) {
		c.queue.Wake(item{partSubset, names.Key(service)})
	}
}

// preferredNodes are chosen first when an instance group is full. It does not wait for the informer
// to sync. If RBAC does not let us list EndpointSlices, it never would, and the group would never be filled.
func (e *serviceEndpoints) preferredNodes() sets.Set[string] {
	nodes := sets.New[string]()
	for _, service := range e.services.Matching(e.isLocalOnGroups) {
		nodes = nodes.Union(e.podsOf(service).nodes)
	}
	return nodes
}

// pods are those of a Service in any state. The health check tells which of them are to get
// traffic, and a Pod that is terminating may still serve, so its Node must keep its connections.
type pods struct {
	nodes sets.Set[string]
	count int
}

func (e *serviceEndpoints) podsOf(service *corev1.Service) pods {
	found, byFamily := pods{nodes: sets.New[string]()}, map[discoveryv1.AddressType]int{}
	for _, slice := range runner.Indexed[discoveryv1.EndpointSlice](e.informer().GetIndexer(), byService, names.Key(service)) {
		// A dual-stack Pod is in a slice of each family.
		byFamily[slice.AddressType] += len(slice.Endpoints)
		found.count = max(found.count, byFamily[slice.AddressType])
		for _, endpoint := range slice.Endpoints {
			if endpoint.NodeName != nil {
				found.nodes.Insert(*endpoint.NodeName)
			}
		}
	}
	return found
}

// synced reports whether podsOf can be relied on. If not, the items are woken when it can.
func (e *serviceEndpoints) synced() bool {
	synced := e.informer().HasSynced()
	if !synced {
		e.wakeWhenSynced()
	}
	return synced
}

func (e *serviceEndpoints) isLocalOnGroups(service *corev1.Service) bool {
	return service != nil && isLocal(service) && e.services.Uses(service, names.Kind.OnInstanceGroups)
}

func isLocal(service *corev1.Service) bool {
	return service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func serviceOf(slice *discoveryv1.EndpointSlice) string {
	return cache.NewObjectName(slice.Namespace, slice.Labels[discoveryv1.LabelServiceName]).String()
}
