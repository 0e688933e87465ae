package ipam

import (
	"net/netip"
	"slices"
)

// claim keeps a range from being given out. The zero holder stands for the Services.
type claim struct {
	netip.Prefix
	holder nodeRef
}

// claims are sorted by first address, and may overlap. Only what is taken is
// stored, so the size of the cluster's range costs nothing.
type claims []claim

// from returns the index of the first claim that starts at an address or after it.
func (c claims) from(address netip.Addr) int {
	at, _ := slices.BinarySearchFunc(c, address, func(held claim, address netip.Addr) int { return held.Addr().Compare(address) })
	return at
}

func (c *claims) add(added claim) { *c = slices.Insert(*c, c.from(added.Addr()), added) }

func (c *claims) drop(holder nodeRef, ranges []netip.Prefix) {
	for _, own := range ranges {
		start := c.from(own.Addr())
		if i := slices.Index((*c)[start:], claim{own, holder}); i >= 0 {
			*c = slices.Delete(*c, start+i, start+i+1)
		}
	}
}

// overlapping returns the claims around a range, and then those within it.
func (c claims) overlapping(block netip.Prefix) (found []claim) {
	var searched netip.Addr
	for bits := range block.Bits() {
		start := netip.PrefixFrom(block.Addr(), bits).Masked().Addr()
		if start == searched || start == block.Addr() {
			continue
		}
		searched = start
		for i := c.from(start); i < len(c) && c[i].Addr() == start; i++ {
			if c[i].Contains(block.Addr()) {
				found = append(found, c[i])
			}
		}
	}
	for i := c.from(block.Addr()); i < len(c) && block.Contains(c[i].Addr()); i++ {
		found = append(found, c[i])
	}
	return found
}

// conflicts returns the claims of others that overlap a holder's ranges.
func (c claims) conflicts(holder nodeRef, ranges []netip.Prefix) (found []claim) {
	for _, own := range ranges {
		found = append(found, c.overlapping(own)...)
	}
	return slices.DeleteFunc(found, func(held claim) bool { return held.holder == holder })
}

// pool cuts one family's cluster range into blocks. It hands them out round-robin, so that
// a freed block is reused as late as possible.
type pool struct {
	cluster     netip.Prefix
	first, next netip.Prefix
}

func newPool(cluster netip.Prefix, mask int) *pool {
	first := netip.PrefixFrom(cluster.Masked().Addr(), mask)
	return &pool{cluster: cluster, first: first, next: first}
}

func (p *pool) peek(taken claims) (block netip.Prefix, found bool) {
	if block, found = p.freeFrom(p.next, taken); found {
		return block, true
	}
	return p.freeFrom(p.first, taken)
}

func (p *pool) freeFrom(block netip.Prefix, taken claims) (netip.Prefix, bool) {
	for p.cluster.Contains(block.Addr()) {
		obstacles := taken.overlapping(block)
		if len(obstacles) == 0 {
			return block, true
		}
		block = p.after(obstacles[0].Prefix)
	}
	return block, false
}

// after returns the first block past a range. It is invalid where the addresses end.
func (p *pool) after(taken netip.Prefix) netip.Prefix {
	mask := p.first.Bits()
	last := taken.Addr().AsSlice()
	for bit := min(taken.Bits(), mask); bit < 8*len(last); bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
	}
	address, _ := netip.AddrFromSlice(last)
	return netip.PrefixFrom(address.Next(), mask)
}
