package nodenet

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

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
