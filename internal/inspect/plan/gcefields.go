package plan

import (
	"fmt"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

type (
	values = map[string]string
	lists  = map[string][]string
)

// fieldsOf spells the fields that we own. A default is left empty.
func fieldsOf(resource gce.Resource) flat {
	f := flat{values: values{}}
	switch r := resource.(type) {
	case *gce.Address:
		f.values = values{"ip": r.IP, "tier": r.Tier, "subnet": r.Subnet.Name}
	case *gce.ForwardingRule:
		f.values = values{"ip": r.IP, "tier": r.Tier, "subnet": r.Subnet.Name, "target": spellRef(r.Target), "globalAccess": ifSet(r.GlobalAccess)}
		f.lists = lists{"ports": spellEach(r.Ports, spellPorts)}
	case *gce.TargetPool:
		f.values = values{"affinity": r.Affinity, "healthCheck": spellRef(r.HealthCheck)}
		f.lists = lists{"members": spellMembers(r.Members)}
	case *gce.InstanceGroup:
		f.lists = lists{"members": spellMembers(r.Members)}
	case *gce.BackendService:
		f.values = values{"protocol": r.Protocol, "affinity": r.Affinity, "healthCheck": spellRef(r.HealthCheck)}
		f.lists = lists{"groups": spellEach(r.Groups, spellZonal)}
	case *gce.HealthCheck:
		f.values = values{"port": fmt.Sprint(r.Port), "path": r.Path, "probing": fmt.Sprintf(
			"every %ds for %ds, healthy after %d, unhealthy after %d", r.IntervalSeconds, r.TimeoutSeconds, r.HealthyAfter, r.UnhealthyAfter)}
	case *gce.Firewall:
		f.values = values{"network": r.Network.Name, "priority": fmt.Sprint(r.Priority), "tampered": ifSet(r.Tampered), "inverted": ifSet(r.Inverted)}
		f.lists = lists{"allowed": spellEach(r.Allowed, spellPorts), "sources": r.Sources, "destinations": r.Destinations, "targetTags": r.TargetTags}
	case *gce.Route:
		f.values = values{"network": r.Network.Name, "destination": r.Destination.String(), "nextHop": spellZonal(r.NextHop)}
		if r.NextHopIP.IsValid() {
			f.values["nextHop"] = r.NextHopIP.String()
		}
	}
	f.values["description"] = resource.Describe()
	return f
}

func spellEach[T any](items []T, spell func(T) string) []string {
	spelt := make([]string, len(items))
	for i, item := range items {
		spelt[i] = spell(item)
	}
	return spelt
}

func spellMembers(members *gce.Members) []string {
	return spellEach(slices.Collect(members.All()), spellZonal)
}

func spellZonal(key gce.Key) string { return key.Zone + "/" + key.Name }

func spellPorts(ports gce.PortRange) string { return ports.Protocol + ":" + ports.Span() }

func spellRef(ref gce.Ref) string {
	if ref.Name == "" {
		return ""
	}
	return ref.String()
}

func ifSet(on bool) string {
	if on {
		return "true"
	}
	return ""
}

func nextHopOf(route *gce.Route) string {
	if route.NextHopIP.IsValid() {
		return route.NextHopIP.String()
	}
	return route.NextHop.Name
}
