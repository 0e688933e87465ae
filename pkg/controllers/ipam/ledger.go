package ipam

import (
	"fmt"
	"net/netip"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// nodeRef tells a Node from a successor of the same name.
type nodeRef struct {
	name string
	uid  types.UID
}

func refOf(node *corev1.Node) nodeRef { return nodeRef{node.Name, node.UID} }

// ledger knows who has, or may have, which range.
type ledger struct {
	// wake is called for each Node that may now get a range, or whose overlaps have changed.
	wake func(nodeRef)

	mu    sync.Mutex
	pools []*pool
	taken claims
	// claimed indexes taken by Node. It includes offers that were superseded.
	claimed map[nodeRef][]netip.Prefix
	// assigned is what Nodes are known to have, and offered what they were last sent.
	assigned, offered map[nodeRef][]netip.Prefix
	waiting           map[nodeRef]bool
}

func newLedger(opts RangeOptions, wake func(nodeRef)) *ledger {
	l := &ledger{
		wake: wake, taken: opts.serviceClaims(), claimed: map[nodeRef][]netip.Prefix{},
		assigned: map[nodeRef][]netip.Prefix{}, offered: map[nodeRef][]netip.Prefix{}, waiting: map[nodeRef]bool{},
	}
	for _, cluster := range opts.ClusterCIDRs {
		mask, _ := opts.mask(cluster)
		l.pools = append(l.pools, newPool(cluster, mask))
	}
	return l
}

// offer reserves a block of each pool, or nothing. The blocks stay reserved until the Node
// is gone or has ranges, since a patch that seemed to fail may still be applied.
func (l *ledger) offer(node nodeRef) (blocks []netip.Prefix, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if standing, ok := l.offered[node]; ok && len(l.taken.conflicts(node, standing)) == 0 {
		return standing, nil
	}
	for _, pool := range l.pools {
		block, found := pool.peek(l.taken)
		if !found {
			l.waiting[node] = true
			return nil, fmt.Errorf("--cluster-cidr=%s has no free /%d", pool.cluster, pool.first.Bits())
		}
		blocks = append(blocks, block)
	}
	for i, block := range blocks {
		l.pools[i].next = l.pools[i].after(block)
	}
	l.claim(node, blocks)
	l.offered[node] = blocks
	delete(l.waiting, node)
	return blocks, nil
}

// record notes the ranges that a Node has, whoever gave them. They never change.
func (l *ledger) record(node nodeRef, ranges []netip.Prefix) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.assigned[node]; known {
		return
	}
	l.assigned[node] = ranges
	l.setClaims(node, ranges)
	l.wake(node)
	l.wakeConflicting(node)
}

// release frees all that a Node had or was offered.
func (l *ledger) release(node nodeRef) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wakeConflicting(node)
	delete(l.assigned, node)
	l.setClaims(node, nil)
}

// lookUp returns a Node's ranges, and those of other Nodes and the Services that overlap them.
func (l *ledger) lookUp(node nodeRef) (ranges []netip.Prefix, overlaps []claim, assigned bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ranges, assigned = l.assigned[node]
	return ranges, slices.DeleteFunc(l.taken.conflicts(node, ranges), func(other claim) bool {
		_, onlyOffered := l.offered[other.holder]
		return onlyOffered
	}), assigned
}

// The methods below need the lock.

func (l *ledger) claim(node nodeRef, ranges []netip.Prefix) {
	for _, held := range ranges {
		l.taken.add(claim{held, node})
		l.claimed[node] = append(l.claimed[node], held)
	}
}

// setClaims replaces a Node's claims with these. If that frees a range, it wakes the Nodes that wait for one.
func (l *ledger) setClaims(node nodeRef, ranges []netip.Prefix) {
	delete(l.waiting, node)
	delete(l.offered, node)
	old := l.claimed[node]
	l.taken.drop(node, old)
	delete(l.claimed, node)
	l.claim(node, ranges)
	if slices.ContainsFunc(old, func(held netip.Prefix) bool { return !slices.Contains(ranges, held) }) {
		for waiter := range l.waiting {
			l.wake(waiter)
		}
		clear(l.waiting)
	}
}

func (l *ledger) wakeConflicting(node nodeRef) {
	for _, other := range l.taken.conflicts(node, l.assigned[node]) {
		if other.holder != (nodeRef{}) {
			l.wake(other.holder)
		}
	}
}
