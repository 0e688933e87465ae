package gce

import (
	"hash/maphash"
	"iter"
	"maps"
	"slices"
	"sync"
	"weak"

	"google.golang.org/api/compute/v1"
)

// MaxMembersPerCall is the most VMs that one call may add to or remove from a pool or group.
const MaxMembersPerCall = 1000

// Members is an immutable set of VMs. Equal sets from one Client are the same
// pointer, so 500 pools of the same 5,000 VMs are stored, changed and compared once.
type Members struct {
	sorted []Key
	digest digest
	sets   *memberSets
}

// Len returns the number of members.
func (m *Members) Len() int { return len(m.sorted) }

// All yields the members in the order of their keys.
func (m *Members) All() iter.Seq[Key] { return slices.Values(m.sorted) }

// Has reports whether the VM is a member.
func (m *Members) Has(vm Key) bool {
	_, found := slices.BinarySearchFunc(m.sorted, vm, Key.Compare)
	return found
}

// With returns the set with these VMs added.
func (m *Members) With(vms []Key) *Members {
	added := slices.DeleteFunc(distinct(vms), m.Has)
	return m.sets.intern(m.digest.toggle(m.sets, added), func() []Key {
		return distinct(slices.Concat(m.sorted, added))
	})
}

// Without returns the set with these VMs removed.
func (m *Members) Without(vms []Key) *Members {
	removed := &Members{sorted: slices.DeleteFunc(distinct(vms), func(vm Key) bool { return !m.Has(vm) })}
	return m.sets.intern(m.digest.toggle(m.sets, removed.sorted), func() []Key {
		return slices.DeleteFunc(slices.Clone(m.sorted), removed.Has)
	})
}

// NewMembers returns a set that shares nothing with those of a Client.
func NewMembers(vms ...Key) *Members { return newMemberSets().of(vms) }

func distinct(vms []Key) []Key {
	return slices.Compact(slices.SortedFunc(slices.Values(vms), Key.Compare))
}

// digest identifies a set by 128 bits, whatever the order of its members.
type digest [2]uint64

// toggle returns the digest with each of the VMs added, or removed if it was in.
func (d digest) toggle(sets *memberSets, vms []Key) digest {
	for _, vm := range vms {
		for i, seed := range sets.seeds {
			d[i] ^= maphash.Comparable(seed, vm)
		}
	}
	return d
}

// memberSets remembers the sets that are in use.
type memberSets struct {
	seeds [len(digest{})]maphash.Seed

	mu   sync.Mutex
	live map[digest]weak.Pointer[Members]
}

func newMemberSets() *memberSets {
	return &memberSets{
		seeds: [...]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		live:  map[digest]weak.Pointer[Members]{},
	}
}

func (s *memberSets) of(vms []Key) *Members {
	vms = distinct(vms)
	return s.intern(digest{}.toggle(s, vms), func() []Key { return mapEach(vms, Key.interned) })
}

// fromLinks returns the set of the VMs at these URLs. It leaves out a URL that it cannot parse, so that we never
// try to remove that member.
func (s *memberSets) fromLinks(links []string) *Members {
	vms := make([]Key, 0, len(links))
	for _, link := range links {
		if vm, err := parseLink(link); err == nil {
			vms = append(vms, vm)
		}
	}
	return s.of(vms)
}

func (s *memberSets) intern(id digest, build func() []Key) *Members {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.live[id].Value(); known != nil {
		return known
	}
	maps.DeleteFunc(s.live, func(_ digest, set weak.Pointer[Members]) bool { return set.Value() == nil })
	set := &Members{sorted: build(), digest: id, sets: s}
	s.live[id] = weak.Make(set)
	return set
}

func instanceReferences(vms []Key) []*compute.InstanceReference {
	return mapEach(vms, func(vm Key) *compute.InstanceReference {
		return &compute.InstanceReference{Instance: vm.link("instances")}
	})
}
