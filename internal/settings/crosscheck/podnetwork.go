package crosscheck

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/node/routenames"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// checkClusterName compares --cluster-name with the names of the Nodes' routes. With a wrong name, we would
// never delete those routes, and might take another cluster's for ours.
func (e *evidence) checkClusterName() result {
	if !e.Routes {
		return confirmed
	}
	if e.routes == nil {
		return unchecked
	}
	found := confirmed
	for _, route := range e.nodeRoutes() {
		prefix := routenames.PrefixOf(route.Route)
		if prefix == routenames.Prefix(e.ClusterName) {
			return confirmed
		}
		if found.Contradiction == nil {
			found = e.contradicted(settings.ClusterName, route.node, fmt.Sprintf(
				"the Nodes' routes are named after %s: Node %s has route %s", strings.TrimSuffix(prefix, "-"), route.node.Name, route.Name))
		}
	}
	return found
}

// nodeRoute is a route that we, or cloud-provider-gcp, made for a Node.
type nodeRoute struct {
	*gce.Route
	node *corev1.Node
}

// nodeRoutes returns the Nodes' routes, in the order of the Nodes. Another cluster, in another network,
// may use the same ranges, so the name or the next hop must be the Node's too.
func (e *evidence) nodeRoutes() (found []nodeRoute) {
	byDestination := map[netip.Prefix][]*gce.Route{}
	for _, name := range slices.Sorted(maps.Keys(e.routes)) {
		if route := e.routes[name]; routenames.PrefixOf(route) != "" {
			byDestination[route.Destination] = append(byDestination[route.Destination], route)
		}
	}
	for _, node := range e.nodes() {
		vm, _ := nodevm.ParseProviderID(node.Spec.ProviderID)
		for _, destination := range nodenet.Ranges(node) {
			for _, route := range byDestination[destination] {
				named := slices.Contains(routenames.For(routenames.PrefixOf(route), node, destination), route.Name)
				if named || (vm.Name != "" && route.NextHop.Name == vm.Name && route.NextHop.Zone == vm.Zone) {
					found = append(found, nodeRoute{route, node})
				}
			}
		}
	}
	return found
}

// checkClusterCIDR matters because a Node's range can never be changed, and because
// the cluster's range bounds the routes that we delete.
func (e *evidence) checkClusterCIDR() result {
	if !e.Routes && !e.RangeAllocator {
		return confirmed
	}
	found := unconfirmed
	for _, node := range e.nodes() {
		for _, podRange := range nodenet.Ranges(node) {
			if nodenet.Covers(e.ClusterCIDRs, podRange) {
				return confirmed
			}
			if found.Contradiction == nil && nodevm.Managed(node) {
				found = e.contradicted(settings.ClusterCIDR, node, fmt.Sprintf("no Node's pod range lies in it: Node %s has %s", node.Name, podRange))
			}
		}
	}
	return found
}
