package routes

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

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
	// listLag is how long a list may go on lacking a new route.
	listLag = 15 * time.Second
)

// verdict is how one range of one Node stands. The zero value decides nothing.
type verdict struct {
	routed bool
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

func refused(err error) verdict { return verdict{unroutable: true, problem: err.Error()} }
func doubted(err error) verdict { return verdict{problem: err.Error()} }

// verdicts carries the findings of the route workers to the condition workers.
type verdicts struct {
	mu      sync.Mutex
	byRange map[netip.Prefix]map[types.UID]verdict
}

func newVerdicts() *verdicts { return &verdicts{byRange: map[netip.Prefix]map[types.UID]verdict{}} }

func (v *verdicts) set(destination netip.Prefix, byNode map[types.UID]verdict) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.byRange[destination] = maps.Clone(byNode); len(byNode) == 0 {
		delete(v.byRange, destination)
	}
}

func (v *verdicts) get(destination netip.Prefix, node types.UID) verdict {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.byRange[destination][node]
}

// standingProblem is the verdict during another try, which keeps an Event from being raised anew.
func (v *verdicts) standingProblem(destination netip.Prefix, node types.UID) verdict {
	last := v.get(destination, node)
	return verdict{problem: last.problem, busySince: last.busySince, refusedSince: last.refusedSince}
}

func (c *Controller) publish(destination netip.Prefix, holders []holder, byNode map[types.UID]verdict) {
	c.verdicts.set(destination, byNode)
	for _, h := range holders {
		c.conditions.Wake(h.node.Name)
	}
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
	overall, problems := c.judge(node)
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

// confirmedMissing reports whether reads made since GCE refused a Node's routes still lack them.
// An earlier leader's insert may have ended since the routes were listed, and have used up the quota.
func (c *Controller) confirmedMissing(view *gcecache.View, node *corev1.Node) bool {
	for _, destination := range podRanges(node) {
		v := c.verdicts.get(destination, node.UID)
		if v.refusedName == "" {
			continue
		}
		since := v.refusedSince
		if networkStatus(node) == corev1.ConditionFalse {
			// This Node had a route, which may be too new to be listed.
			since = since.Add(listLag)
		}
		if wait := time.Until(since); wait > 0 {
			c.conditions.WakeAfter(node.Name, wait)
			return false
		}
		if view.Resource(gce.Ref{Kind: gce.KindRoute, Key: c.owner.scope.Key(v.refusedName)}, since).State != gcecache.Absent {
			return false
		}
	}
	view.Unfollow()
	return true
}

func (c *Controller) setCondition(ctx context.Context, node *corev1.Node, overall verdict) error {
	want, message := corev1.ConditionTrue, overall.problem
	if overall.routed {
		want, message = corev1.ConditionFalse, routedMessage
	}
	if networkStatus(node) == want {
		return nil
	}
	write := rivals.Write{Object: node, Field: "the NetworkUnavailable condition", Value: string(want), ReadAt: node.ResourceVersion}
	if delay := c.rivals.Wait(write); delay > 0 {
		c.conditions.WakeAfter(node.Name, delay)
		return runner.ErrWaiting
	}
	err := nodenet.Set(ctx, c.env.Kube, node, overall.routed, message)
	if err == nil {
		c.rivals.Wrote(write)
	}
	return err
}

// judge sums up a Node's ranges, once each has its route or has been refused one.
// One route is enough: cloud-provider-gcp makes only one for a dual-stack Node, and calls that available.
func (c *Controller) judge(node *corev1.Node) (overall verdict, problems []warnings.Warning) {
	decided := true
	overall.native = true
	for _, destination := range podRanges(node) {
		v := c.verdicts.get(destination, node.UID)
		decided = decided && (v.routed || v.unroutable)
		overall.routed = overall.routed || v.routed
		overall.native = overall.native && v.native
		if v.problem != "" {
			overall.problem = fmt.Sprintf("Could not create the route to %s: %s", destination, v.problem)
			problems = append(problems, warnings.Warning{Reason: reasonFailed, Message: overall.problem})
		}
	}
	if !decided {
		return verdict{}, problems
	}
	overall.unroutable = !overall.routed
	return overall, problems
}
