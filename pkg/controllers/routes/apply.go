package routes

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/internal/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

var errNameTaken = errors.New("its name is taken by a route that is not this cluster's to replace")

func (c *Controller) syncRange(ctx context.Context, destination netip.Prefix) error {
	view := c.watcher.View(destination)
	holders := c.holders(view, destination)
	view.Close()
	p := c.owner.plan(destination, holders, c.routes.to(destination))
	if p.needy == nil {
		c.quota.withdraw(destination)
	} else {
		p.verdicts[p.needy.node.UID] = c.verdicts.standingProblem(destination, p.needy.node.UID)
	}
	c.publish(destination, holders, p.verdicts)

	err := c.deleteAll(ctx, p.stale)
	if p.needy == nil {
		return err
	}
	if err == nil {
		err = c.create(ctx, destination, *p.needy)
	}
	if v, news := verdictOn(err); news && ctx.Err() == nil {
		p.verdicts[p.needy.node.UID] = v
		c.publish(destination, holders, p.verdicts)
	}
	if errors.Is(err, gce.ErrQuota) {
		return runner.ErrWaiting
	}
	return err
}

func (c *Controller) deleteAll(ctx context.Context, routes []*gce.Route) error {
	for _, route := range routes {
		if err := c.env.Cache.Delete(ctx, route.Ref()); err != nil {
			return fmt.Errorf("deleting the stale route %s: %w", route.Name, err)
		}
		c.logRoute("Deleted a route", route)
		c.quota.freed()
	}
	return nil
}

func (c *Controller) create(ctx context.Context, destination netip.Prefix, h holder) error {
	name, err := c.freeName(destination, h)
	if err != nil {
		return err
	}
	route := c.owner.newRoute(name, destination, h.vm.Key)
	if err := c.quota.spend(destination, func() error { return c.env.Cache.Insert(ctx, route) }); err != nil {
		return err
	}
	c.logRoute("Created a route", route)
	return nil
}

// freeName passes over a name whose route has to stay, and waits for one whose route is going.
func (c *Controller) freeName(destination netip.Prefix, h holder) (string, error) {
	for _, name := range c.owner.names(h.node, destination) {
		switch taken := c.routes.named(name); {
		case taken == nil:
			return name, nil
		case taken.Destination == destination && c.owner.leadsTo(taken, h.vm.Key):
			// An insert of unknown outcome has just turned out well, and has queued us again.
			return "", runner.ErrWaiting
		case c.owner.owns(taken) && len(c.nodesWith(taken.Destination)) == 0:
			c.ranges.WakeAfter(destination, time.Second)
			return "", runner.ErrWaiting
		}
	}
	return "", errNameTaken
}

// verdictOn says what the outcome of making a route means for its Node.
func verdictOn(err error) (v verdict, news bool) {
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	switch {
	case err == nil:
		return verdict{routed: true}, true
	case is(runner.ErrWaiting, gce.ErrAlreadyExists):
		// What has the name is read, and compared, before the next try.
		return verdict{}, false
	case is(gce.ErrQuota, gce.ErrForbidden, gce.ErrInvalid, gce.ErrNotFound, errNameTaken):
		return refused(err), true
	default:
		return doubted(err), true
	}
}

func (c *Controller) logRoute(message string, route *gce.Route) {
	c.log.Info(message, zap.String("route", route.Name), zap.Stringer("destination", route.Destination), zap.Stringer("vm", route.NextHop))
}
