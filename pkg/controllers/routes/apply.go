package routes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/node/routenames"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// quietRetries is how long GCE may ask us to try later before the Node is told. With the backoff, that is within a minute.
const quietRetries = 25 * time.Second

var errNameTaken = errors.New("its name is taken by a route that is not this cluster's to replace")

func (c *Controller) syncRange(ctx context.Context, destination netip.Prefix) error {
	view := c.watcher.View(destination)
	holders := c.holders(view, destination)
	routes := c.routes.to(destination)
	if len(holders) == 0 {
		routes = c.recentlyRead(view, routes)
	}
	view.Close()
	c.noteNextHops(holders, routes)
	p := c.owner.plan(destination, holders, routes)
	if p.needy == nil {
		c.quota.withdraw(destination)
	} else {
		p.verdicts[p.needy.node.UID] = c.verdicts.standingProblem(destination, p.needy.node.UID)
	}
	c.publish(destination, holders, p.verdicts)

	err := c.deleteAll(ctx, destination, holders, p.stale)
	var name string
	if p.needy != nil && err == nil {
		name, err = c.create(ctx, destination, *p.needy)
	}
	if p.needy != nil && ctx.Err() == nil {
		last := p.verdicts[p.needy.node.UID]
		v := verdictOn(err, last)
		if v.unroutable {
			v.refusedName, v.refusedSince = name, cmp.Or(last.refusedSince, time.Now())
		}
		p.verdicts[p.needy.node.UID] = v
		c.publish(destination, holders, p.verdicts)
	}
	if errors.Is(err, gce.ErrQuota) || settings.IsContradiction(err) {
		return runner.ErrWaiting
	}
	return err
}

// checkSettings holds back a write whose route might be in the wrong network, or be another cluster's.
func (c *Controller) checkSettings(destination netip.Prefix, holders []holder, more ...settings.Name) error {
	names := slices.Concat(more, []settings.Name{settings.NetworkProject, settings.Network, settings.ClusterName})
	if slices.ContainsFunc(holders, func(h holder) bool { return h.node.Spec.ProviderID == "" }) {
		names = append(names, settings.Project, settings.Region)
	}
	return c.gate.Check(destination, names...)
}

func (c *Controller) deleteAll(ctx context.Context, destination netip.Prefix, holders []holder, routes []*gce.Route) error {
	if len(routes) == 0 {
		return nil
	}
	if err := c.checkSettings(destination, holders, settings.ClusterCIDR); err != nil {
		return err
	}
	for _, route := range routes {
		// A range that another Node has now cannot wait.
		if len(holders) == 0 && !c.mayDeleteOrphan(route) {
			continue
		}
		write := rivals.Write{Object: c.formerNode(route), Field: "route " + route.Name, Value: "deleted"}
		if err := c.unlessContested(destination, write, func() error { return c.env.Cache.Delete(ctx, route.Ref()) }); err != nil {
			return fmt.Errorf("deleting the stale route %s: %w", route.Name, err)
		}
		c.logRoute("Deleted a route", route)
		c.quota.freed()
	}
	return nil
}

// create returns the route's name, if it got as far as choosing one.
func (c *Controller) create(ctx context.Context, destination netip.Prefix, h holder) (name string, err error) {
	if err := c.checkSettings(destination, []holder{h}); err != nil {
		return "", err
	}
	route, err := c.owner.newRoute(destination, h.vm.VM)
	if err != nil {
		return "", err
	}
	if route.Name, err = c.freeName(destination, h); err != nil {
		return "", err
	}
	write := rivals.Write{Object: h.node, Field: "the route to " + destination.String(), Value: fmt.Sprint(h.vm.VM.ID, route.NextHopIP)}
	err = c.unlessContested(destination, write, func() error {
		return c.quota.spend(destination, func() error { return c.env.Cache.Insert(ctx, route) })
	})
	if err == nil {
		c.logRoute("Created a route", route)
	}
	return route.Name, err
}

// unlessContested makes a write, unless another writer keeps undoing it and it is not yet due again.
func (c *Controller) unlessContested(destination netip.Prefix, write rivals.Write, send func() error) error {
	if delay := c.rivals.Wait(write); delay > 0 {
		c.ranges.WakeAfter(destination, delay)
		return runner.ErrWaiting
	}
	err := send()
	if err == nil {
		c.rivals.Wrote(write)
	}
	return err
}

// freeName passes over a name whose route has to stay, and waits for one whose route is going.
func (c *Controller) freeName(destination netip.Prefix, h holder) (string, error) {
	for _, name := range routenames.For(c.owner.prefix, h.node, destination) {
		switch taken := c.routes.named(name); {
		case taken == nil:
			return name, nil
		case taken.Destination == destination && c.owner.leadsTo(taken, h.vm):
			// An insert of unknown outcome has just turned out well, and has queued us again.
			return "", runner.ErrWaiting
		case c.owner.owns(taken) && len(c.nodesWith(taken.Destination)) == 0:
			c.ranges.WakeAfter(destination, time.Second)
			return "", runner.ErrWaiting
		}
	}
	return "", errNameTaken
}

// verdictOn says what the outcome of making a route means for its Node, given how the last try ended.
func verdictOn(err error, last verdict) verdict {
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	switch {
	case err == nil:
		return verdict{routed: true}
	case is(runner.ErrWaiting, gce.ErrAlreadyExists):
		// What has the name is read, and compared, before the next try.
		return last
	case is(gce.ErrBusy):
		// GCE asks to try later while a peering changes, which seldom takes long.
		last.busySince = cmp.Or(last.busySince, time.Now())
		if time.Since(last.busySince) >= quietRetries {
			last.problem = err.Error()
		}
		return last
	case is(gce.ErrQuota, gce.ErrForbidden, gce.ErrInvalid, gce.ErrNotFound, errNameTaken):
		return refused(err)
	default:
		return doubted(err)
	}
}

func (c *Controller) logRoute(message string, route *gce.Route) {
	c.log.Info(message, zap.String("route", route.Name), zap.Stringer("destination", route.Destination),
		zap.Stringer("vm", c.routes.nextHop(route)))
}
