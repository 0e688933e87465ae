package emulator

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// assignAliasRanges turns each alias range that is only a length, such as "/24",
// into the next block of the secondary range that it names. If the subnetwork
// has no such range, or it is used up, the VM goes without that alias.
func (e *Emulator) assignAliasRanges(nic *compute.NetworkInterface) {
	var assigned []*compute.AliasIpRange
	for _, alias := range nic.AliasIpRanges {
		if length, onlyLength := strings.CutPrefix(alias.IpCidrRange, "/"); onlyLength {
			bits, _ := strconv.Atoi(length)
			alias.IpCidrRange = e.ips.takeBlock(e.secondaryRange(nic.Subnetwork, alias.SubnetworkRangeName), bits)
		}
		if alias.IpCidrRange != "" {
			assigned = append(assigned, alias)
		}
	}
	nic.AliasIpRanges = assigned
}

func (e *Emulator) secondaryRange(subnetwork, name string) (prefix netip.Prefix) {
	if subnet := e.Subnetworks.store.linked(subnetwork); subnet != nil {
		for _, secondary := range subnet.SecondaryIpRanges {
			if secondary.RangeName == name {
				prefix, _ = netip.ParsePrefix(secondary.IpCidrRange)
			}
		}
	}
	return prefix.Masked()
}

// takeBlock returns the next aligned block of an IPv4 range, or "".
func (l ipLedger) takeBlock(within netip.Prefix, bits int) string {
	if !within.Addr().Is4() || bits < within.Bits() || bits > 32 {
		return ""
	}
	size := uint64(1) << (32 - bits)
	offset := (l.aliased[within] + size - 1) / size * size
	if offset+size > 1<<(32-within.Bits()) {
		return ""
	}
	l.aliased[within] = offset + size
	var first [4]byte
	binary.BigEndian.PutUint32(first[:], binary.BigEndian.Uint32(within.Addr().AsSlice())+uint32(offset))
	return netip.PrefixFrom(netip.AddrFrom4(first), bits).String()
}
