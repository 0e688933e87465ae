// Package hosts works out which VMs belong behind the cluster's load
// balancers, once for all Services.
package hosts

import (
	"errors"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Host is what one eligible Node contributes to the Set.
type Host struct {
	Node string
	// VM is nil while it is not known.
	VM *gce.Instance
	// Tag is the VM's firewall target tag, if it has one that we can use.
	Tag string
	// LikelyVMName is the name that an unknown VM probably has. Empty means that it could have any.
	LikelyVMName string
	// Unresolvable means that the VM will stay unknown until somebody acts, as when the providerID is malformed.
	Unresolvable bool
	// ReadError is set if the VM is unknown because GCE's reads fail. It is text so that Hosts can be compared.
	ReadError string
	// SlowRead means that the VM is unknown because a read takes long.
	SlowRead bool
	// Since is when the Node was first seen with this VM.
	Since time.Time
}

// Set is an immutable snapshot of the hosts.
type Set struct {
	// Hosts are those whose VM is known, in the order of the VMs' keys.
	Hosts []Host
	// ReplacedAt is when a host's VM was last seen to have been replaced.
	ReplacedAt time.Time

	// vms holds the index of each VM in Hosts.
	vms map[gce.Key]int
	// unknownVMs holds the LikelyVMName of each host whose VM is not known.
	unknownVMs sets.Set[string]
	partial    bool
	slowRead   bool
	readError  string
	zones      map[string][]Host
	subnets    sets.Set[gce.Key]
	// subnetsByZone and ipv6Subnets are sorted. stacks counts the hosts by the IP families that they have.
	subnetsByZone map[string][]gce.Key
	ipv6Subnets   []gce.Key
	stacks        map[Families]int
	networks      sets.Set[string]
	tags          tagChoice

	mu sync.Mutex
	// diffs caches Diff. Pools with equal members share one *gce.Members, so it is computed once for all of them.
	diffs map[*gce.Members]Diff
}

// NewSet returns the Set of these hosts. fixedTags, if any, replace those of the VMs.
func NewSet(hosts []Host, fixedTags []string) *Set {
	s := &Set{vms: map[gce.Key]int{}, unknownVMs: sets.New[string](), diffs: map[*gce.Members]Diff{}}
	for _, host := range hosts {
		if host.VM == nil {
			s.unknownVMs.Insert(host.LikelyVMName)
			s.partial = s.partial || !host.Unresolvable
			s.slowRead = s.slowRead || host.SlowRead
			s.readError = max(s.readError, host.ReadError) // Any one will do, if it is the same each time.
		} else if !s.has(host.VM.Key) {
			s.vms[host.VM.Key] = 0
			s.Hosts = append(s.Hosts, host)
		}
	}
	slices.SortFunc(s.Hosts, func(a, b Host) int { return a.VM.Compare(b.VM.Key) })
	s.zones, s.subnets, s.networks = map[string][]Host{}, sets.New[gce.Key](), sets.New[string]()
	s.subnetsByZone, s.stacks = map[string][]gce.Key{}, map[Families]int{}
	for i, host := range s.Hosts {
		zone, subnet, families := host.VM.Zone, subnetOf(host.VM), familiesOf(host.VM)
		s.vms[host.VM.Key], s.zones[zone] = i, append(s.zones[zone], host)
		s.subnets.Insert(subnet)
		s.subnetsByZone[zone] = withKey(s.subnetsByZone[zone], subnet)
		if s.stacks[families]++; families.IPv6 {
			s.ipv6Subnets = withKey(s.ipv6Subnets, subnet)
		}
		for _, nic := range host.VM.NICs {
			s.networks.Insert(nic.Network.Name)
		}
	}
	s.tags = chooseTags(s.Hosts, fixedTags, s.Partial())
	return s
}

// withKey adds a key to sorted keys, unless it is there.
func withKey(keys []gce.Key, key gce.Key) []gce.Key {
	if i, found := slices.BinarySearchFunc(keys, key, gce.Key.Compare); !found {
		return slices.Insert(keys, i, key)
	}
	return keys
}

func (s *Set) has(vm gce.Key) bool {
	_, isHost := s.vms[vm]
	return isHost
}

// Host returns the host that has this VM.
func (s *Set) Host(vm gce.Key) (host Host, isHost bool) {
	if i, isHost := s.vms[vm]; isHost {
		return s.Hosts[i], true
	}
	return Host{}, false
}

// Partial reports whether some Node's VM has yet to be read.
func (s *Set) Partial() bool { return s.partial }

// ReadErr returns why some Node's VM cannot be read, or nil.
func (s *Set) ReadErr() error {
	if s.readError == "" {
		return nil
	}
	return errors.New(s.readError)
}

// SlowRead reports whether some Node's VM is unknown because a read takes long.
func (s *Set) SlowRead() bool { return s.slowRead }

// Subnets returns the hosts' subnets, sorted. The zero Key stands for a legacy network.
func (s *Set) Subnets() []gce.Key { return slices.SortedFunc(maps.Keys(s.subnets), gce.Key.Compare) }

// SubnetsIn is Subnets for one zone. Do not modify the result.
func (s *Set) SubnetsIn(zone string) []gce.Key { return s.subnetsByZone[zone] }

// IPv6Subnets is Subnets for the hosts that have IPv6. Do not modify the result.
func (s *Set) IPv6Subnets() []gce.Key { return s.ipv6Subnets }

// InNetwork reports whether some host has a NIC in the network of this name.
func (s *Set) InNetwork(name string) bool { return s.networks.Has(name) }

// keeps reports whether a member stays in its pool or group. It does if it is a host, if it may
// be the VM of a Node whose VM is not known yet, or if no host is known that could take its place.
func (s *Set) keeps(vm gce.Key) bool {
	return s.has(vm) || s.unknownVMs.Has(vm.Name) || s.unknownVMs.Has("") || (s.partial && len(s.Hosts) == 0)
}

// InZone returns the hosts of one zone.
func (s *Set) InZone(zone string) []Host { return s.zones[zone] }

// Zones returns the zones that hold a host, sorted.
func (s *Set) Zones() []string { return slices.Sorted(maps.Keys(s.zones)) }

// Count returns how many of the members are hosts.
func (s *Set) Count(members *gce.Members) int { return len(s.Hosts) - len(s.Diff(members).Add) }

// Diff is what a pool or group needs. Its slices are shared: do not modify them.
type Diff struct{ Add, Remove []gce.Key }

var digestSeed = maphash.MakeSeed()

// Digest is the same for equal Diffs.
func (d Diff) Digest() uint64 {
	var hash maphash.Hash
	hash.SetSeed(digestSeed)
	maphash.WriteComparable(&hash, len(d.Add))
	for _, vm := range slices.Concat(d.Add, d.Remove) {
		maphash.WriteComparable(&hash, vm)
	}
	return hash.Sum64()
}

// Diff compares a target pool's members with the hosts.
func (s *Set) Diff(members *gce.Members) Diff {
	s.mu.Lock()
	defer s.mu.Unlock()
	diff, known := s.diffs[members]
	if !known {
		diff = Diff{Add: missing(s.Hosts, members), Remove: s.unwanted(members)}
		s.diffs[members] = diff
	}
	return diff
}

func missing(hosts []Host, members *gce.Members) []gce.Key {
	var vms []gce.Key
	for _, host := range hosts {
		if !members.Has(host.VM.Key) {
			vms = append(vms, host.VM.Key)
		}
	}
	return vms
}

func (s *Set) unwanted(members *gce.Members) []gce.Key {
	var vms []gce.Key
	for vm := range members.All() {
		if !s.keeps(vm) {
			vms = append(vms, vm)
		}
	}
	return vms
}
