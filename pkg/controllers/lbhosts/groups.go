package lbhosts

import (
	"cmp"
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

// maxRefusedCalls bounds one sync's search for the VMs that GCE will not add. Finding one among 1,000 takes ten.
const maxRefusedCalls = 24

// wakeGroups wakes the group of every zone in the region, since a zone that has
// lost its last Node still has a group to empty.
func (c *Controller) wakeGroups(view *gcecache.View) (err error) {
	zones := c.hosts.Current().Zones()
	if c.managesGroups() {
		all := view.Zones(c.env.Cluster.Project)
		zones = append(zones, all.Value...)
		if all.State == gcecache.Unknown {
			err = unread("the zones", all.Err)
		}
	}
	for _, zone := range zones {
		c.queue.Wake(item{partGroup, zone})
	}
	return err
}

func (c *Controller) managesGroups() bool {
	return !c.opts.SkipGroups && c.services.AnyUses(names.Kind.OnInstanceGroups)
}

func (c *Controller) syncGroup(ctx context.Context, view *gcecache.View, zone string, service *corev1.Service) error {
	id, found := c.clusterID.Get()
	if !found || c.opts.SkipGroups || service == nil {
		c.lastRight.forget(item{partGroup, zone})
		return nil
	}
	current := c.hosts.Current()
	key := gce.Zonal(c.env.Cluster.Project, zone).Key(id.InstanceGroup())
	// GCE drops a VM from its group when the VM is replaced, so a read from before that does not count.
	group := gcecache.Read[*gce.InstanceGroup](view, gce.Ref{Kind: gce.KindInstanceGroup, Key: key}, current.ReplacedAt)
	if group.State == gcecache.Absent {
		c.lastRight.forget(item{partGroup, zone})
	}
	switch hasHosts := len(current.InZone(zone)) > 0; {
	case group.State == gcecache.Unknown && hasHosts:
		return unread("the instance group in "+zone, group.Err)
	case group.State == gcecache.Unknown:
		// Such a group matters only while it is a backend, and then the loadbalancers controller reports it.
		c.failures.clear(item{partGroup, zone})
		return runner.ErrWaiting
	case !hasHosts && (group.State == gcecache.Absent || group.Value.Members.Len() == 0):
		return c.unfollowEmptyGroup(view, zone, group)
	case group.State == gcecache.Absent:
		return nil
	}
	borrowed, err := c.borrowedGroups(view, key)
	if err != nil {
		return err
	}
	rules := hosts.GroupRules{Borrowed: borrowed, Exclusions: &c.hosts.Exclusions, Preferred: c.endpoints.preferredNodes}
	return c.fillGroup(ctx, view, service, group.Value, rules)
}

// unfollowEmptyGroup stops polling the group of a zone without hosts, once no write can still add a member.
func (c *Controller) unfollowEmptyGroup(
	view *gcecache.View, zone string, group gcecache.Answer[*gce.InstanceGroup],
) error {
	switch {
	case group.Writing:
		return runner.ErrWaiting
	case group.State == gcecache.Present && !group.UnseenWrite.IsZero():
		untilEnded := time.Until(group.UnseenWrite.Add(gcecache.LongestWrite))
		c.queue.WakeAfter(item{partGroup, zone}, max(untilEnded, time.Minute))
	default:
		view.Unfollow()
	}
	return nil
}

func (c *Controller) borrowedGroups(view *gcecache.View, own gce.Key) ([]*gce.InstanceGroup, error) {
	if c.opts.BorrowedGroupPrefix == "" {
		return nil, nil
	}
	groups := view.GroupsByPrefix(own.Scope, c.opts.BorrowedGroupPrefix)
	if groups.State == gcecache.Unknown {
		return nil, unread("the instance groups in "+own.Zone, groups.Err)
	}
	// A short prefix may match our own group too.
	isOwn := func(group *gce.InstanceGroup) bool { return group.Key == own }
	return slices.DeleteFunc(c.hosts.Current().Borrow(groups.Value), isOwn), nil
}

func (c *Controller) fillGroup(
	ctx context.Context, view *gcecache.View, service *corev1.Service, group *gce.InstanceGroup, rules hosts.GroupRules,
) error {
	it, budget := item{partGroup, group.Zone}, maxRefusedCalls
	err := c.syncMembers(ctx, membership{
		item: it, view: view, service: service, resource: group.Ref(), members: group.Members,
		diff: func(hosts *hosts.Set) hosts.Diff { return hosts.PlanGroup(group, rules).Diff },
		add:  c.env.Cache.AddGroupMembers, remove: c.env.Cache.RemoveGroupMembers,
		addAll: func(ctx context.Context, add memberWrite, group gce.Key, vms []gce.Key) error {
			return addAroundRefusals(ctx, add, group, vms, &c.hosts.Exclusions, &budget)
		},
	})
	plan := c.hosts.Current().PlanGroup(group, rules)
	c.reportLeftOut(group.Key, plan)
	c.reportFull(group.Key, plan.Full)
	return cmp.Or(err, c.checkExcluded(plan))
}

// addAroundRefusals halves a batch that GCE refuses, so that one VM that cannot
// join, such as one in another load-balanced group, does not keep the rest out.
func addAroundRefusals(
	ctx context.Context, add memberWrite, group gce.Key, vms []gce.Key, exclusions *hosts.Exclusions, budget *int,
) error {
	err := add(ctx, group, vms)
	if err == nil {
		exclusions.Admit(vms)
	}
	if !errors.Is(err, gce.ErrInvalid) {
		return err
	}
	if len(vms) == 1 {
		exclusions.Refuse(vms[0], err)
		return nil
	}
	// GCE names only the first VM that is in another load-balanced group, and there may be more.
	if named, found := gce.BalancedTwice(err); found && slices.Contains(vms, named) {
		exclusions.Refuse(named, err)
		vms = slices.DeleteFunc(slices.Clone(vms), func(vm gce.Key) bool { return vm == named })
	}
	*budget--
	if *budget < 0 {
		return err
	}
	for half := range slices.Chunk(vms, (len(vms)+1)/2) {
		if err := addAroundRefusals(ctx, add, group, half, exclusions, budget); err != nil {
			return err
		}
	}
	return nil
}
