package harness

import (
	"context"
	"fmt"
	"path"

	compute "google.golang.org/api/compute/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// SetHosts rewrites the members of every pool and group, and the target tags of
// every firewall rule, as another user of the project might.
func (e *Env) SetHosts(ctx context.Context, hosts []VM) error {
	parts, err := e.GCE.LoadBalancerResources(ctx)
	if err != nil {
		return err
	}
	return Each(ctx, parts, func(ctx context.Context, part string) error {
		location, collection, name := splitLink(part)
		switch collection {
		case "targetPools":
			return e.GCE.SetPoolMembers(ctx, name, poolMembers(hosts)...)
		case "instanceGroups":
			return e.GCE.SetGroupMembers(ctx, location, name, groupMembers(hosts, location)...)
		case "firewalls":
			return e.setTags(ctx, name, tagsOf(hosts))
		default:
			return nil
		}
	})
}

func splitLink(link string) (location, collection, name string) {
	return path.Base(path.Dir(path.Dir(link))), path.Base(path.Dir(link)), path.Base(link)
}

func (e *Env) setTags(ctx context.Context, firewall string, tags []string) error {
	rule, err := existing(ctx, e.GCE.Firewalls, firewall)
	if err != nil {
		return err
	}
	rule.TargetTags = tags
	return e.GCE.Firewalls.Put(ctx, rule)
}

func (e *Env) checkPool(ctx context.Context, pool string, hosts []VM) error {
	members, err := e.GCE.PoolMembers(ctx, pool)
	if err != nil {
		return err
	}
	return sameSet("target pool "+pool, members, poolMembers(hosts))
}

func (e *Env) checkBackends(ctx context.Context, backends []*compute.Backend, hosts []VM) error {
	var members []string
	for _, backend := range backends {
		zone, _, group := splitLink(backend.Group)
		names, err := e.GCE.GroupMembers(ctx, zone, group)
		if err != nil {
			return err
		}
		for _, name := range names {
			members = append(members, zone+"/"+name)
		}
	}
	return sameSet("the backend service", members, poolMembers(hosts))
}

func (e *Env) checkSubset(ctx context.Context, backends []*compute.Backend, hosts []VM) error {
	unserved := sets.New[string]()
	for _, host := range hosts {
		unserved.Insert(host.Zone)
	}
	for _, backend := range backends {
		zone, _, group := splitLink(backend.Group)
		members, err := e.GCE.Endpoints(ctx, zone, group)
		if err != nil {
			return err
		}
		if strangers := sets.New(members...).Delete(groupMembers(hosts, zone)...); len(strangers) > 0 {
			return fmt.Errorf("the endpoint group in %s has %s too many", zone, sample(strangers))
		}
		if len(members) > 0 {
			unserved.Delete(zone)
		}
	}
	if len(unserved) > 0 {
		return fmt.Errorf("the backend service has no endpoint in %v", sets.List(unserved))
	}
	return nil
}

func sameSet(what string, got, want []string) error {
	have, need := sets.New(got...), sets.New(want...)
	if have.Equal(need) {
		return nil
	}
	return fmt.Errorf("%s lacks %s and has %s too many", what, sample(need.Difference(have)), sample(have.Difference(need)))
}

func sample(names sets.Set[string]) string {
	return fmt.Sprintf("%d %v", len(names), sets.List(names)[:min(len(names), 5)])
}

func poolMembers(vms []VM) []string {
	var members []string
	for _, vm := range vms {
		members = append(members, vm.Zone+"/"+vm.Name)
	}
	return members
}

func groupMembers(vms []VM, zone string) []string {
	var members []string
	for _, vm := range vms {
		if vm.Zone == zone {
			members = append(members, vm.Name)
		}
	}
	return members
}

func tagsOf(vms []VM) []string {
	tags := sets.New[string]()
	for _, vm := range vms {
		tags.Insert(vm.Tag)
	}
	return sets.List(tags)
}
