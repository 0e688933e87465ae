package doctor

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// checkQuota estimates the reads of a cluster at rest, which makes no other call.
func (e *exam) checkQuota(f fleet) {
	e.pollVMs(f)
	c, tight := e.check("quota"), false
	for _, bucket := range []gce.Bucket{gce.BucketReads, gce.BucketGlobalReads, gce.BucketFilteredLists} {
		if calls, budget := e.perMinute(bucket), e.budget(bucket); calls > budget/2 {
			tight = true
			c.add(Warning, fmt.Sprintf("At rest, about %d calls a minute go to %s: over half of its budget of %d, so changes would wait.", calls, bucket, budget),
				"Raise --gce-refresh-interval or, if the project's quota allows, --gce-budget.")
		}
	}
	if !tight {
		c.ok("At rest, about %d regional and %d global reads a minute, of budgets of %d and %d, and no writes.",
			e.perMinute(gce.BucketReads), e.perMinute(gce.BucketGlobalReads), e.budget(gce.BucketReads), e.budget(gce.BucketGlobalReads))
	}
}

func (e *exam) budget(bucket gce.Bucket) int { return cmp.Or(e.GCE.Budgets[bucket], gce.DefaultBudget) }

func (e *exam) perMinute(bucket gce.Bucket) int {
	return int(math.Ceil(float64(e.polled[bucket]) * float64(time.Minute) / float64(e.Refresh)))
}

func (e *exam) poll(scope gce.Scope, calls int) {
	if scope.Region == "" {
		e.polled[gce.BucketGlobalReads] += calls
	} else {
		e.polled[gce.BucketReads] += calls
	}
	if !e.GCE.FilterLocally {
		e.polled[gce.BucketFilteredLists] += calls
	}
}

// pollVMs prices the zones that have Nodes. An automatic attach limit lists a zone once more, for its disks.
func (e *exam) pollVMs(f fleet) {
	lists := map[gce.Scope]int{}
	for node, vm := range f.vmOf {
		lists[vm.Scope] = max(lists[vm.Scope], 1)
		if setting, _ := e.AttachLimit.For(node); e.AttachLimits && setting == attachlimit.Auto {
			lists[vm.Scope] = 2
		}
	}
	listed := map[gce.Scope]int{}
	for key := range f.vms {
		if e.GCE.FilterLocally || f.nodeVMs[key] || e.prefixed(key.Name) {
			listed[key.Scope]++
		}
	}
	for zone, times := range lists {
		e.poll(zone, times*((listed[zone]+gce.PageSize-1)/gce.PageSize))
	}
}

func (e *exam) serves(kind names.Kind) bool {
	owner := names.Ownership{ILBSubsets: e.conf.ILBSubsets}
	return e.cluster != nil && slices.ContainsFunc(e.cluster.services, func(service *corev1.Service) bool { return owner.Uses(service, kind) })
}

// managedGroups returns the names of the NodeGroups' managed groups, by location.
func (e *exam) managedGroups() map[gce.Scope][]string {
	names := map[gce.Scope][]string{}
	for _, group := range cmp.Or(e.cluster, &cluster{}).groups {
		scope := gce.Regional(e.project, group.Region)
		if group.Zone != "" {
			scope = gce.Zonal(e.project, group.Zone)
		}
		names[scope] = append(names[scope], group.InstanceGroupManager)
	}
	return names
}
