package hosts

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Misses reports whether the Node belongs behind load balancers, but has a VM
// that firewall rules with this rule's tags would not reach.
func (r TagRule) Misses(node *corev1.Node, vm *gce.Instance) bool {
	if len(r.Fixed) == 0 {
		return Eligible(node) && targetTag(vm, r.Fallback) == ""
	}
	return Eligible(node) && !slices.ContainsFunc(vm.Tags, func(tag string) bool { return slices.Contains(r.Fixed, tag) })
}
