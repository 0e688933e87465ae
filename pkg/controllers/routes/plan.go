package routes

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
	"github.com/gce-reconciler/gce-reconciler/internal/node/routenames"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

var errNoVM = errors.New("the Node's VM does not exist")

// plan is what one destination needs.
type plan struct {
	// stale routes are deleted before the new one is created, or they would share its traffic.
	stale []*gce.Route
	// toCreate is the Node to make a route for, if any.
	toCreate *holder
	// states lacks the Nodes whose route is to be made, or whose VM is not known yet.
	states map[types.UID]routeState
}

// plan decides for one destination, given its Nodes, oldest first, and its routes.
func (o owner) plan(destination netip.Prefix, holders []holder, routes []*gce.Route) plan {
	p := plan{stale: o.stale(holders, routes), states: map[types.UID]routeState{}}
	if len(holders) == 1 {
		p.stale = append(p.stale, o.duplicates(holders[0], routes)...)
	}
	// An alias range reaches its VM by itself, and GCE refuses a route to it.
	native := func(h holder) bool {
		return h.vm.VM != nil && nodenet.Covers(nodenet.NativeRanges(h.vm.VM), destination)
	}
	routed := func(h holder) bool {
		return native(h) || slices.ContainsFunc(routes, func(route *gce.Route) bool { return o.leadsTo(route, h.vm) })
	}
	winner, decided := choose(holders, routed)
	for _, h := range holders {
		switch {
		case routed(h):
			state := routeState{routed: true, native: native(h)}
			if h.vm.VM != nil && !state.native {
				state.routedVM = h.vm.VM.ID
			}
			p.states[h.node.UID] = state
		case h.vm.IdentityErr != nil:
			p.states[h.node.UID] = undecided(h.vm.IdentityErr)
		case h.vm.State == gcecache.Absent && h.vm.Key == gce.Key{}:
			// Without a providerID the VM may be in a project or region that we do not search.
			p.states[h.node.UID] = undecided(errNoVM)
		case h.vm.State == gcecache.Absent:
			p.states[h.node.UID] = unroutable(errNoVM)
		case h.vmUncertain() || !decided:
		case h.vm.Key == winner.vm.Key && h.node != winner.node:
			// Two Nodes of one VM share the route that is coming.
		case h.node != winner.node:
			p.states[h.node.UID] = unroutable(fmt.Errorf("the range is also that of Node %s", winner.node.Name))
		default:
			p.toCreate = &h
		}
	}
	return p
}

// choose returns the Node that gets a range's traffic: the one that has it, else the oldest with a VM.
func choose(holders []holder, routed func(holder) bool) (winner holder, decided bool) {
	holders = slices.DeleteFunc(slices.Clone(holders), func(h holder) bool { return h.vm.State == gcecache.Absent })
	if i := slices.IndexFunc(holders, routed); i >= 0 {
		return holders[i], true
	}
	if len(holders) == 0 || slices.ContainsFunc(holders, holder.vmUncertain) {
		return holder{}, false
	}
	return holders[0], true
}

// stale returns our routes that no Node has or may have.
func (o owner) stale(holders []holder, routes []*gce.Route) []*gce.Route {
	found := slices.ContainsFunc(holders, func(h holder) bool { return h.vm.State == gcecache.Present })
	return slices.DeleteFunc(slices.Clone(routes), func(route *gce.Route) bool {
		return !o.owns(route) || slices.ContainsFunc(holders, func(h holder) bool {
			if h.vm.State == gcecache.Absent {
				// Its route stays for the VM's return, unless a live Node needs the range.
				return !found
			}
			return h.vmUncertain() || o.leadsTo(route, h.vm)
		})
	})
}

// duplicates returns the routes that earlier Nodes of a VM have left, if its Node has one of its own too.
// GCE may not list a route while its insert runs, so a new leader can make a second.
func (o owner) duplicates(h holder, routes []*gce.Route) []*gce.Route {
	var own, earlier []*gce.Route
	for _, route := range routes {
		switch {
		case h.vm.State != gcecache.Present || route.Tagged || !o.owns(route) || !o.leadsTo(route, h.vm):
		case slices.Contains(routenames.For(o.prefix, h.node, route.Destination), route.Name):
			own = append(own, route)
		default:
			earlier = append(earlier, route)
		}
	}
	if len(own) == 0 {
		return nil
	}
	return earlier
}

// vmUncertain reports whether the VM is unknown, or is starting and may yet get addresses and alias ranges.
func (h holder) vmUncertain() bool {
	return h.vm.State == gcecache.Unknown || (h.vm.VM != nil && h.vm.VM.Starting())
}
