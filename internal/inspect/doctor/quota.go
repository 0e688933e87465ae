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
func (e *checker) checkQuota(inv inventory) {
	e.countVMLists(inv)
	c, overBudget := e.check("quota"), false
	for _, bucket := range []gce.Bucket{gce.BucketReads, gce.BucketGlobalReads, gce.BucketFilteredLists} {
		if calls, budget := e.perMinute(bucket), e.budget(bucket); calls > budget/2 {
			overBudget = true
			c.add(Warning, fmt.Sprintf(
				"At rest, about %d calls a minute go to %s: over half of its budget of %d, so changes would wait.",
				calls, bucket, budget),
				"Raise --gce-refresh-interval or, if the project's quota allows, --gce-budget.")
		}
	}
	if !overBudget {
		c.ok("At rest, about %d regional and %d global reads a minute, of budgets of %d and %d, and no writes.",
			e.perMinute(gce.BucketReads), e.perMinute(gce.BucketGlobalReads),
			e.budget(gce.BucketReads), e.budget(gce.BucketGlobalReads))
	}
}

func (e *checker) budget(bucket gce.Bucket) int {
	return cmp.Or(e.GCE.Budgets[bucket], gce.DefaultBudget)
}

func (e *checker) perMinute(bucket gce.Bucket) int {
	return int(math.Ceil(float64(e.polled[bucket]) * float64(time.Minute) / float64(e.Refresh)))
}

func (e *checker) countPolled(scope gce.Scope, calls int) {
	if scope.Region == "" {
		e.polled[gce.BucketGlobalReads] += calls
	} else {
		e.polled[gce.BucketReads] += calls
	}
	if !e.GCE.FilterLocally {
		e.polled[gce.BucketFilteredLists] += calls
	}
}

// countVMLists counts the pages of each zone that has Nodes. An automatic attach limit lists a zone once more, for its disks.
func (e *checker) countVMLists(inv inventory) {
	lists := map[gce.Scope]int{}
	for node, vm := range inv.vmOf {
		lists[vm.Scope] = max(lists[vm.Scope], 1)
		if setting, _ := e.AttachLimit.For(node); e.AttachLimits && setting == attachlimit.Auto {
			lists[vm.Scope] = 2
		}
	}
	listed := map[gce.Scope]int{}
	for key := range inv.vms {
		if e.GCE.FilterLocally || inv.nodeVMs[key] || e.prefixed(key.Name) {
			listed[key.Scope]++
		}
	}
	for zone, times := range lists {
		e.countPolled(zone, times*((listed[zone]+gce.PageSize-1)/gce.PageSize))
	}
}

func (e *checker) serves(test func(names.Kind) bool) bool {
	owner := e.Settings.With(e.conf).Ownership
	uses := func(service *corev1.Service) bool { return owner.Uses(service, test) }
	return e.cluster != nil && slices.ContainsFunc(e.cluster.services, uses)
}

// managedGroups returns the names of the NodeGroups' managed groups, by location.
func (e *checker) managedGroups() map[gce.Scope][]string {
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
