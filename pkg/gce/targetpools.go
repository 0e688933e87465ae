package gce

import (
	"cmp"
	"context"

	"google.golang.org/api/compute/v1"
)

// MaxMembersPerInsert is the most VMs that a new pool may start with.
const MaxMembersPerInsert = 200

// poolsPerPage bounds memory: a page is decoded whole, and a pool of 5,000 VMs is 600 KB.
const poolsPerPage = 25

// KindTargetPool is the target of an external load balancer.
const KindTargetPool Kind = "targetPools"

var _ = register(Descriptor{
	Kind: KindTargetPool, Level: LevelRegional, Noun: "target-pools",
	RefersTo:        []Kind{KindLegacyHealthCheck},
	ReadPermissions: []string{"compute.targetPools.list"},
	WritePermissions: []string{
		"compute.targetPools.create", "compute.targetPools.delete",
		"compute.targetPools.addHealthCheck", "compute.targetPools.removeHealthCheck", "compute.httpHealthChecks.useReadOnly",
		"compute.targetPools.addInstance", "compute.targetPools.removeInstance", "compute.instances.use",
	},
	list: asResources((*Client).listTargetPools),
	delete: func(ctx context.Context, c *Client, k Key) error {
		return write(ctx, c, "targetPools.delete", k.Scope, c.api.TargetPools.Delete(k.Project, k.Region, k.Name))
	},
	// An update does not write the members, which may have changed while it ran.
	afterUpdate: func(current, changed Resource) Resource {
		if current == nil {
			return nil
		}
		return copyWith(current.(*TargetPool), func(p *TargetPool) { p.HealthCheck = changed.(*TargetPool).HealthCheck })
	},
	simulateInsert: func(r *Rehearsal, resource Resource) Resource {
		return copyWith(resource.(*TargetPool), func(p *TargetPool) { p.Members = r.memberSets.of(orZero(p.Members).sorted) })
	},
})

// TargetPool holds the VMs behind an external load balancer.
type TargetPool struct {
	Key
	Description string
	// Affinity is fixed when the pool is made.
	Affinity    string
	HealthCheck Ref
	// Members is written by an insert, but not by an update.
	Members *Members
}

// Ref implements Resource.
func (p *TargetPool) Ref() Ref { return Ref{KindTargetPool, p.Key} }

// Describe implements Resource.
func (p *TargetPool) Describe() string { return p.Description }

func (p *TargetPool) fields() []Field {
	return []Field{
		textField("description", p.Description, NotCompared),
		textField("affinity", p.Affinity, ByReplacement),
		refField("healthCheck", p.HealthCheck, InPlace),
	}
}

func (p *TargetPool) references() []Ref { return []Ref{p.HealthCheck} }

func (c *Client) listTargetPools(ctx context.Context, region Scope, selector Selector) (Listing[*TargetPool], error) {
	newCall := func() *compute.TargetPoolsListCall { return c.api.TargetPools.List(region.Project, region.Region) }
	fetch := pagesOf(poolsPerPage, newCall, "name,description,sessionAffinity,healthChecks,instances",
		func(l *compute.TargetPoolList) page[compute.TargetPool] {
			return page[compute.TargetPool]{l.Items, l.NextPageToken, orZero(l.Warning).Code}
		})
	return list(ctx, c, "targetPools.list", region, selector, fetch, c.trimTargetPool)
}

func (c *Client) trimTargetPool(region Scope, pool *compute.TargetPool) *TargetPool {
	return &TargetPool{
		Key: region.Key(pool.Name), Description: pool.Description, Affinity: cmp.Or(pool.SessionAffinity, AffinityNone),
		HealthCheck: firstRef(pool.HealthChecks), Members: c.memberSets.fromLinks(pool.Instances),
	}
}

func (p *TargetPool) insert(ctx context.Context, c *Client) (Resource, error) {
	body := &compute.TargetPool{
		Name: p.Name, Description: p.Description, SessionAffinity: p.Affinity, HealthChecks: []string{p.HealthCheck.url()},
		Instances: mapEach(orZero(p.Members).sorted, func(vm Key) string { return vm.link("instances") }),
	}
	call := c.api.TargetPools.Insert(p.Project, p.Region, body)
	return c.trimTargetPool(p.Scope, body), write(ctx, c, "targetPools.insert", p.Scope, call)
}

// update swaps the health check. A pool has one at most, and while it
// has none, all its members get traffic.
func (p *TargetPool) update(ctx context.Context, c *Client, before Resource) error {
	old := before.(*TargetPool)
	if old.HealthCheck != (Ref{}) {
		body := &compute.TargetPoolsRemoveHealthCheckRequest{HealthChecks: checkReferences(old.HealthCheck)}
		call := c.api.TargetPools.RemoveHealthCheck(p.Project, p.Region, p.Name, body)
		if err := write(ctx, c, "targetPools.removeHealthCheck", p.Scope, call); err != nil {
			return err
		}
	}
	err := p.addHealthCheck(ctx, c, p.HealthCheck)
	if err != nil && old.HealthCheck != (Ref{}) {
		// A pool takes one check at a time, and without any it sends traffic to dead hosts too.
		_ = p.addHealthCheck(ctx, c, old.HealthCheck) // The caller reads the pool again, and the first error says why.
	}
	return err
}

func (p *TargetPool) addHealthCheck(ctx context.Context, c *Client, check Ref) error {
	body := &compute.TargetPoolsAddHealthCheckRequest{HealthChecks: checkReferences(check)}
	call := c.api.TargetPools.AddHealthCheck(p.Project, p.Region, p.Name, body)
	return write(ctx, c, "targetPools.addHealthCheck", p.Scope, call)
}

func checkReferences(check Ref) []*compute.HealthCheckReference {
	return []*compute.HealthCheckReference{{HealthCheck: check.url()}}
}

// AddPoolMembers adds at most MaxMembersPerCall VMs to a pool.
func (c *Client) AddPoolMembers(ctx context.Context, pool Key, vms []Key) error {
	body := &compute.TargetPoolsAddInstanceRequest{Instances: instanceReferences(vms)}
	call := c.api.TargetPools.AddInstance(pool.Project, pool.Region, pool.Name, body)
	return write(ctx, c, "targetPools.addInstance", pool.Scope, call)
}

// RemovePoolMembers removes at most MaxMembersPerCall VMs from a pool.
func (c *Client) RemovePoolMembers(ctx context.Context, pool Key, vms []Key) error {
	body := &compute.TargetPoolsRemoveInstanceRequest{Instances: instanceReferences(vms)}
	call := c.api.TargetPools.RemoveInstance(pool.Project, pool.Region, pool.Name, body)
	return write(ctx, c, "targetPools.removeInstance", pool.Scope, call)
}
