package doctor

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// inventory is every VM in the zones that matter, and which of them are Nodes.
type inventory struct {
	vms     map[gce.Key]*gce.Instance
	vmOf    map[*corev1.Node]*gce.Instance
	nodeVMs map[gce.Key]bool
}

// matchNodes finds each Node's VM: by the providerID if there is one; else by name, then by hostname.
func (e *checker) matchNodes(vms map[gce.Key]*gce.Instance) inventory {
	inv := inventory{vms, map[*corev1.Node]*gce.Instance{}, map[gce.Key]bool{}}
	byName, byHostname := map[string]*gce.Instance{}, map[string]*gce.Instance{}
	for _, vm := range vms {
		if vm.Project == e.project && vm.Region == e.conf.Region() {
			byName[vm.Name], byHostname[vm.Hostname], byHostname[nodevm.ShortName(vm.Hostname)] = vm, vm, vm
		}
	}
	for _, node := range cmp.Or(e.cluster, &cluster{}).nodes {
		vm := cmp.Or(byName[nodevm.ShortName(node.Name)], byHostname[node.Name])
		if key, err := nodevm.Declared(e.project, node); err != nil || key.Name != "" {
			vm = vms[key]
			// A project's number stands for the cluster's project if both show the same VM.
			if local := vms[nodevm.WithProjectID(key, e.project)]; vm != nil && local != nil && local.ID == vm.ID {
				vm = local
			}
		}
		if vm != nil {
			inv.vmOf[node], inv.nodeVMs[vm.Key] = vm, true
		}
	}
	return inv
}

func (e *checker) prefixed(name string) bool {
	return e.conf.InstancePrefix != "" && strings.HasPrefix(name, e.conf.InstancePrefix)
}
