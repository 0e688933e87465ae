package lbhosts

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// maxRefusedCalls bounds one sync's search for the VMs that GCE will not add. One in 1,000 takes ten.
const maxRefusedCalls = 24

// wakeGroups covers every zone of the region: one that has lost its last Node
// still has a group to empty.
func (c *Controller) wakeGroups(view *gcecache.View) {
	zones := c.hosts.Current().Zones()
	if c.managesGroups() {
		zones = append(zones, view.Zones(c.env.Cluster.Project).Value...)
	}
	for _, zone := range zones {
		c.queue.Wake(item{partGroup, zone})
	}
}

func (c *Controller) managesGroups() bool {
	return !c.opts.SkipGroups && c.services.AnyUses(names.Internal)
}

func (c *Controller) syncGroup(ctx context.Context, view *gcecache.View, zone string, service *corev1.Service) error {
	id, found := c.clusterID.Get()
	if !found || c.opts.SkipGroups || service == nil {
		return nil
	}
	current := c.hosts.Current()
	key := gce.Zonal(c.env.Cluster.Project, zone).Key(id.InstanceGroup())
	// GCE drops a VM from its group when it is replaced, so that calls for a fresh look.
	group := gcecache.Read[*gce.InstanceGroup](view, gce.Ref{Kind: gce.KindInstanceGroup, Key: key}, current.ReplacedAt)
	if group.State == gcecache.Unknown {
		return runner.ErrWaiting
	}
	if len(current.InZone(zone)) == 0 && (group.State == gcecache.Absent || group.Value.Members.Len() == 0) {
		return c.unfollowEmptyGroup(view, zone, group)
	}
	if group.State == gcecache.Absent {
		return nil
	}
	borrowed, known := c.borrowedGroups(view, current, key)
	if !known {
		return runner.ErrWaiting
	}
	return c.fillGroup(ctx, service, group.Value, hosts.GroupRules{Borrowed: borrowed, Exclusions: &c.hosts.Exclusions, Preferred: c.endpoints.nodes})
}

// unfollowEmptyGroup stops polling the group of a zone without hosts, once no write can still add a member.
func (c *Controller) unfollowEmptyGroup(view *gcecache.View, zone string, group gcecache.Answer[*gce.InstanceGroup]) error {
	switch {
	case group.Writing:
		return runner.ErrWaiting
	case group.State == gcecache.Present && !group.UnseenWrite.IsZero():
		c.queue.WakeAfter(item{partGroup, zone}, max(time.Until(group.UnseenWrite.Add(gcecache.LongestWrite)), time.Minute))
	default:
		view.Unfollow()
	}
	return nil
}

func (c *Controller) borrowedGroups(view *gcecache.View, hosts *hosts.Set, own gce.Key) (groups []*gce.InstanceGroup, known bool) {
	if c.opts.BorrowedGroupPrefix == "" {
		return nil, true
	}
	family := view.GroupsByPrefix(own.Scope, c.opts.BorrowedGroupPrefix)
	// A short prefix may match our own group too.
	isOwn := func(group *gce.InstanceGroup) bool { return group.Key == own }
	return slices.DeleteFunc(hosts.Borrow(family.Value), isOwn), family.State != gcecache.Unknown
}

func (c *Controller) fillGroup(ctx context.Context, service *corev1.Service, group *gce.InstanceGroup, rules hosts.GroupRules) error {
	budget := maxRefusedCalls
	err := c.syncMembers(ctx, membership{
		item: item{partGroup, group.Zone}, service: service, resource: group.Ref(), members: group.Members,
		diff: func(hosts *hosts.Set) hosts.Diff { return hosts.PlanGroup(group, rules).Diff },
		add: func(ctx context.Context, group gce.Key, vms []gce.Key) error {
			return c.addAroundRefusals(ctx, group, vms, &budget)
		},
		remove: c.env.Cache.RemoveGroupMembers,
	})
	hosts := c.hosts.Current()
	plan := hosts.PlanGroup(group, rules)
	c.reportLeftOut(group.Key, hosts, plan)
	c.reportFull(group.Key, plan.Full)
	return err
}

// addAroundRefusals halves a batch that GCE refuses, so that one VM that cannot
// join, such as one in another load-balanced group, does not keep the rest out.
func (c *Controller) addAroundRefusals(ctx context.Context, group gce.Key, vms []gce.Key, budget *int) error {
	err := c.env.Cache.AddGroupMembers(ctx, group, vms)
	if !errors.Is(err, gce.ErrInvalid) {
		return err
	}
	if len(vms) == 1 {
		c.hosts.Exclusions.Refuse(vms[0], err)
		return nil
	}
	if *budget--; *budget < 0 {
		return err
	}
	if err := c.addAroundRefusals(ctx, group, vms[:len(vms)/2], budget); err != nil {
		return err
	}
	return c.addAroundRefusals(ctx, group, vms[len(vms)/2:], budget)
}
