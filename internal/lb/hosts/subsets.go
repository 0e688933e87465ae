package hosts

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Families are the IP families that a VM has, or that a load balancer serves.
type Families struct{ IPv4, IPv6 bool }

var dualStack = Families{IPv4: true, IPv6: true}

func familiesOf(vm *gce.Instance) Families {
	if len(vm.NICs) == 0 {
		return Families{}
	}
	return Families{vm.NICs[0].InternalIPv4 != "", vm.NICs[0].IPv6 != ""}
}

// SubsetRules say which hosts belong in the endpoint groups of one Service.
type SubsetRules struct {
	// Seed gives each Service its own order of preference, so that the subsets of many spread over all hosts.
	Seed     string
	Families Families
	// The subset is filled up to Least hosts, and cut down only if it has more than Most.
	Least, Most int
	// Nodes, unless nil, names the only Nodes to choose from.
	Nodes sets.Set[string]
	// Draining holds the VMs that are no hosts any more, but stay for as long as they are members.
	Draining   sets.Set[gce.Key]
	Exclusions *Exclusions
}

// EndpointDiff is what one endpoint group needs.
type EndpointDiff struct {
	// Remove holds the members that do not belong, and Surplus those that only make way for others.
	Add, Remove, Surplus []gce.Endpoint
}

// share is one group's part of a subset.
type share struct {
	// members are those that may stay, and size is how many the group is to have.
	members []gce.Endpoint
	size    int
	// singleStack holds the members that serve only one of two families, where enough hosts serve both.
	singleStack []gce.Endpoint
	// spare yields the hosts that could be added. They are counted only if that is needed, so a full subset costs no pass over them.
	spare      iter.Seq[gce.Endpoint]
	spareCount func() int
	diff       EndpointDiff
}

func (s *share) canGrow() bool {
	return s.size < len(s.members) || s.size < len(s.members)+s.spareCount()
}

// PlanSubset returns what each group needs, and the size that the subset then has.
//
// A member stays for as long as it can, so a joining Node changes nothing once every zone has its
// share. Shares count as even while they differ by one, or the odd member would move from zone to zone.
func (s *Set) PlanSubset(groups []*gce.EndpointGroup, rules SubsetRules) (diffs []EndpointDiff, size int) {
	shares := make([]*share, len(groups))
	for i, group := range groups {
		shares[i] = s.shareOf(group, rules)
		size += shares[i].size
	}
	for ; size > rules.Most; size-- {
		largest(shares).size--
	}
	for ; size < rules.Least; size++ {
		next := smallestToGrow(shares, rules.Least)
		if next == nil {
			break
		}
		next.size++
	}
	for size > 0 {
		from := largest(shares)
		to := smallestToGrow(shares, from.size-1)
		if to == nil {
			break
		}
		from.size, to.size = from.size-1, to.size+1
	}
	for _, share := range shares {
		diff := share.choose(rules.Seed)
		// They serve their one family until the subset has all the dual-stack hosts that it can get.
		if size >= min(rules.Least, s.stacks[dualStack]) {
			diff.Surplus = append(diff.Surplus, share.singleStack...)
		}
		diffs = append(diffs, diff)
	}
	return diffs, size
}

func largest(shares []*share) *share {
	return slices.MaxFunc(shares, func(a, b *share) int { return cmp.Compare(a.size, b.size) })
}

// smallestToGrow returns the smallest share that is below a size and has a host to spare, or nil.
func smallestToGrow(shares []*share, below int) (smallest *share) {
	for _, s := range shares {
		if s.size < below && s.canGrow() {
			smallest, below = s, s.size
		}
	}
	return smallest
}

func (s *Set) shareOf(group *gce.EndpointGroup, rules SubsetRules) *share {
	share, listed := &share{}, sets.New(group.VMs()...)
	for _, member := range group.Endpoints {
		switch host, isHost := s.Host(member.VM); {
		case !s.stays(member, group, rules):
			share.diff.Remove = append(share.diff.Remove, member)
		case isHost && familiesOf(host.VM) != Families{} && s.passedOver(host, rules):
			share.singleStack = append(share.singleStack, member)
		default:
			share.members = append(share.members, member)
		}
	}
	share.size = len(share.members)
	share.spare = func(yield func(gce.Endpoint) bool) {
		for _, host := range s.InZone(group.Zone) {
			// A VM that is listed with an old IP can be attached again only once that endpoint has gone.
			free := !listed.Has(host.VM.Key) && !rules.Exclusions.Excludes(host.VM.Key)
			if free && qualifies(host, group, rules) && !s.passedOver(host, rules) && !yield(host.VM.Endpoint()) {
				return
			}
		}
	}
	share.spareCount = sync.OnceValue(func() (count int) {
		for range share.spare {
			count++
		}
		return count
	})
	return share
}

func (s *Set) stays(member gce.Endpoint, group *gce.EndpointGroup, rules SubsetRules) bool {
	host, isHost := s.Host(member.VM)
	switch {
	case !isHost:
		return s.keeps(member.VM) || rules.Draining.Has(member.VM)
	case familiesOf(host.VM) == Families{}:
		return true // The VM is starting, and may get the same IP again.
	default:
		sameVM := member.IP == "" || member.IP == host.VM.NICs[0].InternalIPv4 || member.IP == gce.NormalIP(host.VM.NICs[0].IPv6)
		return sameVM && qualifies(host, group, rules)
	}
}

func qualifies(host Host, group *gce.EndpointGroup, rules SubsetRules) bool {
	if (rules.Nodes != nil && !rules.Nodes.Has(host.Node)) || subnetOf(host.VM).Name != group.Subnet.Name {
		return false
	}
	has, needs := familiesOf(host.VM), rules.Families
	return (has.IPv4 && needs.IPv4) || (has.IPv6 && needs.IPv6)
}

// passedOver reports whether a dual-stack load balancer can do without a host that lacks a family. That
// takes enough dual-stack hosts to fill the subset, or as many as have IPv4 alone, so that the first few
// of a cluster that is being migrated do not get all the traffic. A Local Service needs every Node with a Pod.
func (s *Set) passedOver(host Host, rules SubsetRules) bool {
	enough := max(1, min(rules.Least, s.stacks[Families{IPv4: true}]))
	return rules.Families == dualStack && rules.Nodes == nil && familiesOf(host.VM) != dualStack && s.stacks[dualStack] >= enough
}

// choose fills vacancies with the hosts that the seed prefers, and gives up those that it likes least.
func (s *share) choose(seed string) EndpointDiff {
	switch change := s.size - len(s.members); {
	case change > 0:
		s.diff.Add = preferred(s.spare, change, seed)
	case change < 0:
		s.diff.Surplus = preferred(slices.Values(s.members), len(s.members), seed)[s.size:]
	}
	return s.diff
}

// preferred returns the first few in the seed's order. It holds no more than those, since hundreds
// of Services may be choosing from thousands of hosts at once.
func preferred(endpoints iter.Seq[gce.Endpoint], count int, seed string) (best []gce.Endpoint) {
	var ranks []uint64
	for endpoint := range endpoints {
		sum := sha256.Sum256([]byte(endpoint.VM.Name + ":" + seed))
		rank := binary.BigEndian.Uint64(sum[:])
		if i, _ := slices.BinarySearch(ranks, rank); i < count {
			kept := min(len(best)+1, count)
			ranks, best = slices.Insert(ranks, i, rank)[:kept], slices.Insert(best, i, endpoint)[:kept]
		}
	}
	return best
}
