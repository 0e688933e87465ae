package hosts_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func newHost(zone string, n int) hosts.Host {
	name := fmt.Sprint("node-", n)
	nic := gce.NIC{Subnet: gce.Regional("proj", "region").Key("sub"), InternalIPv4: fmt.Sprintf("10.0.%d.%d", n/256, n%256)}
	return hosts.Host{Node: name, VM: &gce.Instance{Key: gce.Zonal("proj", zone).Key(name), NICs: []gce.NIC{nic}}}
}

// apply plans once, carries the plan out, and returns how many endpoints it added or removed.
func apply(set *hosts.Set, groups []*gce.EndpointGroup, rules hosts.SubsetRules) (changes int) {
	diffs, _ := set.PlanSubset(groups, rules)
	for i, diff := range diffs {
		going := slices.Concat(diff.Remove, diff.Surplus)
		staying := slices.DeleteFunc(groups[i].Endpoints, func(member gce.Endpoint) bool { return slices.Contains(going, member) })
		groups[i].Endpoints, changes = slices.Concat(staying, diff.Add), changes+len(going)+len(diff.Add)
	}
	return changes
}

func TestASubsetIsFullEvenAndAtRestAfterOnePlan(t *testing.T) {
	zones := []string{"region-a", "region-b", "region-c", "region-d"}
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		least := 1 + r.IntN(30)
		rules := hosts.SubsetRules{
			Seed: fmt.Sprint(seed), Families: hosts.Families{IPv4: true}, Least: least, Most: least + r.IntN(3), Exclusions: hosts.NewExclusions(),
		}
		var all []hosts.Host
		var groups []*gce.EndpointGroup
		for _, zone := range zones {
			groups = append(groups, &gce.EndpointGroup{Key: gce.Zonal("proj", zone).Key("group"), Subnet: gce.Regional("proj", "region").Key("sub")})
		}
		for round := range 10 {
			all = slices.DeleteFunc(all, func(hosts.Host) bool { return r.IntN(5) == 0 })
			for i := range r.IntN(20) {
				all = append(all, newHost(zones[r.IntN(1+r.IntN(len(zones)))], 100*round+i))
			}
			set := hosts.NewSet(slices.Clone(all), nil)
			apply(set, groups, rules)
			if problem := faultOf(set, groups, rules); problem != "" {
				t.Fatalf("seed %d, round %d: %s", seed, round, problem)
			}
			if changes := apply(set, groups, rules); changes > 0 {
				t.Fatalf("seed %d, round %d: a second plan makes %d changes", seed, round, changes)
			}
		}
	}
}

func faultOf(set *hosts.Set, groups []*gce.EndpointGroup, rules hosts.SubsetRules) string {
	size := 0
	for _, group := range groups {
		size += len(group.Endpoints)
		for _, member := range group.Endpoints {
			if _, isHost := set.Host(member.VM); !isHost || member.VM.Zone != group.Zone {
				return fmt.Sprintf("%s does not belong in %s", member.VM.Name, group.Zone)
			}
		}
		for _, other := range groups {
			if len(other.Endpoints) > len(group.Endpoints)+1 && len(group.Endpoints) < len(set.InZone(group.Zone)) {
				return fmt.Sprintf("%s has %d endpoints and hosts to spare, and %s has %d", group.Zone, len(group.Endpoints), other.Zone, len(other.Endpoints))
			}
		}
	}
	if size < min(rules.Least, len(set.Hosts)) || size > rules.Most {
		return fmt.Sprintf("%d of %d hosts are chosen, want %d to %d", size, len(set.Hosts), rules.Least, rules.Most)
	}
	return ""
}
