package lbhosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/writelog"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/gcloud"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// ruleOwner says whose firewall rules are being synced.
type ruleOwner struct {
	item      item
	describes func(description string) bool
	// service gets the Events about the rules.
	service *corev1.Service
}

func (c *Controller) syncFirewalls(ctx context.Context, view *gcecache.View, service *corev1.Service) error {
	if c.opts.SkipFirewalls {
		return nil
	}
	owner := ruleOwner{item{partFirewalls, names.Key(service)}, c.describesService(service), service}
	return c.retag(ctx, view, owner, c.services.PartsOf(service).Firewalls()...)
}

func (c *Controller) syncSharedFirewalls(ctx context.Context, view *gcecache.View, service *corev1.Service) error {
	if c.opts.SkipFirewalls || service == nil {
		c.askAdministrator(item{part: partSharedFirewalls}, nil, nil)
		return nil
	}
	c.reportUntagged()
	var rules []string
	id, found := c.clusterID.Get()
	if found {
		rules = append(rules, id.ExternalCheckFirewall(), id.InternalCheckFirewall())
	}
	uid := c.services.ClusterUID
	if uid != "" {
		rules = append(rules, uid.CheckFirewall(corev1.IPv4Protocol), uid.CheckFirewall(corev1.IPv6Protocol))
	}
	describes := func(description string) bool {
		return id.Describes(description) || (uid != "" && uid.Describes(description))
	}
	return c.retag(ctx, view, ruleOwner{item{part: partSharedFirewalls}, describes, service}, rules...)
}

// retag sets the target tags of each named rule that exists and is ours.
func (c *Controller) retag(ctx context.Context, view *gcecache.View, owner ruleOwner, names ...string) error {
	project := gce.Global(c.env.Cluster.NetworkProject)
	rules, waiting := readExisting[*gce.Firewall](view, gce.KindFirewall, project, names...)
	var failures []error
	var commands []string
	for _, rule := range rules {
		if !owner.describes(rule.Description) {
			continue
		}
		command, err := c.retagRule(ctx, view, owner, rule)
		failures = append(failures, err)
		if command != "" {
			commands = append(commands, command)
		}
	}
	err := cmp.Or(errors.Join(failures...), waiting)
	// After a refused write, the rule is unknown until it has been read again. The request must stand meanwhile.
	if err == nil {
		c.askAdministrator(owner.item, owner.service, commands)
	}
	return err
}

// retagRule returns a command if the change is one for the administrator of a shared VPC.
func (c *Controller) retagRule(
	ctx context.Context, view *gcecache.View, owner ruleOwner, rule *gce.Firewall,
) (string, error) {
	tags := c.hosts.Current().Tags(rule.TargetTags)
	drops := slices.ContainsFunc(rule.TargetTags, func(tag string) bool { return !slices.Contains(tags, tag) })
	if drops && len(c.opts.NodeTags) == 0 {
		leaving, err := c.hasLeavingMembers(view, owner)
		if err != nil {
			return "", err
		}
		if leaving {
			tags = sets.List(sets.New(tags...).Insert(rule.TargetTags...))
		}
	}
	if slices.Equal(tags, rule.TargetTags) {
		c.lastRight.set(owner.item, rule.Ref(), snapshot{tags: tags})
		return "", nil
	}
	if err := c.gate.Check(owner.item, settings.NetworkProject, settings.Tags); err != nil {
		return "", err
	}
	command := gcloud.SetFirewallTags(rule.Key, tags)
	if wait := c.denied.untilRetry(owner.item, command); wait > 0 {
		c.queue.WakeAfter(owner.item, wait)
		return command, nil
	}
	field := "the target tags of " + rule.Ref().String()
	write := rivals.Write{Object: owner.service, Field: field, Value: strings.Join(tags, ",")}
	if wait := c.rivals.Wait(write); wait > 0 {
		c.queue.WakeAfter(owner.item, wait)
		return "", nil
	}
	err := c.failures.reportIfSlow(owner.item, field, func() error {
		return c.env.Cache.SetFirewallTags(ctx, rule.Key, tags)
	})
	c.recordRetag(owner, rule, tags, err)
	if gce.LacksPermission(err) && c.env.Cluster.NetworkProject != c.env.Cluster.Project {
		c.denied.add(owner.item, command)
		return command, nil
	}
	if err != nil {
		return "", fmt.Errorf("setting the target tags of %s: %w", rule.Name, err)
	}
	c.rivals.Wrote(write)
	return "", nil
}

func (c *Controller) recordRetag(owner ruleOwner, rule *gce.Firewall, tags []string, err error) {
	write := writelog.Write{
		Object: owner.service, Action: "update", Resource: rule.Ref(), Cause: writelog.CauseHosts,
		Changes: []gce.FieldChange{{Name: "targetTags", From: rule.TargetTags, To: tags}},
	}
	// If the right tags are what they were, it is the rule that has changed.
	if slices.Equal(tags, c.lastRight.get(owner.item, rule.Ref()).tags) {
		write.Cause, write.Undoes = writelog.CauseDrift, write.Changes
	} else {
		c.lastRight.set(owner.item, rule.Ref(), snapshot{})
	}
	c.writes.Record(write, err)
}

// hasLeavingMembers reports whether a VM that is no longer a host may still get traffic.
// Taking its tag off the rules would drop that traffic, until the VM has been removed from its pool or group.
func (c *Controller) hasLeavingMembers(view *gcecache.View, owner ruleOwner) (leaving bool, waiting error) {
	hosts := c.hosts.Current()
	pools, waiting := c.readPools(view, owner.service)
	// Each Service has its own subset, so a shared rule must look at them all.
	users := []*corev1.Service{owner.service}
	if owner.item.part == partSharedFirewalls {
		users = c.services.Matching(c.services.NeedsHosts)
	}
	for _, user := range users {
		inSubset, err := c.hasLeavingEndpoints(view, user)
		leaving, waiting = leaving || inSubset, cmp.Or(waiting, err)
	}
	for _, pool := range pools {
		leaving = leaving || len(hosts.Diff(pool.Members).Remove) > 0
	}
	id, found := c.clusterID.Get()
	if !found || !c.managesGroups() {
		return leaving, waiting
	}
	zones := view.Zones(c.env.Cluster.Project)
	// We wait for a slow read but not for a failing one, which could keep a new tag off the rule for long.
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
			untagged[host.Node] = warnings.Warning{Reason: reasons.NoFirewallTag, Message: fmt.Sprintf(
				"No network tag of VM %s is a prefix of its name, so load-balancer firewall rules may not cover it. "+
					"Set node-tags in gce.conf, add such a tag to the VM, or start with --node-tag-fallback.", host.VM.Name)}
		}
	}
	c.nodeWarnings.set(item{part: partSharedFirewalls}, untagged)
}
