package gce

import (
	"net/netip"
	"strings"
)

// An IPv6 address or forwarding rule holds a /96. We name it by its first IP, in the shortest spelling.

const (
	ipv6Version     = "IPV6"
	ipv6BlockBits   = 96
	ipv6BlockSuffix = "/96"
)

// NormalIP spells an IP as this package does. Text that is no IP is returned as it is.
func NormalIP(text string) string {
	if ip, err := netip.ParseAddr(strings.TrimSuffix(text, ipv6BlockSuffix)); err == nil && ip.Is6() {
		return ip.String()
	}
	return text
}

// Destination returns a load balancer's IP as it stands in Firewall.Destinations.
func Destination(ip string) string {
	if strings.Contains(ip, ":") {
		return normalCIDR(ip + ipv6BlockSuffix)
	}
	return ip
}
