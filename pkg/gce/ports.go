package gce

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const lastPort = 65535

// PortRange is a run of ports of one protocol, such as "tcp".
type PortRange struct {
	Protocol    string
	First, Last int
}

// AllPorts returns the whole range of a protocol.
func AllPorts(protocol string) PortRange { return PortRange{protocol, 1, lastPort} }

// Span returns "80" or "80-90".
func (p PortRange) Span() string {
	if p.First == p.Last {
		return strconv.Itoa(p.First)
	}
	return strconv.Itoa(p.First) + "-" + strconv.Itoa(p.Last)
}

// Overlaps reports whether the ranges have a port in common.
func (p PortRange) Overlaps(other PortRange) bool {
	sameProtocol := p.Protocol == other.Protocol || p.Protocol == EveryProtocol || other.Protocol == EveryProtocol
	return sameProtocol && p.First <= other.Last && other.First <= p.Last
}

// CountPorts returns how many ports the ranges hold.
func CountPorts(ranges []PortRange) (count int) {
	for _, run := range ranges {
		count += run.Last - run.First + 1
	}
	return count
}

// MergePorts returns the same ports in normal form: sorted, in the fewest ranges.
func MergePorts(ranges ...PortRange) []PortRange {
	var merged []PortRange
	for _, next := range slices.SortedFunc(slices.Values(ranges), comparePorts) {
		if last := len(merged) - 1; last >= 0 && merged[last].Protocol == next.Protocol && next.First <= merged[last].Last+1 {
			merged[last].Last = max(merged[last].Last, next.Last)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func comparePorts(a, b PortRange) int {
	return cmp.Or(strings.Compare(a.Protocol, b.Protocol), a.First-b.First)
}

// parsePorts reads spans such as "80" and "80-90". None at all means every port.
func parsePorts(protocol string, spans []string) []PortRange {
	protocol = protocolName(protocol)
	if len(spans) == 0 {
		return []PortRange{AllPorts(protocol)}
	}
	return mapEach(spans, func(span string) PortRange {
		first, last, _ := strings.Cut(span, "-")
		ports := PortRange{Protocol: protocol}
		// A span that is no number becomes port 0, which equals nothing that we want.
		ports.First, _ = strconv.Atoi(first)
		ports.Last, _ = strconv.Atoi(cmp.Or(last, first))
		return ports
	})
}

func protocolName(nameOrNumber string) string {
	switch nameOrNumber {
	case "6":
		return "tcp"
	case "17":
		return "udp"
	default:
		return strings.ToLower(nameOrNumber)
	}
}
