package nodevm

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// reported holds the IP addresses that a Node says it has. Since Kubernetes 1.29 a
// kubelet without --node-ip reports none.
type reported struct {
	ips []netip.Addr
	// configured means that they come from --node-ip, and are not the kubelet's guess.
	configured bool
}

func reportedBy(node *corev1.Node) reported {
	provided, _ := ProvidedIPs(node)
	ips := parseIPs(strings.Split(provided, ",")...)
	if len(ips) > 0 {
		return reported{ips: ips, configured: true}
	}
	for _, address := range node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			ips = append(ips, parseIPs(address.Address)...)
		}
	}
	return reported{ips: ips}
}

// matches reports whether the VM, which may be nil, has one of the addresses.
func (r reported) matches(vm *gce.Instance) bool {
	return len(r.ips) > 0 && slices.ContainsFunc(ipsOf(vm), func(ip netip.Addr) bool { return slices.Contains(r.ips, ip) })
}

// contradicts reports whether both the Node and the VM have addresses, and share none.
func (r reported) contradicts(vm *gce.Instance) bool {
	return len(r.ips) > 0 && len(ipsOf(vm)) > 0 && !r.matches(vm)
}

func ipsOf(vm *gce.Instance) (ips []netip.Addr) {
	if vm == nil {
		return nil
	}
	for _, nic := range vm.NICs {
		ips = slices.Concat(ips, parseIPs(nic.InternalIPv4, nic.IPv6), parseIPs(nic.ExternalIPv4...))
	}
	return ips
}

// parseIPs leaves out a text that is not the address of a host.
func parseIPs(texts ...string) (ips []netip.Addr) {
	for _, text := range texts {
		if ip, err := netip.ParseAddr(text); err == nil && !ip.IsUnspecified() {
			ips = append(ips, ip)
		}
	}
	return ips
}
