package doctor

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// nodesWhere returns the sorted names of some Nodes. A Node without a VM is tested with nil.
func (e *checker) nodesWhere(inv inventory, test func(*corev1.Node, *gce.Instance) bool) (names []string) {
	for _, node := range e.cluster.nodes {
		if test(node, inv.vmOf[node]) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (e *checker) checkNodes(inv inventory) {
	c := e.check("nodes")
	malformed := e.nodesWhere(inv, func(node *corev1.Node, _ *gce.Instance) bool { return hasMalformedID(node) })
	withoutVM := e.nodesWhere(inv, func(node *corev1.Node, vm *gce.Instance) bool { return vm == nil && !hasMalformedID(node) })
	foreign := e.nodesWhere(inv, func(_ *corev1.Node, vm *gce.Instance) bool {
		return vm != nil && (vm.Project != e.project || vm.Region != e.conf.Region())
	})
	switch {
	case len(withoutVM) > 0 && len(inv.vmOf) == 0:
		c.add(Problem, "No Node has a VM: none was found for "+countAndName(withoutVM)+". Each would be deleted once NotReady.",
			"Check that project-id, local-zone and --kubeconfig are of one cluster.")
	case len(withoutVM) > 0:
		c.add(Warning, "No VM was found for "+countAndName(withoutVM)+". Each would be deleted once NotReady.",
			"Nothing, if the VM is gone. Otherwise label the Node "+nodevm.OptOutLabel+"=true.")
	case len(malformed)+len(foreign) == 0:
		c.ok("%s, each with its VM.", prose.Count(len(inv.vmOf), "Node"))
	}
	if len(malformed) > 0 {
		c.add(Warning, "The providerID of "+countAndName(malformed)+" is not gce://PROJECT/ZONE/INSTANCE.",
			"Correct the kubelet's --provider-id, and register the Node again.")
	}
	if len(foreign) > 0 {
		c.add(Warning, "No load balancer can reach "+countAndName(foreign)+" in another project or region.",
			"Check project-id and local-zone in gce.conf.")
	}
}

func hasMalformedID(node *corev1.Node) bool {
	_, err := nodevm.ParseProviderID(node.Spec.ProviderID)
	return node.Spec.ProviderID != "" && err != nil
}

func (e *checker) checkPrefix(inv inventory) {
	c, prefix := e.check("prefix"), e.conf.InstancePrefix
	missed := e.nodesWhere(inv, func(_ *corev1.Node, vm *gce.Instance) bool { return vm != nil && !e.prefixed(vm.Name) })
	others := 0
	for key := range inv.vms {
		if e.prefixed(key.Name) && !inv.nodeVMs[key] {
			others++
		}
	}
	switch {
	case prefix == "":
		c.ok("node-instance-prefix is not set, so filters are learnt from the Nodes' names.")
	case len(missed) > len(inv.vmOf)/2:
		c.add(Warning,
			fmt.Sprintf("The prefix %q misses the VMs of %s. They are still found, with more calls.", prefix, countAndName(missed)),
			inv.prefixFix(prefix))
	case others > max(len(inv.vmOf), gce.PageSize):
		c.add(Warning,
			fmt.Sprintf("The prefix %q also selects %d VMs that are no Nodes, and each refresh lists them.", prefix, others),
			inv.prefixFix(prefix))
	default:
		c.ok("The prefix %q selects the VMs of %d of %s, and %s.",
			prefix, len(inv.vmOf)-len(missed), prose.Count(len(inv.vmOf), "Node"), prose.Count(others, "other VM"))
	}
}

// prefixFix suggests the longest prefix that ends in a dash and that all the Nodes' VMs share.
func (inv inventory) prefixFix(current string) string {
	common, first := "", true
	for key := range inv.nodeVMs {
		if first {
			common, first = key.Name, false
		}
		for !strings.HasPrefix(key.Name, common) {
			common = common[:len(common)-1]
		}
	}
	if common = common[:strings.LastIndexByte(common, '-')+1]; common != "" && common != current {
		return "In gce.conf, set node-instance-prefix = " + common
	}
	return "Remove node-instance-prefix from gce.conf. Filters are then learnt from the Nodes' names."
}
