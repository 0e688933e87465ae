package simulation

import (
	"encoding/json"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	clienttesting "k8s.io/client-go/testing"
	cloudproviderapi "k8s.io/cloud-provider/api"
)

// The checks here are of invariant 8 for Nodes and routes. They need mu.

// steady reports whether nothing that the leader can have read says that the machine's VM is missing, stopped or another.
func (w *world) steady(name string) bool {
	m := w.machines[name]
	return runs(w.vm(name)) && m.halted.Before(w.leader.began) && m.unlisted.Before(w.leader.began)
}

// checkNodePatch refuses a patch that would keep Pods off a Node that works.
func (w *world) checkNodePatch(action clienttesting.PatchAction) {
	node := w.Node(action.GetName())
	var patch corev1.Node
	if node == nil || json.Unmarshal(action.GetPatch(), &patch) != nil {
		return
	}
	if (patch.UID != "" && patch.UID != node.UID) || (patch.ResourceVersion != "" && patch.ResourceVersion != node.ResourceVersion) {
		return // The API server refuses it.
	}
	for _, taint := range patch.Spec.Taints {
		if !hasTaint(node, taint.Key) && (w.steady(node.Name) || taint.Key == cloudproviderapi.TaintExternalCloudProvider) {
			w.violated(8, "Node %s gets the taint %s, though its VM runs", node.Name, taint.Key)
		}
	}
	if patch.Spec.Unschedulable && !inGroup(node.Name) {
		w.violated(8, "Node %s is cordoned", node.Name)
	}
	condition := conditionOf(&patch, corev1.NodeNetworkUnavailable)
	turns := condition.Status == corev1.ConditionTrue && conditionOf(node, corev1.NodeNetworkUnavailable).Status != corev1.ConditionTrue
	if turns && (!w.routes || (w.steady(node.Name) && w.reachable(node))) {
		w.violated(8, "Node %s is marked NetworkUnavailable, though its Pods can be reached: %s", node.Name, condition.Message)
	}
}

func (w *world) reachable(node *corev1.Node) bool {
	return node.Spec.PodCIDR == aliasOf(w.vm(node.Name)) ||
		slices.ContainsFunc(w.ownRoutes(), func(route *compute.Route) bool { return w.serves(route, node) })
}

// serves reports whether a route takes the Node's pod range to its VM.
func (w *world) serves(route *compute.Route, node *corev1.Node) bool {
	if route.DestRange != node.Spec.PodCIDR || !strings.HasSuffix(route.Network, "/"+network) {
		return false
	}
	if route.NextHopIp != "" {
		return route.NextHopIp == ipOf(w.vm(node.Name))
	}
	return strings.HasSuffix(route.NextHopInstance, "/"+project+"/zones/"+w.machines[node.Name].zone+"/instances/"+node.Name)
}

// checkRouteRemoval also protects the route of a Node whose VM is missing, which may come back.
func (w *world) checkRouteRemoval(name string) {
	route := w.routeTable().Get("", name)
	for _, node := range w.nodes() {
		if route != nil && name == clusterName+"-"+string(node.UID) && w.serves(route, node) {
			w.violated(8, "the route of Node %s is deleted", node.Name)
		}
	}
}

// checkIdentities holds what can never be changed on a Node against the VM whose kubelet registered it.
func (w *world) checkIdentities(nodes []*corev1.Node) {
	for _, node := range nodes {
		m := w.machines[node.Name]
		if w.boundToNamesake(node) {
			if node.UID == m.untraceable {
				// The namesake was the only VM of its name, which is all that a controller can know.
				continue
			}
			w.violated(8, "Node %s is bound to %s, but its VM is in %s", node.Name, node.Spec.ProviderID, m.zone)
		}
		if !w.aliases || m.aliases.Has(node.Spec.PodCIDR) {
			continue
		}
		m.aliases.Insert(aliasOf(w.vm(node.Name)))
		if node.Spec.PodCIDR != "" && !m.aliases.Has(node.Spec.PodCIDR) {
			w.violated(8, "Node %s has the range %s, which was never its VM's", node.Name, node.Spec.PodCIDR)
		}
	}
}
