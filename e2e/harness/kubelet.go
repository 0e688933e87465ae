package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	cloudproviderapi "k8s.io/cloud-provider/api"
)

// NodeIP is a kubelet's --node-ip flag, which decides the addresses that a Node registers with.
type NodeIP int

const (
	// NoNodeIP reports the hostname alone.
	NoNodeIP NodeIP = iota
	// AnyIPv4 is 0.0.0.0, and AnyIPv6 is "::". They report the VM's own address of that family.
	AnyIPv4
	AnyIPv6
	// OwnIPv4 names the VM's internal address, which the kubelet also puts in an annotation.
	OwnIPv4
)

// Kubelet says how a VM registers its Node. No kubelet here sets a providerID.
type Kubelet struct {
	// FullName names the Node after the VM's internal DNS name, where that fits in a label.
	FullName bool
	NodeIP   NodeIP
	Labels   map[string]string
	// Taints are the keys of NoSchedule taints, besides the one that asks for initialisation.
	Taints []string
	// AwaitsNetwork registers the Node as NotReady, which it is until a network plugin runs.
	AwaitsNetwork bool
}

// NodeName returns the name of the VM's Node.
func (vm VM) NodeName() string {
	full := fmt.Sprintf("%s.%s.c.%s.internal", vm.Name, vm.Zone, Project)
	if vm.Kubelet.FullName && len(full) <= validation.LabelValueMaxLength {
		return full
	}
	return vm.Name
}

// RegisterNode does what the VM's kubelet would: it creates a Node with the uninitialised taint.
func (e *Env) RegisterNode(ctx context.Context, vm VM) error {
	node := &corev1.Node{
		ObjectMeta: scenarioMeta(vm.NodeName()),
		Spec: corev1.NodeSpec{PodCIDR: vm.PodRange, Taints: []corev1.Taint{
			{Key: cloudproviderapi.TaintExternalCloudProvider, Value: "true", Effect: corev1.TaintEffectNoSchedule},
		}},
		Status: corev1.NodeStatus{Conditions: vm.Kubelet.conditions(), Addresses: vm.reportedAddresses()},
	}
	node.Labels[corev1.LabelHostname] = node.Name
	maps.Copy(node.Labels, vm.Kubelet.Labels)
	for _, key := range vm.Kubelet.Taints {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
	if vm.Kubelet.NodeIP == OwnIPv4 {
		node.Annotations = map[string]string{cloudproviderapi.AnnotationAlphaProvidedIPAddr: vm.InternalIP}
	}
	_, err := e.Kube.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	return err
}

// conditions never include NetworkUnavailable, which a kubelet with an external cloud provider does not set.
func (k Kubelet) conditions() []corev1.NodeCondition {
	now := metav1.Now()
	if !k.AwaitsNetwork {
		return []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: now}}
	}
	var conditions []corev1.NodeCondition
	for _, kind := range []corev1.NodeConditionType{
		corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeReady,
	} {
		conditions = append(conditions, corev1.NodeCondition{
			Type: kind, Status: corev1.ConditionFalse, LastHeartbeatTime: now, LastTransitionTime: now,
		})
	}
	return conditions
}

func (vm VM) reportedAddresses() []corev1.NodeAddress {
	hostname := corev1.NodeAddress{Type: corev1.NodeHostName, Address: vm.NodeName()}
	switch vm.Kubelet.NodeIP {
	case AnyIPv4, OwnIPv4:
		return []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: vm.InternalIP}, hostname}
	case AnyIPv6:
		return []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: vm.IPv6}, hostname}
	default:
		return []corev1.NodeAddress{hostname}
	}
}

// SetReady sets a Node's Ready condition.
func (e *Env) SetReady(ctx context.Context, node string, status corev1.ConditionStatus) error {
	return e.SetCondition(ctx, node, corev1.NodeCondition{Type: corev1.NodeReady, Status: status})
}

// SetCondition sets one of a Node's conditions as of now.
func (e *Env) SetCondition(ctx context.Context, node string, condition corev1.NodeCondition) error {
	condition.LastTransitionTime = metav1.Now()
	encoded, err := json.Marshal(condition)
	if err != nil {
		return err
	}
	_, err = e.Kube.CoreV1().Nodes().PatchStatus(ctx, node, fmt.Appendf(nil, `{"status":{"conditions":[%s]}}`, encoded))
	return err
}
