package plan

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/clusterid"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/gcloud"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// leaks returns the candidates that no Service or Node accounts for, and that the rehearsal left alone.
func (c candidates) leaks(
	ctx context.Context, kube kubernetes.Interface, ids *clusterid.Source, writes []gce.Write,
) ([]Leak, error) {
	written := sets.New[gce.Ref]()
	for _, write := range writes {
		written.Insert(write.Ref)
	}
	var parts []gce.Resource
	var routes []*gce.Route
	for _, resource := range c.resources {
		switch route, isRoute := resource.(*gce.Route); {
		case written.Has(resource.Ref()):
		case isRoute:
			routes = append(routes, route)
		default:
			parts = append(parts, resource)
		}
	}
	ofServices, servicesErr := leakedLoadBalancers(ctx, kube, parts, ids)
	ofNodes, nodesErr := leakedRoutes(ctx, kube, routes)
	return slices.Concat(ofServices, ofNodes), cmp.Or(servicesErr, nodesErr)
}

func leakedLoadBalancers(
	ctx context.Context, kube kubernetes.Interface, parts []gce.Resource, ids *clusterid.Source,
) ([]Leak, error) {
	if len(parts) == 0 {
		return nil, nil
	}
	services, err := kube.CoreV1().Services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	id, _ := ids.Get()
	return leakedParts(parts, services.Items, id), nil
}

func leakedRoutes(ctx context.Context, kube kubernetes.Interface, routes []*gce.Route) (leaks []Leak, err error) {
	if len(routes) == 0 {
		return nil, nil
	}
	nodes, err := kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	held := sets.New[netip.Prefix]()
	for _, node := range nodes.Items {
		for _, text := range append(node.Spec.PodCIDRs, node.Spec.PodCIDR) {
			podRange, _ := netip.ParsePrefix(text)
			held.Insert(podRange.Masked())
		}
	}
	for _, route := range routes {
		if !held.Has(route.Destination) {
			reason := "Leads to " + nextHopOf(route) + ", but no Node here has the range " + route.Destination.String()
			leaks = append(leaks, newLeak(route, reason))
		}
	}
	return leaks, nil
}

func newLeak(resource gce.Resource, reason string) Leak {
	return Leak{gceID(resource.Ref()), reason, gcloud.Delete(resource.Ref())}
}
