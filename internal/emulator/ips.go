package emulator

import (
	"encoding/binary"
	"net/http"
	"net/netip"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

var (
	vmExternalRange = netip.MustParsePrefix("34.128.0.0/9")
	lbExternalRange = netip.MustParsePrefix("198.18.0.0/15")
)

// ipLedger remembers every IP that anything has had, so that none comes back
// by luck and hides that it was lost.
type ipLedger struct {
	seen map[string]bool
	next map[netip.Prefix]netip.Addr
	// aliased counts the IPs of each secondary range that alias ranges have taken.
	aliased map[netip.Prefix]uint64
	// blocks counts the IPv6 ranges that have been given out.
	blocks uint32
}

func newIPLedger() ipLedger {
	return ipLedger{seen: map[string]bool{}, next: map[netip.Prefix]netip.Addr{}, aliased: map[netip.Prefix]uint64{}}
}

// fresh returns the first IP of a range that nothing has had, or "".
func (l ipLedger) fresh(prefix netip.Prefix) string {
	ip, ok := l.next[prefix]
	if !ok {
		ip = prefix.Addr().Next().Next()
	}
	for usable(prefix, ip) && l.seen[ip.String()] {
		ip = ip.Next()
	}
	if l.next[prefix] = ip; !usable(prefix, ip) {
		return ""
	}
	return ip.String()
}

// usable leaves out the first two and last two IPs of a range, which GCE keeps.
func usable(prefix netip.Prefix, ip netip.Addr) bool {
	if !ip.Is4() || !prefix.Contains(ip) {
		return false
	}
	size := uint64(1) << (32 - prefix.Bits())
	offset := uint64(binary.BigEndian.Uint32(ip.AsSlice())) % size
	return offset >= 2 && offset+2 < size
}

// freeIP returns the IP that a range would give next, or "". Only an internal
// range that has run out gives one a second time.
func (e *Emulator) freeIP(prefix netip.Prefix) string {
	ip := e.ips.fresh(prefix)
	if prefix == lbExternalRange || prefix == vmExternalRange || ip != "" && !e.answers.FreedIPsReused {
		return ip
	}
	for ip := prefix.Addr().Next().Next(); usable(prefix, ip); ip = ip.Next() {
		if e.addressOf(ip.String()) == nil && len(e.usersOf(ip.String())) == 0 {
			return ip.String()
		}
	}
	return ""
}

// takeIP records the use of an IP or, for "", of the range's next.
func (e *Emulator) takeIP(ip string, prefix netip.Prefix) string {
	if ip == "" {
		ip = e.freeIP(prefix)
	}
	e.ips.seen[ip] = true
	return ip
}

// rangeFor takes a rule's scheme or an address's type.
func (e *Emulator) rangeFor(scheme, subnetwork string) netip.Prefix {
	if scheme == external {
		return lbExternalRange
	}
	return e.internalRange(subnetwork)
}

// checkAvailable refuses an IP outside a range or, for "", a range that is full.
func (e *Emulator) checkAvailable(field, ip string, prefix netip.Prefix) error {
	if ip == "" && e.freeIP(prefix) == "" {
		return badRequest("ipSpaceExhausted", "IP_SPACE_EXHAUSTED", "IP space of '"+prefix.String()+"' is exhausted.")
	}
	if parsed, _ := netip.ParseAddr(ip); ip != "" && !usable(prefix, parsed) {
		return invalid(field, ip, "Requested internal IP is outside the usable range of the subnetwork, "+prefix.String()+".")
	}
	return nil
}

// addressOf returns the address that reserves an IP, or nil.
func (e *Emulator) addressOf(ip string) *compute.Address {
	if found := e.Addresses.store.where(func(a *compute.Address) bool { return sameIP(a.Address, ip) }); len(found) > 0 {
		return found[0]
	}
	return nil
}

// checkNotReserving refuses the use of an IP whose address is still being inserted.
func (e *Emulator) checkNotReserving(ip string) error {
	for k, r := range e.Addresses.store.unready {
		if sameIP(r.value.Address, ip) {
			return notReady(k)
		}
	}
	return nil
}

func (e *Emulator) rulesOn(ip string) []*compute.ForwardingRule {
	return e.ForwardingRules.store.where(func(rule *compute.ForwardingRule) bool { return sameIP(rule.IPAddress, ip) })
}

func (e *Emulator) vmsOn(ip string) []string {
	return e.Instances.store.links(func(vm *compute.Instance) bool { return slices.Contains(ipsOf(vm), ip) })
}

// usersOf returns the links of the rules and VMs that hold an IP.
func (e *Emulator) usersOf(ip string) []string {
	return append(e.ForwardingRules.store.links(func(rule *compute.ForwardingRule) bool { return sameIP(rule.IPAddress, ip) }), e.vmsOn(ip)...)
}

func ipsOf(vm *compute.Instance) (ips []string) {
	for _, nic := range vm.NetworkInterfaces {
		ips = append(ips, nic.NetworkIP)
		for _, access := range nic.AccessConfigs {
			ips = append(ips, access.NatIP)
		}
	}
	return ips
}

func ipInUse(ip string) error {
	return refuse(http.StatusConflict, "ipInUseByAnotherResource", "IP_IN_USE_BY_ANOTHER_RESOURCE", "IP '"+ip+"' is already being used by another resource.")
}
