package hosts

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// MaxGroupSize is where cloud-provider-gcp stops filling a group. GCE would take
// 2,000, but an internal load balancer sends traffic to 250 VMs at most.
const MaxGroupSize = 1000

// GroupRules narrow the choice of a group's members.
type GroupRules struct {
	// Borrowed are somebody else's groups that we use as backends. Their members stay out of our group.
	Borrowed   []*gce.InstanceGroup
	Exclusions *Exclusions
	// Preferred names the Nodes to choose first. It is called only if there are too many.
	Preferred func() sets.Set[string]
}

func (r GroupRules) borrowed(vm gce.Key) bool {
	return slices.ContainsFunc(r.Borrowed, func(group *gce.InstanceGroup) bool { return group.Members.Has(vm) })
}

func (r GroupRules) evicted(vm gce.Key) bool {
	exclusion, excluded := r.Exclusions.Of(vm)
	return excluded && exclusion.Evicted
}

// GroupPlan is what one zone's instance group needs.
type GroupPlan struct {
	Diff
	// OtherSubnet holds the hosts that cannot join, since a group spans one subnet.
	OtherSubnet []Host
	// Excluded holds the hosts that GCE has refused to have in the group. Those that are due for another try are in Add too.
	Excluded []ExcludedHost
	// Full means that some hosts are left out for lack of room.
	Full bool
}

// ExcludedHost is a host, and why it is kept out of its group.
type ExcludedHost struct {
	Host
	Exclusion
}

// PlanGroup compares a group with its zone's hosts. If they do not all fit, a member is
// removed only to make room for a preferred host, so that the choice is stable.
func (s *Set) PlanGroup(group *gce.InstanceGroup, rules GroupRules) GroupPlan {
	fit, plan := s.candidates(group, rules)
	room := MaxGroupSize
	for vm := range group.Members.All() {
		if !s.keeps(vm) || rules.borrowed(vm) || rules.evicted(vm) {
			plan.Remove = append(plan.Remove, vm)
		} else if !s.has(vm) {
			room = max(room-1, 0)
		}
	}
	plan.Full = len(fit) > room
	if plan.Full {
		rank(fit, group.Members, rules.Preferred())
	}
	for i, host := range fit {
		if member := group.Members.Has(host.VM.Key); i < room && !member {
			plan.Add = append(plan.Add, host.VM.Key)
		} else if i >= room && member {
			plan.Remove = append(plan.Remove, host.VM.Key)
		}
	}
	return plan
}

// candidates returns the hosts that are in the group or could be, and a plan that lists the others.
func (s *Set) candidates(group *gce.InstanceGroup, rules GroupRules) (fit []Host, plan GroupPlan) {
	borrowed := func(h Host) bool { return rules.borrowed(h.VM.Key) }
	hosts := slices.DeleteFunc(slices.Clone(s.InZone(group.Zone)), borrowed)
	subnet := groupSubnet(group, hosts)
	for _, host := range hosts {
		exclusion, excluded := rules.Exclusions.Of(host.VM.Key)
		stays := group.Members.Has(host.VM.Key) && !rules.evicted(host.VM.Key)
		if !stays && exclusion.Reason != nil {
			plan.Excluded = append(plan.Excluded, ExcludedHost{host, exclusion})
		}
		switch {
		case stays:
			fit = append(fit, host)
		case excluded:
		case subnetOf(host.VM) != subnet:
			plan.OtherSubnet = append(plan.OtherSubnet, host)
		default:
			fit = append(fit, host)
		}
	}
	return fit, plan
}

// rank puts preferred hosts first, and among equals the members.
func rank(hosts []Host, members *gce.Members, preferred sets.Set[string]) {
	priority := func(host Host) (weight int) {
		if preferred.Has(host.Node) {
			weight += 2
		}
		if members.Has(host.VM.Key) {
			weight++
		}
		return weight
	}
	slices.SortStableFunc(hosts, func(a, b Host) int { return priority(b) - priority(a) })
}

// groupSubnet returns the subnet that the group is bound to, or else the one with most hosts.
func groupSubnet(group *gce.InstanceGroup, hosts []Host) gce.Key {
	if group.Subnet != (gce.Key{}) {
		return group.Subnet
	}
	if i := slices.IndexFunc(hosts, func(h Host) bool { return group.Members.Has(h.VM.Key) }); i >= 0 {
		return subnetOf(hosts[i].VM)
	}
	var commonest gce.Key
	counts := map[gce.Key]int{}
	for _, host := range hosts {
		subnet := subnetOf(host.VM)
		counts[subnet]++
		if counts[subnet] > counts[commonest] {
			commonest = subnet
		}
	}
	return commonest
}

func subnetOf(vm *gce.Instance) gce.Key {
	if len(vm.NICs) == 0 {
		return gce.Key{}
	}
	return vm.NICs[0].Subnet
}

// Borrow returns those of somebody else's groups that hold a host. A VM can be in
// only one load-balanced group, so these must serve as backends as they are.
func (s *Set) Borrow(groups []*gce.InstanceGroup) []*gce.InstanceGroup {
	lacksHosts := func(group *gce.InstanceGroup) bool { return s.Count(group.Members) == 0 }
	return slices.DeleteFunc(slices.Clone(groups), lacksHosts)
}
