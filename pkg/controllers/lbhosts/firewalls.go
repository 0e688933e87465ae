package lbhosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// ruleOwner says whose firewall rules are being synced.
type ruleOwner struct {
	item      item
	describes func(description string) bool
	// service hears of a change that we may not make.
	service *corev1.Service
}

func (c *Controller) syncFirewalls(ctx context.Context, view *gcecache.View, service *corev1.Service) error {
	if c.opts.SkipFirewalls {
		return nil
	}
	lb, key := names.Of(service.UID), names.Key(service)
	owner := ruleOwner{item{partFirewalls, key}, func(description string) bool { return names.DescribesService(description, key) }, service}
	return c.retag(ctx, view, owner, lb.TrafficFirewall(), lb.DenyFirewall(), lb.ExternalCheckFirewall(), lb.InternalCheckFirewall())
}

func (c *Controller) syncSharedFirewalls(ctx context.Context, view *gcecache.View, service *corev1.Service) error {
	if c.opts.SkipFirewalls || service == nil {
		return nil
	}
	c.reportUntagged()
	id, found := c.clusterID.Get()
	if !found {
		return nil
	}
	return c.retag(ctx, view, ruleOwner{item{part: partSharedFirewalls}, id.Describes, service}, id.ExternalCheckFirewall(), id.InternalCheckFirewall())
}

// retag sets the target tags of each named rule that exists and is ours.
func (c *Controller) retag(ctx context.Context, view *gcecache.View, owner ruleOwner, names ...string) error {
	rules, waiting := readExisting[*gce.Firewall](view, gce.KindFirewall, gce.Global(c.env.Cluster.NetworkProject), names...)
	var failures []error
	for _, rule := range rules {
		if owner.describes(rule.Description) {
			failures = append(failures, c.retagRule(ctx, view, owner, rule))
		}
	}
	return cmp.Or(errors.Join(failures...), waiting)
}

func (c *Controller) retagRule(ctx context.Context, view *gcecache.View, owner ruleOwner, rule *gce.Firewall) error {
	tags := c.hosts.Current().Tags(rule.TargetTags)
	drops := slices.ContainsFunc(rule.TargetTags, func(tag string) bool { return !slices.Contains(tags, tag) })
	if drops && len(c.opts.NodeTags) == 0 {
		leaving, err := c.hasLeavingMembers(view, owner.service)
		if err != nil {
			return err
		}
		if leaving {
			tags = sets.List(sets.New(tags...).Insert(rule.TargetTags...))
		}
	}
	if slices.Equal(tags, rule.TargetTags) {
		c.denied.forget(rule.Key)
		return nil
	}
	if err := c.gate.Check(owner.item, settings.NetworkProject, settings.Tags); err != nil {
		return err
	}
	write := rivals.Write{Object: owner.service, Field: "the target tags of " + rule.Ref().String(), Value: strings.Join(tags, ",")}
	if wait := max(c.denied.untilRetry(rule.Key, tags), c.rivals.Wait(write)); wait > 0 {
		c.queue.WakeAfter(owner.item, wait)
		return nil
	}
	err := c.env.Cache.SetFirewallTags(ctx, rule.Key, tags)
	switch {
	case gce.LacksPermission(err) && c.env.Cluster.NetworkProject != c.env.Cluster.Project:
		c.askAdministrator(owner, rule.Key, tags)
	case err != nil:
		return fmt.Errorf("setting the target tags of %s: %w", rule.Name, err)
	default:
		c.rivals.Wrote(write)
		c.log.Info("Set firewall target tags", zap.Stringer("resource", rule.Key), zap.Strings("tags", tags))
	}
	return nil
}

// hasLeavingMembers reports whether a VM that is no longer a host may still get traffic.
// Taking its tag off the rules would cut it off before its turn to be removed.
func (c *Controller) hasLeavingMembers(view *gcecache.View, service *corev1.Service) (leaving bool, waiting error) {
	hosts := c.hosts.Current()
	pools, waiting := c.readPools(view, service)
	leaving = slices.ContainsFunc(pools, func(pool *gce.TargetPool) bool { return len(hosts.Diff(pool.Members).Remove) > 0 })
	id, found := c.clusterID.Get()
	if !found || !c.managesGroups() {
		return leaving, waiting
	}
	zones := view.Zones(c.env.Cluster.Project)
	// What cannot be read is not waited for, since a new tag may be needed meanwhile.
	if zones.State == gcecache.Unknown && !gcecache.Failed(zones.Err) {
		waiting = runner.ErrWaiting
	}
	for _, zone := range zones.Value {
		ref := gce.Ref{Kind: gce.KindInstanceGroup, Key: gce.Zonal(c.env.Cluster.Project, zone).Key(id.InstanceGroup())}
		switch group := gcecache.Read[*gce.InstanceGroup](view, ref, time.Time{}); {
		case group.State == gcecache.Present:
			leaving = leaving || len(hosts.Diff(group.Value.Members).Remove) > 0
		case group.State == gcecache.Unknown && !gcecache.Failed(group.Err):
			waiting = runner.ErrWaiting
		}
	}
	return leaving, waiting
}

func (c *Controller) reportUntagged() {
	if len(c.opts.NodeTags) > 0 {
		return
	}
	untagged := map[string]warnings.Warning{}
	for _, host := range c.hosts.Current().Hosts {
		if host.Tag == "" {
			untagged[host.Node] = warnings.Warning{Reason: "NoFirewallTag", Message: fmt.Sprintf(
				"No network tag of VM %s is a prefix of its name, so load-balancer firewall rules may not cover it. "+
					"Set node-tags in gce.conf, add such a tag to the VM, or start with --node-tag-fallback.", host.VM.Name)}
		}
	}
	c.onNodes.set(item{part: partSharedFirewalls}, untagged)
}
