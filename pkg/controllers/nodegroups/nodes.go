package nodegroups

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// The indexes of Nodes: by the name of their VM, and by the NodeGroup that cordoned them.
const (
	byVM       = "nodegroups/vm"
	byCordoner = "nodegroups/cordoner"
)

func nodeIndexers() cache.Indexers {
	return cache.Indexers{byVM: runner.IndexBy(vmName), byCordoner: runner.IndexBy(cordoner)}
}

func vmName(node *corev1.Node) string {
	if vm, err := nodevm.ParseProviderID(node.Spec.ProviderID); err == nil {
		return vm.Name
	}
	return nodevm.ShortName(node.Name)
}

func (c *Controller) indexedNodes(index, value string) []*corev1.Node {
	return runner.Indexed[corev1.Node](c.nodes.GetIndexer(), index, value)
}

// nodeOf returns a VM's Node, or nil. Of several, it is one that is Ready.
func (s *groupSync) nodeOf(vm gce.Key) (found *corev1.Node) {
	for _, node := range s.indexedNodes(byVM, vm.Name) {
		if s.runsOn(node, vm) && (found == nil || ready(node)) {
			found = node
		}
	}
	return found
}

// runsOn reports whether a Node runs on this VM, and not on one of the same name in another zone or project.
func (s *groupSync) runsOn(node *corev1.Node, vm gce.Key) bool {
	id := node.Spec.ProviderID
	if id == "" || id == nodevm.ProviderID(vm) {
		return true
	}
	named, err := nodevm.ParseProviderID(id)
	if err != nil || named.Zone != vm.Zone {
		return false
	}
	if !nodevm.ByNumber(named) {
		return named.Project == vm.Project
	}
	// The providerID gives its project by number, which only GCE can resolve.
	// A wrong guess would either drain another project's Node, or delete a VM undrained.
	match := nodevm.Find(s.view, vm.Project, node, time.Time{})
	if match.Key == vm && match.State == gcecache.Unknown {
		s.unmatched = &match
	}
	return match.Key == vm
}

func ready(node *corev1.Node) bool {
	return node != nil && nodevm.Condition(node, corev1.NodeReady) == corev1.ConditionTrue
}
