package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	cloudproviderapi "k8s.io/cloud-provider/api"
)

// quickestKubelet is how soon after its VM's creation a kubelet can register.
const quickestKubelet = 20 * time.Second

// kubelet holds the ways in which kubelets differ.
type kubelet struct {
	providerID, ready bool
	// reportsIP is true of kubelets before Kubernetes 1.29, and of those with --node-ip.
	reportsIP, nodeIP bool
}

// startKubelet has the VM's kubelet register as soon as it can, unless the VM goes or stops first.
func (w *world) startKubelet(name string) {
	k := kubelet{providerID: w.oneIn(2), ready: w.oneIn(2), reportsIP: !w.oneIn(4)}
	// A --node-ip would not fit the VM's replacement, and a group replaces VMs without starting a kubelet.
	k.nodeIP = k.reportsIP && w.oneIn(3) && !inGroup(name)
	id := w.vm(name).Id
	var try func()
	try = func() {
		switch vm := w.vm(name); {
		case vm == nil || vm.Id != id || vm.Status == "TERMINATED":
		case vm.Status != "RUNNING" || w.ageOf(vm) < quickestKubelet:
			w.after(2*time.Second, try)
		case w.Node(name) == nil:
			w.register(k, vm)
		default:
			w.takeOver(vm)
		}
	}
	try()
}

func (w *world) ageOf(vm *compute.Instance) time.Duration {
	created, err := time.Parse(time.RFC3339, vm.CreationTimestamp)
	w.Must(err)
	return time.Since(created)
}

func (w *world) register(k kubelet, vm *compute.Instance) {
	m, ip := w.machines[vm.Name], ipOf(vm)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: vm.Name, UID: w.newUID(), Labels: map[string]string{foreignKey: "yes"}}}
	for _, key := range []string{cloudproviderapi.TaintExternalCloudProvider, foreignKey} {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
	if k.providerID {
		node.Spec.ProviderID = providerID(vm.Name, m.zone)
	}
	if k.reportsIP {
		node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: ip}, {Type: corev1.NodeHostName, Address: vm.Name}}
	}
	if k.nodeIP {
		node.Annotations = map[string]string{cloudproviderapi.AnnotationAlphaProvidedIPAddr: ip}
	}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}
	if k.ready {
		node.Status.Conditions[0].Status = corev1.ConditionTrue
	}
	w.note("Node %s registers from %s as %s: %+v", vm.Name, ip, node.UID, k)
	w.locked(func() {
		if m.node != "" {
			m.returned = time.Now()
		}
		m.node, m.aliases = node.UID, sets.New(aliasOf(vm))
	})
	w.CreateNode(node)
	if w.allocatedElsewhere() {
		w.after(100*time.Millisecond, func() { w.allocateRange(vm.Name) })
	}
}

// takeOver is a kubelet's start when its Node exists. It writes its own --node-ip over its predecessor's.
func (w *world) takeOver(vm *compute.Instance) {
	w.note("the kubelet of %s starts, and finds its Node", vm.Name)
	w.editNode(vm.Name, func(node *corev1.Node) {
		if nodeIPOf(node) != "" {
			node.Annotations[cloudproviderapi.AnnotationAlphaProvidedIPAddr] = ipOf(vm)
		}
		conditionOf(node, corev1.NodeReady).Status = corev1.ConditionTrue
	})
}

// allocateRange is kube-controller-manager's allocator, which takes the next free block after its last.
func (w *world) allocateRange(name string) {
	taken := sets.New[string]()
	for _, node := range w.nodes() {
		taken.Insert(node.Spec.PodCIDR)
	}
	w.editNode(name, func(node *corev1.Node) {
		for ; node.Spec.PodCIDR == ""; w.nextBlock++ {
			if block := fmt.Sprintf("100.64.%d.0/24", w.nextBlock%podBlocks); !taken.Has(block) {
				node.Spec.PodCIDR, node.Spec.PodCIDRs = block, []string{block}
			}
		}
	})
}

// runKubelets starts those of the group's new VMs, and makes each Node Ready just if its VM runs.
func (w *world) runKubelets() {
	for _, member := range w.members() {
		if member.CurrentAction != "NONE" || w.Node(member.Name) != nil {
			continue
		}
		if w.machines[member.Name] == nil {
			w.locked(func() { w.machines[member.Name] = &machine{zone: zoneA} })
		}
		if w.vm(member.Name) != nil {
			w.startKubelet(member.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.machines)) {
		if node := w.Node(name); node != nil && isReady(node) != runs(w.vm(name)) {
			w.toggleReady(node)
		}
	}
}

// repairMismatched is the operator, who sees to the Nodes that describe another VM in fields that we cannot change.
// A new --node-ip comes with the kubelet's start. A new range or providerID takes a new Node, as the manual says.
func (w *world) repairMismatched() {
	for _, node := range w.nodes() {
		vm := w.vm(node.Name)
		wrongIP := nodeIPOf(node) != "" && nodeIPOf(node) != ipOf(vm)
		needsNewNode := w.boundToNamesake(node) || (w.aliases && node.Spec.PodCIDR != "" && node.Spec.PodCIDR != aliasOf(vm))
		switch {
		case runs(vm) && needsNewNode:
			w.deleteNode(node)
			w.startKubelet(node.Name)
		case vm != nil && vm.Status == "TERMINATED" && (wrongIP || needsNewNode):
			w.stopOrStartVM(node)
		}
	}
}

func runs(vm *compute.Instance) bool { return vm != nil && vm.Status == "RUNNING" }

// ipOf and aliasOf return "" for a VM that is missing, or has none.
func ipOf(vm *compute.Instance) string {
	if vm == nil {
		return ""
	}
	return vm.NetworkInterfaces[0].NetworkIP
}

func aliasOf(vm *compute.Instance) string {
	if vm == nil || len(vm.NetworkInterfaces[0].AliasIpRanges) == 0 {
		return ""
	}
	return vm.NetworkInterfaces[0].AliasIpRanges[0].IpCidrRange
}
