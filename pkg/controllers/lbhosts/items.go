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
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// item is a unit of work. Items run in parallel, and no two write one resource.
type item struct {
	part part
	// name is a Service's key, a zone, or empty for a part of the whole cluster.
	name string
}

type part string

const (
	partPool            part = "pool"
	partSubset          part = "subset"
	partFirewalls       part = "firewalls"
	partSharedFirewalls part = "shared-firewalls"
	partGroup           part = "group"

	// These write nothing. partZones wakes the group of each zone, partVMs reports
	// VMs that cannot be read, and partFailures reports failures once they have lasted.
	partZones    part = "zones"
	partVMs      part = "vms"
	partFailures part = "failures"
)

// dependsOn returns the settings that say where the item's resources are, and who belongs in them.
func (it item) dependsOn() []settings.Name {
	needed := []settings.Name{settings.Project, settings.Region}
	if it.part == partGroup || it.part == partSharedFirewalls {
		needed = append(needed, settings.ClusterID)
	}
	return needed
}

// problem addresses a problem of the item to the Services that depend on it.
func (it item) problem(reason, message string) hosts.Problem {
	problem := hosts.Problem{Reason: reason, Message: message}
	switch it.part {
	case partPool, partSubset, partFirewalls:
		problem.Service = it.name
	case partGroup, partZones:
		problem.OfInstanceGroups = true
	}
	return problem
}

func (it item) String() string { return string(it.part) + "/" + it.name }

func (c *Controller) serviceChanged(before, after *corev1.Service) {
	if before != nil && after != nil && names.Edited(before, after) {
		c.denied.retry(item{partFirewalls, names.Key(after)}, item{part: partSharedFirewalls})
	}
	for _, service := range []*corev1.Service{before, after} {
		if service != nil && c.services.NeedsHosts(service) {
			c.wakeService(service)
			c.wakeShared()
		}
	}
}

func (c *Controller) hostsChanged() {
	for _, service := range c.services.Matching(c.services.NeedsHosts) {
		c.wakeService(service)
	}
	c.wakeShared()
}

func (c *Controller) wakeService(service *corev1.Service) {
	c.queue.Wake(item{partPool, names.Key(service)})
	if c.services.ClusterUID != "" {
		c.queue.Wake(item{partSubset, names.Key(service)})
	}
	c.queue.Wake(item{partFirewalls, names.Key(service)})
}

func (c *Controller) wakeShared() {
	c.queue.Wake(item{part: partSharedFirewalls})
	c.queue.Wake(item{part: partZones})
	c.queue.Wake(item{part: partVMs})
}

func (c *Controller) sync(ctx context.Context, it item) error {
	switch current := c.hosts.Current(); {
	case current == nil:
		return runner.ErrWaiting
	case it.part == partFailures:
		c.remindOfFailures(c.failures.publishDue()...)
		return nil
	case it.part == partVMs:
		return c.report(ctx, it, c.anyEventTarget(), checkReadable(current))
	case c.gate.Check(it, it.dependsOn()...) != nil:
		return runner.ErrWaiting // The loadbalancers controller tells each Service why.
	}
	view := c.watcher.View(it)
	defer view.Close()
	switch it.part {
	case partZones:
		return c.report(ctx, it, c.eventTarget(names.Kind.OnInstanceGroups), c.wakeGroups(view))
	case partGroup:
		service := c.eventTarget(names.Kind.OnInstanceGroups)
		return c.report(ctx, it, service, c.syncGroup(ctx, view, it.name, service))
	case partSharedFirewalls:
		service := c.anyEventTarget()
		return c.report(ctx, it, service, c.syncSharedFirewalls(ctx, view, service))
	default:
		return c.syncService(ctx, view, it)
	}
}

func (c *Controller) syncService(ctx context.Context, view *gcecache.View, it item) error {
	switch service := c.services.Get(it.name); {
	case service == nil || !c.services.NeedsHosts(service):
		c.failures.clear(it)
		c.pacedWarnings.Clear(it)
		c.lastRight.forget(it)
		c.askAdministrator(it, nil, nil)
		if it.part == partSubset {
			c.forgetSubset(it)
		}
		return nil
	case it.part == partSubset:
		return c.report(ctx, it, service, c.syncSubset(ctx, view, service))
	case it.part == partPool:
		return c.report(ctx, it, service, c.syncPool(ctx, view, service))
	default:
		return c.report(ctx, it, service, c.syncFirewalls(ctx, view, service))
	}
}

// checkReadable fails while GCE will not tell us about some Node's VM, which so cannot join any load balancer.
func checkReadable(current *hosts.Set) error {
	const what = "the VMs of some Nodes"
	switch err := current.ReadErr(); {
	case err != nil:
		return unread(what, err)
	case current.SlowRead():
		return unread(what, gcecache.ErrSlow)
	default:
		return nil
	}
}

// report tells a Service how an item's sync ended.
func (c *Controller) report(ctx context.Context, it item, service *corev1.Service, err error) error {
	switch _, isBlocked := errors.AsType[blocked](err); {
	case err == nil || service == nil:
		c.failures.clear(it)
		return nil
	case ctx.Err() == nil && (isBlocked || !errors.Is(err, runner.ErrWaiting)):
		c.remindOfFailures(c.failures.add(it, service, err))
	}
	if settings.IsContradiction(err) {
		return runner.ErrWaiting
	}
	return err
}

// remindOfFailures has failures reported on time, since a failing item's next retry may come much later.
func (c *Controller) remindOfFailures(delays ...time.Duration) {
	for _, delay := range delays {
		if delay > 0 {
			c.queue.RemindAfter(item{part: partFailures}, delay)
		}
	}
}

func (c *Controller) anyEventTarget() *corev1.Service {
	return cmp.Or(c.eventTarget(names.External.Is), c.eventTarget(func(names.Kind) bool { return true }))
}

// eventTarget returns the one Service that gets the Events about a shared part, or nil if none has a kind that passes the test.
func (c *Controller) eventTarget(test func(names.Kind) bool) *corev1.Service {
	users := c.services.Matching(func(service *corev1.Service) bool { return c.services.Uses(service, test) })
	if len(users) == 0 {
		return nil
	}
	return slices.MinFunc(users, func(a, b *corev1.Service) int { return cmp.Compare(names.Key(a), names.Key(b)) })
}
