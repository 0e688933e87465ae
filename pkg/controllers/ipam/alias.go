package ipam

import (
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// GCE routes a /96 to each NIC with IPv6, and Pods get its first /112.
const podBitsIPv6 = 112

// plan returns the ranges to give a Node, or how the Node and its VM disagree.
// With neither, the Node has ranges and they are its VM's.
func (o CloudOptions) plan(node *corev1.Node, vm *gce.Instance) (ranges []netip.Prefix, problem *warnings.Warning) {
	routed := nodenet.NativeRanges(vm)
	if hasRanges(node) {
		return nil, mismatch(nodenet.Ranges(node), routed, vm)
	}
	for _, ipv6 := range o.families() {
		podRange, found := firstPodRange(routed, ipv6)
		if !found {
			// All or none: a family cannot be added later.
			return nil, lacksRange(vm, ipv6)
		}
		ranges = append(ranges, podRange)
	}
	return ranges, nil
}

// families says of each of the cluster's families, primary first, whether it is IPv6.
func (o CloudOptions) families() (ipv6 []bool) {
	if len(o.ServiceCIDRs) == 0 {
		return []bool{false}
	}
	for _, services := range o.ServiceCIDRs {
		ipv6 = append(ipv6, services.Addr().Is6())
	}
	return ipv6
}

func firstPodRange(routed []netip.Prefix, ipv6 bool) (netip.Prefix, bool) {
	i := slices.IndexFunc(routed, func(p netip.Prefix) bool { return p.Addr().Is6() == ipv6 })
	switch {
	case i < 0:
		return netip.Prefix{}, false
	case ipv6:
		return netip.PrefixFrom(routed[i].Addr(), podBitsIPv6).Masked(), true
	}
	return routed[i], true
}

func lacksRange(vm *gce.Instance, ipv6 bool) *warnings.Warning {
	what := "alias IP range"
	if ipv6 {
		what = "IPv6 address"
	}
	return &warnings.Warning{
		Reason:  reasonNoRange,
		Message: fmt.Sprintf("VM %s has no %s on nic0; the Node gets its pod range once it has one", nodevm.ProviderID(vm.Key), what),
	}
}

func mismatch(held, routed []netip.Prefix, vm *gce.Instance) *warnings.Warning {
	for _, podRange := range held {
		if !nodenet.Covers(routed, podRange) {
			return &warnings.Warning{
				Reason: reasons.CIDRMismatch,
				Message: fmt.Sprintf("The pod range %s is not among the ranges %v of VM %s. "+
					"Unless the network plugin carries their traffic, its Pods cannot be reached. %s",
					podRange, routed, nodevm.ProviderID(vm.Key), replaceNode),
			}
		}
	}
	return nil
}
