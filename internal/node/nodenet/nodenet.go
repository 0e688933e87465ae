// Package nodenet reads a Node's pod ranges, and writes its NetworkUnavailable
// condition for whichever controller owns it.
package nodenet

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/patch"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Set writes the NetworkUnavailable condition, and returns the Node as stored. Callers skip it if the
// status is right already, so that a network plugin's own reason and message stay.
func Set(ctx context.Context, kube kubernetes.Interface, node *corev1.Node, available bool, message string) (*corev1.Node, error) {
	now := metav1.Now()
	condition := corev1.NodeCondition{
		Type: corev1.NodeNetworkUnavailable, Status: corev1.ConditionTrue, Reason: reasons.NoRouteCreated, Message: message,
		LastHeartbeatTime: now, LastTransitionTime: now,
	}
	if available {
		condition.Status, condition.Reason = corev1.ConditionFalse, reasons.RouteCreated
	}
	// The kubelet writes the same list. Starting from no conditions makes the patch carry this one whole,
	// and say nothing of the others or their order.
	before := &corev1.Node{ObjectMeta: node.ObjectMeta}
	after := before.DeepCopy()
	after.Status.Conditions = []corev1.NodeCondition{condition}
	stored, err := patch.Strategic(ctx, kube.CoreV1().Nodes(), patch.SameUID, before, after, "status")
	if err != nil {
		return nil, fmt.Errorf("setting NetworkUnavailable: %w", err)
	}
	return stored, nil
}

// Ranges returns the Node's pod ranges.
func Ranges(node *corev1.Node) []netip.Prefix {
	if len(node.Spec.PodCIDRs) == 0 {
		return ParseRanges(node.Spec.PodCIDR)
	}
	return ParseRanges(node.Spec.PodCIDRs...)
}

// ParseRanges leaves out a text that is no range.
func ParseRanges(texts ...string) (ranges []netip.Prefix) {
	for _, text := range texts {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			ranges = append(ranges, prefix.Masked())
		}
	}
	return ranges
}

// nicBitsIPv6 is the size of the range that GCE gives each NIC with IPv6.
const nicBitsIPv6 = 96

// NativeRanges returns the ranges that the VPC delivers to a VM's primary NIC without a route.
func NativeRanges(vm *gce.Instance) []netip.Prefix {
	nic := PrimaryNIC(vm)
	ranges := ParseRanges(nic.AliasRanges...)
	if address, err := netip.ParseAddr(nic.IPv6); err == nil {
		ranges = append(ranges, netip.PrefixFrom(address, nicBitsIPv6))
	}
	return ranges
}

// PrimaryNIC returns nic0, or else the VM's first NIC, or else the zero NIC.
func PrimaryNIC(vm *gce.Instance) gce.NIC {
	if len(vm.NICs) == 0 {
		return gce.NIC{}
	}
	return vm.NICs[max(0, slices.IndexFunc(vm.NICs, func(nic gce.NIC) bool { return nic.Name == "nic0" }))]
}

// Covers reports whether the whole of a pod range lies in one of the ranges.
func Covers(ranges []netip.Prefix, podRange netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(outer netip.Prefix) bool {
		return outer.Bits() <= podRange.Bits() && outer.Contains(podRange.Addr())
	})
}
