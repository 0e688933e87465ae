package nodes

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodehelpers "k8s.io/cloud-provider/node/helpers"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// nodeAddresses returns the addresses that the Node should have, in order.
func nodeAddresses(node *corev1.Node, vm *gce.Instance, opts Options) ([]corev1.NodeAddress, error) {
	addresses := vmAddresses(vm, opts.IPv6First)
	if len(addresses) == 0 {
		return nil, fmt.Errorf("VM %s has no IP address yet", vm.Name)
	}
	if opts.InternalDNS {
		addresses = appendAddress(addresses, corev1.NodeInternalDNS, cmp.Or(vm.Hostname, nodevm.InternalDNS(vm.Key)))
	}
	for _, existing := range node.Status.Addresses {
		if existing.Type == corev1.NodeHostName {
			addresses = append(addresses, existing)
		}
	}
	nodeIP, provided := nodevm.ProvidedIPs(node)
	if !provided {
		return addresses, nil
	}
	addresses, err := nodehelpers.GetNodeAddressesFromNodeIP(nodeIP, addresses)
	if err != nil {
		return nil, fmt.Errorf("the kubelet's --node-ip does not fit VM %s: %w", vm.Name, err)
	}
	return addresses, nil
}

func vmAddresses(vm *gce.Instance, ipv6First bool) []corev1.NodeAddress {
	var v4, v6 []corev1.NodeAddress
	for _, nic := range vm.NICs {
		v4 = appendAddress(v4, corev1.NodeInternalIP, nic.InternalIPv4)
		for _, external := range nic.ExternalIPv4 {
			v4 = appendAddress(v4, corev1.NodeExternalIP, external)
		}
		v6 = appendAddress(v6, corev1.NodeInternalIP, nic.IPv6)
	}
	if ipv6First {
		return append(v6, v4...)
	}
	return append(v4, v6...)
}

// appendAddress skips a duplicate, which the API server would refuse, and an empty address.
func appendAddress(addresses []corev1.NodeAddress, kind corev1.NodeAddressType, value string) []corev1.NodeAddress {
	address := corev1.NodeAddress{Type: kind, Address: value}
	if value == "" || slices.Contains(addresses, address) {
		return addresses
	}
	return append(addresses, address)
}

// sameAddresses overlooks the empty ExternalIP that cloud-provider-gcp writes
// for a stopped VM, so that taking over from it changes nothing.
func sameAddresses(have, want []corev1.NodeAddress) bool {
	have = slices.DeleteFunc(slices.Clone(have), func(a corev1.NodeAddress) bool { return a.Address == "" })
	return slices.Equal(have, want)
}
