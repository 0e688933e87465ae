package routes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/writelog"
	"github.com/gce-reconciler/gce-reconciler/internal/node/routenames"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// busyGrace is how long GCE may ask us to try later before the Node gets an Event. With the
// backoff between tries, the Event comes within a minute.
const busyGrace = 25 * time.Second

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
	if p.toCreate == nil {
		c.quota.withdraw(destination)
	} else {
		p.states[p.toCreate.node.UID] = c.states.whileRetrying(destination, p.toCreate.node.UID)
	}
	c.states.noteReplacements(destination, p.states)
	c.publish(destination, holders, p.states)

	err := c.deleteAll(ctx, destination, holders, p.stale)
	var name string
	if p.toCreate != nil && err == nil {
		lost := len(p.stale) == 0 && p.states[p.toCreate.node.UID].hadRoute(p.toCreate.vm.VM.ID)
		name, err = c.create(ctx, destination, *p.toCreate, lost)
	}
	if p.toCreate != nil && ctx.Err() == nil {
		last := p.states[p.toCreate.node.UID]
		state := stateAfterInsert(err, last)
		if err != nil {
			state.routedVM, state.replacedAt = last.routedVM, last.replacedAt
		}
		if state.unroutable {
			state.refusedName, state.refusedSince = name, cmp.Or(last.refusedSince, time.Now())
		}
		p.states[p.toCreate.node.UID] = state
		c.publish(destination, holders, p.states)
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
		// Only a route whose range no Node has is paced. Otherwise a Node is waiting for the range.
		if len(holders) == 0 && !c.mayDeleteOrphan(route) {
			continue
		}
		write := rivals.Write{Object: c.formerNode(route), Field: "route " + route.Name, Value: "deleted"}
		err := c.unlessContested(destination, write, func() error {
			err := c.env.Cache.Delete(ctx, route.Ref())
			c.writes.Record(writelog.Write{
				Object: write.Object, Action: "delete", Resource: route.Ref(), Cause: writelog.CauseHosts, Changes: writelog.Removed(route),
			}, err)
			return err
		})
		if err != nil {
			return fmt.Errorf("deleting the stale route %s: %w", route.Name, err)
		}
		c.quota.freed()
	}
	return nil
}

// create returns the route's name, if it got as far as choosing one. lost means that this VM had the route.
func (c *Controller) create(ctx context.Context, destination netip.Prefix, h holder, lost bool) (name string, err error) {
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
		return c.quota.tryInsert(destination, func() error { return c.insert(ctx, h, route, lost) })
	})
	return route.Name, err
}

func (c *Controller) insert(ctx context.Context, h holder, route *gce.Route, lost bool) error {
	write := writelog.Write{
		Object: h.node, Action: "create", Resource: route.Ref(), Cause: writelog.CauseHosts, Changes: writelog.Added(route),
	}
	err := c.env.Cache.Insert(ctx, route)
	// GCE may delete a route along with its VM, and we may hear of the route first. So the loss
	// is drift only if the VM is still the same. That is asked afterwards, not to delay the repair.
	if lost && err == nil {
		if now, _ := c.env.Cache.WitnessInstance(ctx, h.vm.VM.Key); now.State == gcecache.Present && now.Value.ID == h.vm.VM.ID {
			write.Cause, write.Recreates = writelog.CauseDrift, true
		}
	}
	c.writes.Record(write, err)
	return err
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

// freeName returns the first of a route's possible names that no route has. It skips a name that
// a route keeps, and waits if that route is about to be deleted.
func (c *Controller) freeName(destination netip.Prefix, h holder) (string, error) {
	for _, name := range routenames.For(c.owner.prefix, h.node, destination) {
		switch taken := c.routes.named(name); {
		case taken == nil:
			return name, nil
		case taken.Destination == destination && c.owner.leadsTo(taken, h.vm):
			// An earlier insert has succeeded since this sync began, and that has queued the range again.
			return "", runner.ErrWaiting
		case c.owner.owns(taken) && len(c.nodesWith(taken.Destination)) == 0:
			c.ranges.WakeAfter(destination, time.Second)
			return "", runner.ErrWaiting
		}
	}
	return "", errNameTaken
}

// stateAfterInsert says what the outcome of making a route means for its Node, given how the last try ended.
func stateAfterInsert(err error, last routeState) routeState {
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	switch {
	case err == nil:
		return routeState{routed: true}
	case is(runner.ErrWaiting, gce.ErrAlreadyExists):
		// If the name is taken, the cache reads that route, and the next sync sees where it leads.
		return last
	case is(gce.ErrBusy):
		// GCE asks to try later while a peering changes, which seldom takes long.
		last.busySince = cmp.Or(last.busySince, time.Now())
		if time.Since(last.busySince) >= busyGrace {
			last.problem = err.Error()
		}
		return last
	case is(gce.ErrQuota, gce.ErrForbidden, gce.ErrInvalid, gce.ErrNotFound, errNameTaken):
		return unroutable(err)
	default:
		return undecided(err)
	}
}
