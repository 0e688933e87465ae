package emulator

import (
	"cmp"
	"slices"
	"strconv"

	compute "google.golang.org/api/compute/v1"
)

const paginated = "PAGINATED"

// managedGroup is what lies behind an instanceGroupManagers resource.
type managedGroup struct {
	key      key
	store    *store[compute.InstanceGroupManager]
	template VM
	members  []*member // sorted by name
	retrying bool      // a retry is scheduled
}

func (e *Emulator) serveManagedGroups() {
	e.InstanceGroupManagers = e.newManagedGroups("instanceGroupManagers", zonal, "")
	e.RegionInstanceGroupManagers = e.newManagedGroups("regionInstanceGroupManagers", regional, "compute#regionInstanceGroupManagerList")
}

func (e *Emulator) newManagedGroups(api string, in scope, listName string) Collection[compute.InstanceGroupManager] {
	c := newCollection(e, kind[compute.InstanceGroupManager]{
		api: api, collection: "instanceGroupManagers", name: "compute#instanceGroupManager", listName: listName, scope: in,
		deleteTakes: []string{"noGracefulShutdown"},
		validate:    e.validateManager, complete: e.completeManager, removed: e.dissolveGroup,
		// The group and its twin come into being only when the insert ends.
		completeUnready: func(key, *compute.InstanceGroupManager) {},
	})
	s := c.store
	s.serveLifecycle()
	// The regional requests and replies have the same fields as the zonal ones.
	serveAction(s, s.action("createInstances"), e.planCreateInstances)
	serveAction(s, s.action("deleteInstances").takes("noGracefulShutdown"), e.planDeleteInstances)
	serveAction(s, s.action("abandonInstances"), e.planAbandonInstances)
	serveAction(s, s.action("recreateInstances").takes("noGracefulShutdown"), e.planRecreateInstances)
	serveAction(s, s.action("resize").takes("size"), e.planResize)
	e.serve(managedListRoute(s.action("listManagedInstances")), e.listManagedInstances)
	return c
}

// managers returns the collection for a zone or a region.
func (e *Emulator) managers(location string) Collection[compute.InstanceGroupManager] {
	if slices.Contains(e.cfg.Zones, location) {
		return e.InstanceGroupManagers
	}
	return e.RegionInstanceGroupManagers
}

func (e *Emulator) managedGroup(k key) (*managedGroup, error) {
	if g, ok := e.managedGroups[k]; ok {
		return g, nil
	}
	return nil, notFound(k.path())
}

func (g *managedGroup) manager() *compute.InstanceGroupManager {
	manager, _ := g.store.get(g.key)
	return manager
}

// refresh recomputes the fields that follow from the members.
func (g *managedGroup) refresh() {
	_ = g.store.edit(g.key, func(*compute.InstanceGroupManager) {})
}

func (e *Emulator) validateManager(k key, manager, _ *compute.InstanceGroupManager) error {
	if manager.TargetSize != 0 {
		return invalid("resource.targetSize", strconv.FormatInt(manager.TargetSize, 10), "The emulator inserts only empty groups.")
	}
	manager.UpdatePolicy = cmp.Or(manager.UpdatePolicy, &compute.InstanceGroupManagerUpdatePolicy{})
	if k.scope == regional {
		manager.UpdatePolicy.InstanceRedistributionType = cmp.Or(manager.UpdatePolicy.InstanceRedistributionType, "PROACTIVE")
	}
	_, err := e.InstanceTemplates.store.resolveBeside("resource.instanceTemplate", manager.InstanceTemplate, k)
	return err
}

// completeManager's defaults meet the preconditions of createInstances.
func (e *Emulator) completeManager(k key, manager, _ *compute.InstanceGroupManager) {
	manager.BaseInstanceName = cmp.Or(manager.BaseInstanceName, k.name)
	manager.InstanceTemplate = expandReference(cmp.Or(manager.InstanceTemplate, k.name), k.global(), "instanceTemplates")
	if e.managedGroups[k] == nil {
		e.managedGroups[k] = &managedGroup{key: k, store: e.managers(k.location).store, template: e.templateVM(manager.InstanceTemplate)}
	}
	manager.InstanceGroup = twinOf(k).link()
	manager.ListManagedInstancesResults = cmp.Or(manager.ListManagedInstancesResults, "PAGELESS")
	manager.UpdatePolicy = cmp.Or(manager.UpdatePolicy, &compute.InstanceGroupManagerUpdatePolicy{})
	manager.UpdatePolicy.Type = cmp.Or(manager.UpdatePolicy.Type, "OPPORTUNISTIC")
	if k.scope == regional {
		e.completeDistribution(k, manager)
	} else {
		e.mirrorToTwin(e.managedGroups[k])
	}
	e.managedGroups[k].summarize(manager)
}

func (e *Emulator) completeDistribution(k key, manager *compute.InstanceGroupManager) {
	manager.UpdatePolicy.InstanceRedistributionType = cmp.Or(manager.UpdatePolicy.InstanceRedistributionType, "NONE")
	policy := cmp.Or(manager.DistributionPolicy, &compute.DistributionPolicy{})
	manager.DistributionPolicy, policy.TargetShape = policy, cmp.Or(policy.TargetShape, "EVEN")
	zones := e.cfg.zonesOf(k.location)
	policy.Zones = slices.DeleteFunc(policy.Zones, func(z *compute.DistributionPolicyZoneConfiguration) bool {
		return z == nil || !slices.Contains(zones, lastSegment(z.Zone))
	})
	if len(policy.Zones) == 0 {
		for _, zone := range zones[:min(3, len(zones))] {
			policy.Zones = append(policy.Zones, &compute.DistributionPolicyZoneConfiguration{Zone: zone})
		}
	}
	for _, z := range policy.Zones {
		z.Zone = place{k.project, zonal, lastSegment(z.Zone)}.link()
	}
}

func (g *managedGroup) summarize(manager *compute.InstanceGroupManager) {
	var count [len(actionNames)]int64
	for _, m := range g.members {
		count[m.action()]++
	}
	manager.CurrentActions = &compute.InstanceGroupManagerActionsSummary{
		None: count[idle], Creating: count[creating], Recreating: count[recreating], Deleting: count[deleting], Abandoning: count[abandoning],
	}
	manager.TargetSize, manager.ForceSendFields = int64(len(g.members))-count[deleting]-count[abandoning], []string{"TargetSize"}
	manager.Status = cmp.Or(manager.Status, &compute.InstanceGroupManagerStatus{})
	manager.Status.IsStable, manager.Status.ForceSendFields = count[idle] == int64(len(g.members)), []string{"IsStable"}
}

// dissolveGroup deletes the VMs and the twin of a group that has gone.
func (e *Emulator) dissolveGroup(k key) {
	g := e.managedGroups[k]
	delete(e.managedGroups, k)
	delete(e.capacities, k)
	if k.scope == zonal {
		e.InstanceGroups.store.delete(twinOf(k))
	}
	e.removeMembers(g, slices.Clone(g.members))
}
