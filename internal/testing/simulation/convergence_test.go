package simulation

import (
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"
)

// audit compares the world with what the manual promises of a converged cluster.
type audit struct {
	*world
	findings []string
}

func (w *world) amiss() []string {
	a := &audit{world: w}
	a.nodesServed()
	a.routesMade()
	a.volumesPlaced()
	a.groupSized()
	a.balancersBuilt()
	a.membersKept()
	return a.findings
}

func (a *audit) expect(what string, got, want any) {
	if fmt.Sprint(got) != fmt.Sprint(want) {
		a.findings = append(a.findings, fmt.Sprintf("%s: %v, want %v", what, got, want))
	}
}

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

func (a *audit) nodesServed() {
	for _, node := range a.nodes() {
		vm, zone, of := a.vm(node.Name), a.machines[node.Name].zone, " of Node "+node.Name
		if vm == nil {
			a.expect("the VM"+of, "none", "no Node")
			continue
		}
		a.expect("the providerID and zone"+of, []string{node.Spec.ProviderID, node.Labels[corev1.LabelTopologyZone]}, []string{providerID(node.Name, zone), zone})
		a.expect("the id"+of, node.Annotations["gce-reconciler.dev/instance-id"], strconv.FormatUint(vm.Id, 10))
		a.expect("the first address"+of, node.Status.Addresses[:min(1, len(node.Status.Addresses))],
			[]corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: vm.NetworkInterfaces[0].NetworkIP}})
		a.expect("the external IP"+of, externalIPOf(node), natIPOf(vm))
		a.expect("the joining taint"+of, hasTaint(node, cloudproviderapi.TaintExternalCloudProvider), false)
		a.expect("the shutdown taint"+of, hasTaint(node, cloudproviderapi.TaintNodeShutdown), vm.Status != "RUNNING")
		a.expect("the cordon"+of, node.Spec.Unschedulable, false)
		// The manual has CloudAllocator change nothing while a VM is stopped.
		if !a.aliases || runs(vm) {
			a.expect("NetworkUnavailable"+of, conditionOf(node, corev1.NodeNetworkUnavailable).Status, corev1.ConditionFalse)
		}
		if a.aliases && runs(vm) {
			a.expect("the pod range"+of, node.Spec.PodCIDR, aliasOf(vm))
		}
		a.expect("the attach limit"+of, node.Annotations["gce-reconciler.dev/attach-limit"], attachLimit)
	}
}

func externalIPOf(node *corev1.Node) string {
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeExternalIP {
			return address.Address
		}
	}
	return ""
}

func natIPOf(vm *compute.Instance) string {
	if access := vm.NetworkInterfaces[0].AccessConfigs; len(access) > 0 {
		return access[0].NatIP
	}
	return ""
}

func (a *audit) routesMade() {
	surplus := a.ownRoutes()
	for _, node := range a.nodes() {
		i := slices.IndexFunc(surplus, func(route *compute.Route) bool { return a.serves(route, node) })
		a.expect("whether Node "+node.Name+" has a route", i >= 0, !a.aliases)
		if i >= 0 {
			surplus = slices.Delete(surplus, i, i+1)
		}
	}
	for _, route := range surplus {
		a.expect("route "+route.Name, route.DestRange+" to "+route.NextHopInstance+route.NextHopIp, "none")
	}
}

// deleteEverything leaves a cluster that has converged only when nothing of ours is left.
func (w *world) deleteEverything() {
	w.note("everything is deleted")
	for _, s := range w.liveServices() {
		w.removeService(s)
	}
	for _, pv := range w.volumes() {
		w.deleteVolume(pv.Name)
	}
	w.setReplicas(0)
	for _, node := range w.nodes() {
		w.deleteVM(node)
	}
}
