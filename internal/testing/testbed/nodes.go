package testbed

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// AddVMs creates count VMs named pool-00000 and so on, tagged with the pool's
// name and spread over the zones given, or else over all.
func (b *Bed) AddVMs(pool string, count int, zones ...string) []emulator.VM {
	b.T.Helper()
	if len(zones) == 0 {
		zones = b.GCE.Config().Zones
	}
	vms := make([]emulator.VM, count)
	for i := range vms {
		vms[i] = emulator.VM{Name: fmt.Sprintf("%s-%05d", pool, i), Zone: zones[i%len(zones)], Tags: []string{"ssh", pool}}
	}
	b.Must(b.GCE.AddVMs(vms...))
	return vms
}

// SettledNode returns the Ready, initialised Node of a VM.
func (b *Bed) SettledNode(vm emulator.VM) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: vm.Name, Labels: map[string]string{corev1.LabelTopologyZone: vm.Zone}},
		Spec:       corev1.NodeSpec{ProviderID: "gce://" + b.Cluster.Project + "/" + vm.Zone + "/" + vm.Name},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

// AddSettledNodes creates the SettledNode of each VM, and returns the VMs.
func (b *Bed) AddSettledNodes(vms ...emulator.VM) []emulator.VM {
	b.T.Helper()
	for _, vm := range vms {
		b.CreateNode(b.SettledNode(vm))
	}
	return vms
}

// CreateNode registers a Node.
func (b *Bed) CreateNode(node *corev1.Node) {
	b.T.Helper()
	_, err := b.Kube.CoreV1().Nodes().Create(b.T.Context(), node, metav1.CreateOptions{})
	b.Must(err)
}

// Node returns a Node, or nil if there is none.
func (b *Bed) Node(name string) *corev1.Node {
	b.T.Helper()
	node, err := b.Kube.CoreV1().Nodes().Get(b.T.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	b.Must(err)
	return node
}

// EditNode changes a Node, status included.
func (b *Bed) EditNode(name string, edit func(*corev1.Node)) {
	b.T.Helper()
	node := b.Node(name)
	edit(node)
	_, err := b.Kube.CoreV1().Nodes().Update(b.T.Context(), node, metav1.UpdateOptions{})
	b.Must(err)
}

// DeleteNode deletes a Node.
func (b *Bed) DeleteNode(name string) {
	b.T.Helper()
	b.Must(b.Kube.CoreV1().Nodes().Delete(b.T.Context(), name, metav1.DeleteOptions{}))
}
