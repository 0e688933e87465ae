package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// read is a list that the controllers would make.
type read struct {
	// kind is set for the kinds that have a descriptor.
	kind        gce.Kind
	permissions string
	scope       gce.Scope
	// polled means that each refresh of the cache would make it, in the cluster as it is.
	polled bool
	list   func(context.Context) (calls int, err error)

	calls int
	err   error
}

// checkReads tries the lists and counts their calls for checkQuota. Those of VMs are left to checkZones.
// It reports whether the controllers could read all that they need.
func (e *checker) checkReads(ctx context.Context) bool {
	reads := slices.Concat(e.resourceReads(), e.diskReads(), e.groupReads())
	operations := e.operationReads(reads)
	var running sync.WaitGroup
	for _, r := range slices.Concat(reads, operations) {
		if !slices.Contains(e.down, r.scope) {
			running.Go(func() { r.calls, r.err = r.list(ctx) })
		}
	}
	running.Wait()
	failed, problems := map[string]bool{}, e.report.Count(Problem)
	for _, r := range reads {
		if r.err != nil && !failed[r.permissions] {
			failed[r.permissions] = true
			e.reportFailedRead(r)
		} else if r.polled {
			e.countPolled(r.scope, r.calls)
			if r.kind == gce.KindEndpointGroup {
				e.polled[gce.BucketReads] += gce.AuditedGroups
			}
		}
	}
	if e.checkOperations(operations) && len(failed) == 0 {
		e.check("iam").ok("Every list that was tried is allowed.")
	}
	return e.report.Count(Problem) == problems
}

// resourceReads lists each kind that the selected controllers write.
func (e *checker) resourceReads() (reads []*read) {
	for _, d := range gce.Descriptors() {
		scopes := []gce.Scope{d.Scope(e.region(), e.networkProject)}
		needed, polled := e.LoadBalancers && (!d.Optional || e.BackendServices), e.serves(func(names.Kind) bool { return true })
		prefixes := names.PartPrefixes()
		if uid := e.Settings.Ownership.ClusterUID; uid != "" {
			prefixes = append(prefixes, uid.Prefixes()...)
		}
		switch d.Kind {
		case gce.KindRoute:
			needed, polled, prefixes = e.Routes, true, []string{""}
		case gce.KindFirewall:
			needed = needed && !e.conf.SkipFirewalls
		case gce.KindEndpointGroup:
			// A first list would read the endpoints of every group, which a refresh does not.
			scopes, polled, prefixes = e.zonesOfRegion(), e.serves(names.Kind.OnEndpointGroups), []string{probeName}
		case gce.KindInstanceGroup:
			scopes, polled, prefixes = e.zonesOfRegion(), e.serves(names.Kind.OnInstanceGroups), []string{names.ClusterID("").InstanceGroup()}
		}
		if !needed {
			continue
		}
		for _, scope := range scopes {
			reads = append(reads, &read{
				kind: d.Kind, permissions: strings.Join(d.ReadPermissions, " and "), scope: scope, polled: polled,
				list: func(ctx context.Context) (int, error) {
					return callsOf(e.client.List(ctx, d.Kind, scope, gce.Selector{Prefixes: prefixes}))
				},
			})
		}
	}
	return reads
}

func (e *checker) diskReads() []*read {
	if !e.Volumes {
		return nil
	}
	zone := e.zonesOfRegion()[0]
	return []*read{{permissions: "compute.disks.list", scope: zone, list: func(ctx context.Context) (int, error) {
		return callsOf(e.client.ListDisks(ctx, zone, gce.Selector{Names: []string{probeName}}))
	}}}
}

func (e *checker) groupReads() (reads []*read) {
	const permissions = "compute.instanceGroupManagers.list and compute.instanceGroupManagers.get"
	for scope, names := range e.managedGroups() {
		reads = append(reads, &read{
			permissions: permissions, scope: scope, polled: true,
			list: func(ctx context.Context) (int, error) {
				return callsOf(e.client.ListManagedGroups(ctx, scope, gce.Selector{Names: names}))
			},
		})
	}
	return reads
}

// operationReads lists the operations wherever the controllers write. One zone stands for all, since IAM is the same.
func (e *checker) operationReads(resources []*read) (reads []*read) {
	for _, r := range resources {
		permission := gce.ListOperationsPermission(r.scope)
		tried := func(other *read) bool {
			return other.permissions == permission && other.scope.Project == r.scope.Project
		}
		if r.kind == "" || slices.Contains(e.down, r.scope) || slices.ContainsFunc(reads, tried) {
			continue
		}
		reads = append(reads, &read{permissions: permission, scope: r.scope, list: func(ctx context.Context) (int, error) {
			_, err := e.client.ListRecentOperations(ctx, r.scope)
			return 0, err
		}})
	}
	return reads
}

func callsOf[V any](listing gce.Listing[V], err error) (int, error) { return listing.Calls, err }

// checkOperations reports whether every list of operations has worked. The controllers can do without them.
func (e *checker) checkOperations(reads []*read) bool {
	var fixes []string
	for _, r := range reads {
		if r.err != nil {
			fixes = append(fixes, readFix(r.err, r.permissions, r.scope))
		}
	}
	if len(fixes) > 0 {
		e.check("iam").add(Warning, fmt.Sprintf(
			"GCE's operations cannot be listed, so the controllers cannot see whether a write is still running. "+
				"After a change of leader or a lost reply, a deleted Service stays Terminating for up to %.0f minutes more.",
			gcecache.LongestWrite.Minutes()), "Nothing, if the account is meant to be read-only. Otherwise:", fixes...)
	}
	return len(fixes) == 0
}

func (e *checker) reportFailedRead(r *read) {
	level, fix := Problem, readFix(r.err, r.permissions, r.scope)
	// On a Shared VPC, the controllers ask an administrator for the firewall changes instead.
	if r.kind == gce.KindFirewall && e.networkProject != e.project && errors.Is(r.err, gce.ErrForbidden) {
		level = Warning
		fix += " Or set firewall-rules-management = Disabled in gce.conf, and keep the rules yourself."
	}
	e.check("iam").add(level, explain(r.err), fix)
}

func readFix(err error, permissions string, scope gce.Scope) string {
	if errors.Is(err, gce.ErrForbidden) {
		return fmt.Sprintf("Grant %s in project %s.", permissions, scope.Project)
	}
	return fmt.Sprintf("Check GCE's status and the read quota of project %s (%s), and try again. "+
		"A large project may need a longer --timeout.", scope.Project, scope.Location())
}
