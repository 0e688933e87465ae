package routes

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/health"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

const (
	reasonFailed = reasons.FailedToCreateRoute
	// routedMessage is cloud-provider-gcp's.
	routedMessage = "RouteController created a route"
)

// routeState says whether one range of one Node is routed. The zero value leaves the condition as it is.
type routeState struct {
	routed bool
	// routedVM is the id of the VM that the range was last seen routed to, by a route.
	routedVM uint64
	// replacedAt is when that VM was found to have taken the place of another, with the route still in the cache.
	replacedAt time.Time
	// native means that the range is the VM's own, and needs no route.
	native bool
	// unroutable means that the route is surely missing, and cannot be made for now.
	unroutable bool
	problem    string
	// busySince is when GCE began to ask us to try later.
	busySince time.Time
	// refusedName is the route whose insert GCE refuses, and refusedSince is when it began to.
	refusedName  string
	refusedSince time.Time
}

func unroutable(err error) routeState { return routeState{unroutable: true, problem: err.Error()} }

// undecided raises an Event, but leaves the condition as it is.
func undecided(err error) routeState { return routeState{problem: err.Error()} }

// routeStates is written by the route workers and read by the condition workers.
type routeStates struct {
	mu      sync.Mutex
	byRange map[netip.Prefix]map[types.UID]routeState
}

func newRouteStates() *routeStates {
	return &routeStates{byRange: map[netip.Prefix]map[types.UID]routeState{}}
}

func (s *routeStates) set(destination netip.Prefix, byNode map[types.UID]routeState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byRange[destination] = maps.Clone(byNode); len(byNode) == 0 {
		delete(s.byRange, destination)
	}
}

func (s *routeStates) get(destination netip.Prefix, node types.UID) routeState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byRange[destination][node]
}

// whileRetrying is the state while an insert is tried again. It keeps the last problem, or each try
// would raise the Event again.
func (s *routeStates) whileRetrying(destination netip.Prefix, node types.UID) routeState {
	last := s.get(destination, node)
	return routeState{routedVM: last.routedVM, problem: last.problem, busySince: last.busySince, refusedSince: last.refusedSince}
}

// noteReplacements fills in replacedAt for the states that are about to be published.
func (s *routeStates) noteReplacements(destination netip.Prefix, next map[types.UID]routeState) {
	for node, state := range next {
		last := s.get(destination, node)
		state.replacedAt = last.replacedAt
		if last.routedVM != 0 && state.routedVM != 0 && state.routedVM != last.routedVM {
			state.replacedAt = time.Now()
		}
		next[node] = state
	}
}

// hadRoute reports whether a VM is known to have had the route. GCE may delete a route along with its VM,
// and the cache can then show the route beside the VM's successor for as long as the slowest refresh takes.
func (s routeState) hadRoute(vm uint64) bool {
	return s.routedVM == vm && time.Since(s.replacedAt) > gcecache.EventsRefresh+gcecache.DefaultRefresh
}

func (c *Controller) publish(destination netip.Prefix, holders []holder, byNode map[types.UID]routeState) {
	c.states.set(destination, byNode)
	c.health.Set(destination, healthOf(holders, byNode))
	for _, h := range holders {
		c.conditions.Wake(h.node.Name)
	}
}

// healthOf gives a range the state of the Node that is worst off. A range that needs no route has none.
func healthOf(holders []holder, byNode map[types.UID]routeState) (worst health.Status) {
	for _, h := range holders {
		switch state := byNode[h.node.UID]; {
		case state.native || !nodevm.Managed(h.node):
		case state.problem != "" && h.vm.State == gcecache.Absent:
			// This is routine between the end of a VM and that of its Node, so it has a reason that alerts can leave out.
			return health.Status{Name: h.node.Name, State: health.Failing, Reason: reasons.VMMissing}
		case state.problem != "":
			return health.Status{Name: h.node.Name, State: health.Failing, Reason: reasonFailed}
		case !state.routed:
			worst.State = health.Pending
		case worst.State == "":
			worst.State = health.Ready
		}
	}
	return worst
}

