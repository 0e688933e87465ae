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
func (e *exam) nodesWhere(f fleet, test func(*corev1.Node, *gce.Instance) bool) (names []string) {
	for _, node := range e.cluster.nodes {
		if test(node, f.vmOf[node]) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (e *exam) checkNodes(f fleet) {
	c := e.check("nodes")
	garbled := e.nodesWhere(f, func(node *corev1.Node, _ *gce.Instance) bool { return hasGarbledID(node) })
	lost := e.nodesWhere(f, func(node *corev1.Node, vm *gce.Instance) bool { return vm == nil && !hasGarbledID(node) })
	foreign := e.nodesWhere(f, func(_ *corev1.Node, vm *gce.Instance) bool {
		return vm != nil && (vm.Project != e.project || vm.Region != e.conf.Region())
	})
	switch {
	case len(lost) > 0 && len(f.vmOf) == 0:
		c.add(Problem, "No Node has a VM: none was found for "+some(lost)+". Each would be deleted once NotReady.", "Check that project-id, local-zone and --kubeconfig are of one cluster.")
	case len(lost) > 0:
		c.add(Warning, "No VM was found for "+some(lost)+". Each would be deleted once NotReady.", "Nothing, if the VM is gone. Otherwise label the Node "+nodevm.OptOutLabel+"=true.")
	case len(garbled)+len(foreign) == 0:
		c.ok("%s, each with its VM.", prose.Count(len(f.vmOf), "Node"))
	}
	if len(garbled) > 0 {
		c.add(Warning, "The providerID of "+some(garbled)+" is not gce://PROJECT/ZONE/INSTANCE.", "Correct the kubelet's --provider-id, and register the Node again.")
	}
	if len(foreign) > 0 {
		c.add(Warning, "No load balancer can reach "+some(foreign)+" in another project or region.", "Check project-id and local-zone in gce.conf.")
	}
}

func hasGarbledID(node *corev1.Node) bool {
	_, err := nodevm.ParseProviderID(node.Spec.ProviderID)
	return node.Spec.ProviderID != "" && err != nil
}

func (e *exam) checkPrefix(f fleet) {
	c, prefix := e.check("prefix"), e.conf.InstancePrefix
	strays := e.nodesWhere(f, func(_ *corev1.Node, vm *gce.Instance) bool { return vm != nil && !e.prefixed(vm.Name) })
	others := 0
	for key := range f.vms {
		if e.prefixed(key.Name) && !f.nodeVMs[key] {
			others++
		}
	}
	switch {
	case prefix == "":
		c.ok("node-instance-prefix is not set, so filters are learnt from the Nodes' names.")
	case len(strays) > len(f.vmOf)/2:
		c.add(Warning, fmt.Sprintf("The prefix %q misses the VMs of %s. They are still found, with more calls.", prefix, some(strays)), f.prefixFix(prefix))
	case others > max(len(f.vmOf), gce.PageSize):
		c.add(Warning, fmt.Sprintf("The prefix %q also selects %d VMs that are no Nodes, and each refresh lists them.", prefix, others), f.prefixFix(prefix))
	default:
		c.ok("The prefix %q selects the VMs of %d of %s, and %s.", prefix, len(f.vmOf)-len(strays), prose.Count(len(f.vmOf), "Node"), prose.Count(others, "other VM"))
	}
}

// prefixFix suggests what the Nodes' VMs start with, back to a dash.
func (f fleet) prefixFix(current string) string {
	stem, first := "", true
	for key := range f.nodeVMs {
		if first {
			stem, first = key.Name, false
		}
		for !strings.HasPrefix(key.Name, stem) {
			stem = stem[:len(stem)-1]
		}
	}
	if stem = stem[:strings.LastIndexByte(stem, '-')+1]; stem != "" && stem != current {
		return "In gce.conf, set node-instance-prefix = " + stem
	}
	return "Remove node-instance-prefix from gce.conf. Filters are then learnt from the Nodes' names."
}
