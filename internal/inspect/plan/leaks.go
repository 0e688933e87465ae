package plan

import (
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/clusterid"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/gcloud"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// leakSearch decides which candidates have leaked. A wrong answer would have somebody
// delete what another cluster is serving with, so whatever is in doubt is left out.
type leakSearch struct {
	Options
	// kube is the copy, as the rehearsal has left it.
	kube    kubernetes.Interface
	ids     *clusterid.Source
	nodes   []corev1.Node
	nodeVMs sets.Set[gce.Key]
	// vms holds the VMs of each zone that has been read.
	vms   map[gce.Scope]map[string]*gce.Instance
	notes []string
}

// run returns the candidates that no Service or Node accounts for, and that the rehearsal left alone.
func (s *leakSearch) run(ctx context.Context, candidates []gce.Resource, writes []gce.Write) ([]Leak, error) {
	written := sets.New[gce.Ref]()
	for _, write := range writes {
		written.Insert(write.Ref)
	}
	var parts []gce.Resource
	var routes []*gce.Route
	for _, resource := range candidates {
		switch route, isRoute := resource.(*gce.Route); {
		case written.Has(resource.Ref()):
		case isRoute:
			routes = append(routes, route)
		default:
			parts = append(parts, resource)
		}
	}
	if len(parts)+len(routes) == 0 {
		return nil, nil
	}
	nodes, err := s.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	s.nodes, s.nodeVMs = nodes.Items, vmsOf(nodes.Items, s.Cluster.Project)
	s.vms = map[gce.Scope]map[string]*gce.Instance{}
	ofServices, err := s.leakedLoadBalancers(ctx, parts)
	return slices.Concat(ofServices, s.leakedRoutes(ctx, routes)), err
}

func (s *leakSearch) leakedLoadBalancers(ctx context.Context, parts []gce.Resource) ([]Leak, error) {
	if len(parts) == 0 {
		return nil, nil
	}
	services, err := s.kube.CoreV1().Services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	id, _ := s.ids.Get()
	orphaned := orphans(parts, services.Items, id, s.Leaks.ClusterUID)
	s.dropThoseInUse(ctx, orphaned, parts)
	return leakedParts(parts, services.Items, orphaned), nil
}

func (s *leakSearch) leakedRoutes(ctx context.Context, routes []*gce.Route) (leaks []Leak) {
	held := sets.New[netip.Prefix]()
	for _, node := range s.nodes {
		for _, text := range append(node.Spec.PodCIDRs, node.Spec.PodCIDR) {
			podRange, _ := netip.ParsePrefix(text)
			held.Insert(podRange.Masked())
		}
	}
	routes = slices.DeleteFunc(routes, func(route *gce.Route) bool { return held.Has(route.Destination) })
	for _, route := range routes {
		switch inUse, err := s.servesOutsider(ctx, route); {
		case err != nil:
			s.notes = append(s.notes, "Leaked routes were not looked for: "+err.Error())
			return nil
		case !inUse:
			reason := "Leads to " + nextHopOf(route) + ", but no Node here has the range " + route.Destination.String()
			leaks = append(leaks, newLeak(route, reason))
		}
	}
	if spared := len(routes) - len(leaks); spared > 0 {
		s.notes = append(s.notes, "Not listed as leaks: "+prose.Count(spared, "route")+" that may lead to running VMs which are not Nodes here.")
	}
	return leaks
}

func newLeak(resource gce.Resource, reason string) Leak {
	return Leak{gceID(resource.Ref()), reason, gcloud.Delete(resource.Ref())}
}