func (c *Controller) syncCondition(ctx context.Context, name string) error {
	view := c.rereads.View(name)
	defer view.Close()
	object, _, err := c.nodes.GetStore().GetByKey(name)
	node, _ := object.(*corev1.Node)
	if len(podRanges(node)) == 0 || !nodevm.Managed(node) {
		c.warnings.Clear(name)
		return err
	}
	node = c.ownWrites.Latest(node)
	overall, problems := c.summarize(node)
	c.warnings.Set(name, node, problems...)
	if c.opts.SkipCondition || (!overall.routed && !overall.unroutable) {
		return nil
	}
	if overall.native && c.opts.CloudAllocator {
		return nil
	}
	if overall.unroutable && networkStatus(node) != corev1.ConditionTrue && !c.confirmedMissing(view, node) {
		return nil
	}
	return c.setCondition(ctx, node, overall)
}

// confirmedMissing reports whether the routes that GCE refused to create for a Node are really missing.
// An earlier leader's insert of the same route may still be running, or may have ended since the routes
// were listed, and may be what used up the quota. If the answer is no, the Node is woken when it may change.
func (c *Controller) confirmedMissing(view *gcecache.View, node *corev1.Node) bool {
	for _, destination := range podRanges(node) {
		state := c.states.get(destination, node.UID)
		if state.refusedName == "" {
			continue
		}
		ref := gce.Ref{Kind: gce.KindRoute, Key: c.owner.scope.Key(state.refusedName)}
		route := view.Resource(ref, state.refusedSince)
		// If operations cannot be followed, wait until any insert that was sent for this Node must have ended.
		if sent := route.UnseenWrite; !sent.IsZero() && !node.CreationTimestamp.After(sent) {
			ended := sent.Add(gcecache.LongestWrite)
			if wait := time.Until(ended); wait > 0 {
				c.conditions.WakeAfter(node.Name, wait)
				return false
			}
			route = view.Resource(ref, ended)
		}
		if route.State != gcecache.Absent || route.Writing {
			return false
		}
	}
	view.Unfollow()
	return true
}

func (c *Controller) setCondition(ctx context.Context, node *corev1.Node, overall routeState) error {
	want, message := corev1.ConditionTrue, overall.problem
	if overall.routed {
		want, message = corev1.ConditionFalse, routedMessage
	}
	if networkStatus(node) == want {
		return nil
	}
	write := rivals.Write{Object: node, Field: "the NetworkUnavailable condition", Value: string(want)}
	if delay := c.rivals.Wait(write); delay > 0 {
		c.conditions.WakeAfter(node.Name, delay)
		return runner.ErrWaiting
	}
	stored, err := nodenet.Set(ctx, c.env.Kube, node, overall.routed, message)
	if apierrors.IsNotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	c.ownWrites.Wrote(node, stored)
	c.rivals.Wrote(write)
	return nil
}

// summarize sums up a Node's ranges, once each has its route or has been refused one.
// One route is enough: cloud-provider-gcp makes only one for a dual-stack Node, and calls that available.
func (c *Controller) summarize(node *corev1.Node) (overall routeState, problems []warnings.Warning) {
	decided := true
	overall.native = true
	for _, destination := range podRanges(node) {
		state := c.states.get(destination, node.UID)
		decided = decided && (state.routed || state.unroutable)
		overall.routed = overall.routed || state.routed
		overall.native = overall.native && state.native
		if state.problem != "" {
			overall.problem = fmt.Sprintf("Could not create the route to %s: %s", destination, state.problem)
			problems = append(problems, warnings.Warning{Reason: reasonFailed, Message: overall.problem})
		}
	}
	if !decided {
		return routeState{}, problems
	}
	overall.unroutable = !overall.routed
	return overall, problems
}
