package emulator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

const maxMembersPerInsert = 200

func (e *Emulator) serveTargetPools() {
	e.TargetPools = newCollection(e, kind[compute.TargetPool]{
		api: "targetPools", name: "compute#targetPool", scope: regional,
		validate: e.validatePool, complete: completePool, inUse: e.poolInUse,
	})
	s := e.TargetPools.store
	s.serveLifecycle()
	serveAction(s, s.action("addInstance"), e.planPoolAdd)
	serveAction(s, s.action("removeInstance"), e.planPoolRemove)
	serveAction(s, s.action("addHealthCheck"), e.planPoolAddCheck)
	serveAction(s, s.action("removeHealthCheck"), e.planPoolRemoveCheck)
}

// PoolMembers returns, sorted, the members of a pool in the configured region,
// each as "zone/name".
func (e *Emulator) PoolMembers(pool string) ([]string, error) {
	defer e.TargetPools.lock()()
	p, err := e.TargetPools.store.get(e.TargetPools.key("", pool))
	if err != nil {
		return nil, err
	}
	var members []string
	for _, link := range p.Instances {
		_, inZone, _ := strings.Cut(link, "/zones/")
		members = append(members, strings.Replace(inZone, "/instances/", "/", 1))
	}
	slices.Sort(members)
	return members, nil
}

// SetPoolMembers replaces a pool's members, each "zone/name". They need not exist.
func (e *Emulator) SetPoolMembers(pool string, members ...string) error {
	var links []string
	for _, member := range members {
		zone, name, _ := strings.Cut(member, "/")
		vm := e.Instances.key(zone, name)
		if cmp.Or(e.cfg.checkPlace(vm.place), checkName("name", name)) != nil {
			return fmt.Errorf("pool member %q is not zone/name in a known zone", member)
		}
		links = append(links, vm.link())
	}
	defer e.TargetPools.lock()()
	e.logOutsideEdit(e.TargetPools.key("", pool), "addInstance")
	return e.TargetPools.store.edit(e.TargetPools.key("", pool), func(p *compute.TargetPool) { p.Instances = links })
}

func (e *Emulator) validatePool(k key, pool, _ *compute.TargetPool) error {
	affinities := []string{"", "NONE", "CLIENT_IP", "CLIENT_IP_PROTO", "CLIENT_IP_PORT_PROTO"}
	if !slices.Contains(affinities, pool.SessionAffinity) {
		return invalid("resource.sessionAffinity", pool.SessionAffinity, "Not supported by target pools.")
	}
	for _, ref := range pool.HealthChecks {
		if _, err := e.HTTPHealthChecks.store.resolveBeside("resource.healthChecks", ref, k); err != nil {
			return err
		}
	}
	_, badMember := e.parseMembers(k, pool.Instances)
	return cmp.Or(
		checkSize("resource.healthChecks", len(pool.HealthChecks), 1),
		checkSize("resource.instances", len(pool.Instances), maxMembersPerInsert),
		badMember)
}

func completePool(k key, pool, _ *compute.TargetPool) {
	pool.SessionAffinity = cmp.Or(pool.SessionAffinity, "NONE")
	pool.BackupPool = expandReference(pool.BackupPool, k.place, "targetPools")
	for i, ref := range pool.HealthChecks {
		pool.HealthChecks[i] = expandReference(ref, k.global(), "httpHealthChecks")
	}
	for i, ref := range pool.Instances {
		pool.Instances[i] = expandReference(ref, place{project: k.project, scope: zonal}, "instances")
	}
}

func (e *Emulator) poolInUse(k key) error {
	link := k.link()
	backedUp := e.TargetPools.store.links(func(other *compute.TargetPool) bool { return other.BackupPool == link })
	return inUseByAny(k, append(e.ForwardingRules.store.links(forwardsTo(k)), backedUp...))
}

func (e *Emulator) planPoolAdd(c *call, old *compute.TargetPool, request *compute.TargetPoolsAddInstanceRequest) (func(), error) {
	vms, err := e.parseBatch(c.key, request.Instances)
	if err != nil {
		return nil, err
	}
	members, links := setOf(old.Instances), slices.Clone(old.Instances)
	err = eachInBatch(e, c, vms, func(vm key) error {
		if _, err := e.Instances.store.get(vm); err != nil && !e.answers.PoolsTakeMissingVMs {
			return err
		}
		link := vm.link()
		if members[link] {
			return e.redundant(alreadyMember(vm, c.key))
		}
		members[link], links = true, append(links, link)
		return nil
	})
	return func() { e.storePoolMembers(c.key, old, links) }, err
}

func (e *Emulator) planPoolRemove(c *call, old *compute.TargetPool, request *compute.TargetPoolsRemoveInstanceRequest) (func(), error) {
	vms, err := e.parseBatch(c.key, request.Instances)
	if err != nil {
		return nil, err
	}
	members := setOf(old.Instances)
	err = eachInBatch(e, c, vms, func(vm key) error {
		if !members[vm.link()] {
			return e.redundant(invalid("resource.instance", vm.link(), "The instance is not a member of the target pool."))
		}
		delete(members, vm.link())
		return nil
	})
	links := slices.DeleteFunc(slices.Clone(old.Instances), func(link string) bool { return !members[link] })
	return func() { e.storePoolMembers(c.key, old, links) }, err
}

// leavePools takes VMs, given by link, out of every pool.
func (e *Emulator) leavePools(leaving map[string]bool) {
	leaves := func(link string) bool { return leaving[link] }
	affected := func(pool *compute.TargetPool) bool { return slices.ContainsFunc(pool.Instances, leaves) }
	for _, pool := range e.TargetPools.store.where(affected) {
		k, _ := parseReference("", pool.SelfLink, "", regional, "targetPools")
		e.storePoolMembers(k, pool, slices.DeleteFunc(slices.Clone(pool.Instances), leaves))
	}
}

func (e *Emulator) storePoolMembers(k key, old *compute.TargetPool, links []string) {
	pool := *old
	pool.HealthChecks, pool.Instances = slices.Clone(old.HealthChecks), links
	e.TargetPools.store.put(k, &pool)
}
