package plan

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// An outsider is a VM that is on, and is no Node of this cluster. Not every resource names its cluster,
// so to send traffic to an outsider is the best sign there is that a resource is another cluster's.

// dropThoseInUse takes out of orphaned each load balancer that may be serving for another cluster.
func (s *leakSearch) dropThoseInUse(ctx context.Context, orphaned map[names.LB]string, parts []gce.Resource) {
	if len(orphaned) == 0 {
		return
	}
	before := len(orphaned)
	// Firewall rules and health checks are global, so those of another region's load balancer are among the parts.
	rules, err := s.GCE.LocateForwardingRules(ctx, s.Cluster.Project, gce.Selector{Prefixes: []string{names.Prefix}})
	for _, rule := range rules {
		if lb, _ := names.OfPart(rule.Name); rule.Region != s.Cluster.Region {
			delete(orphaned, lb)
		}
	}
	for _, part := range parts {
		lb, _ := names.OfPart(part.Ref().Name)
		if _, listed := orphaned[lb]; !listed || err != nil {
			continue
		}
		var inUse bool
		if inUse, err = s.servesOutsider(ctx, part); inUse {
			delete(orphaned, lb)
		}
	}
	if err != nil {
		clear(orphaned)
		s.notes = append(s.notes, "Leaked load balancers were not looked for: "+err.Error())
	} else if spared := before - len(orphaned); spared > 0 {
		s.notes = append(s.notes, fmt.Sprintf("Not listed as leaks: %s in another region, or with running VMs that are not Nodes here.",
			prose.Count(spared, "load balancer")))
	}
}

// servesOutsider reports whether a resource sends traffic to an outsider.
func (s *leakSearch) servesOutsider(ctx context.Context, resource gce.Resource) (bool, error) {
	switch r := resource.(type) {
	case *gce.TargetPool:
		return s.outsiderAmong(ctx, slices.Collect(r.Members.All()))
	case *gce.InstanceGroup:
		return s.outsiderAmong(ctx, slices.Collect(r.Members.All()))
	case *gce.Route:
		if r.NextHopIP.IsValid() {
			return s.outsiderAt(ctx, r.NextHopIP.String())
		}
		return s.outsiderAmong(ctx, []gce.Key{r.NextHop})
	}
	for _, ref := range gce.References(resource) {
		if !slices.Contains([]gce.Kind{gce.KindTargetPool, gce.KindBackendService, gce.KindInstanceGroup}, ref.Kind) {
			continue
		}
		found, err := s.GCE.Client.List(ctx, ref.Kind, ref.Scope, gce.Selector{Names: []string{ref.Name}})
		if err != nil {
			return false, err
		}
		for _, next := range found.Items {
			if serves, err := s.servesOutsider(ctx, next); serves || err != nil {
				return serves, err
			}
		}
	}
	return false, nil
}

func (s *leakSearch) outsiderAmong(ctx context.Context, members []gce.Key) (bool, error) {
	for _, member := range members {
		if member.Zone == "" {
			continue
		}
		vms, err := s.vmsIn(ctx, member.Scope)
		if err != nil || s.isOutsider(vms[member.Name]) {
			return err == nil, err
		}
	}
	return false, nil
}

// outsiderAt takes an IP for an outsider's unless a Node's VM has it. Only
// a Shared VPC has such next hops, and there it may be that of a VM in another project.
func (s *leakSearch) outsiderAt(ctx context.Context, ip string) (bool, error) {
	for key := range s.nodeVMs {
		if key.Zone == "" {
			continue
		}
		vms, err := s.vmsIn(ctx, key.Scope)
		if err != nil {
			return false, err
		}
		has := func(nic gce.NIC) bool { return nic.InternalIPv4 == ip || nic.IPv6 == ip }
		if vm := vms[key.Name]; vm != nil && slices.ContainsFunc(vm.NICs, has) {
			return false, nil
		}
	}
	return true, nil
}

func (s *leakSearch) vmsIn(ctx context.Context, zone gce.Scope) (map[string]*gce.Instance, error) {
	if s.vms[zone] == nil {
		found, err := s.GCE.ListInstances(ctx, zone, gce.Everything())
		if err != nil {
			return nil, err
		}
		s.vms[zone] = found.Items
	}
	return s.vms[zone], nil
}

func (s *leakSearch) isOutsider(vm *gce.Instance) bool {
	return vm != nil && !vm.Stopped() && !s.nodeVMs.Has(nodevm.WithProjectID(vm.Key, s.Cluster.Project))
}

// vmsOf leaves out a Node that does not say where its VM is, since another cluster's VM may have the same name.
func vmsOf(nodes []corev1.Node, project string) sets.Set[gce.Key] {
	vms := sets.New[gce.Key]()
	for _, node := range nodes {
		key, _ := nodevm.Declared(project, &node)
		vms.Insert(nodevm.WithProjectID(key, project))
	}
	return vms
}
