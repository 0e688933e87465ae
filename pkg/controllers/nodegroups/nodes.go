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

const (
	// cordonedBy names the NodeGroup that cordoned a Node, and so may uncordon it.
	cordonedBy = "gce-reconciler.dev/cordoned-by"

	byVM       = "nodegroups/vm"
	byCordoner = "nodegroups/cordoner"
)

func nodeIndexers() cache.Indexers {
	return cache.Indexers{
		byVM:       runner.IndexBy(vmName),
		byCordoner: runner.IndexBy(func(node *corev1.Node) string { return node.Annotations[cordonedBy] }),
	}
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
func (j *job) nodeOf(vm gce.Key) (found *corev1.Node) {
	for _, node := range j.indexedNodes(byVM, vm.Name) {
		if j.runsOn(node, vm) && (found == nil || ready(node)) {
			found = node
		}
	}
	return found
}

// runsOn tells apart namesakes. A providerID may give its project by number.
func (j *job) runsOn(node *corev1.Node, vm gce.Key) bool {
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
	// A wrong guess would either drain another project's Node, or delete a VM undrained.
	match := nodevm.Find(j.view, vm.Project, node, time.Time{})
	if match.Key == vm && match.State == gcecache.Unknown {
		j.unmatched = &match
	}
	return match.Key == vm
}

func ready(node *corev1.Node) bool {
	return node != nil && nodevm.Condition(node, corev1.NodeReady) == corev1.ConditionTrue
}
