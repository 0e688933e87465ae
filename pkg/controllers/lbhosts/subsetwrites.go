package lbhosts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// writeSlot takes one write at a time: a group's attaches, or its detaches.
type writeSlot struct {
	group    gce.Key
	attaches bool
}

// endpointWrites holds the endpoints of each write that is running.
type endpointWrites map[writeSlot][]gce.Endpoint

// applyTo returns a group as its running writes will leave it. A host that is
// being drained counts as gone, so that it is attached again if it is wanted after all.
func (w endpointWrites) applyTo(group *gce.EndpointGroup, current *hosts.Set) *gce.EndpointGroup {
	if len(w) == 0 {
		return group
	}
	reversible := slices.DeleteFunc(slices.Clone(w[writeSlot{group.Key, false}]), func(e gce.Endpoint) bool {
		host, isHost := current.Host(e.VM)
		return !isHost || host.VM.Endpoint() != e
	})
	return group.Without(reversible).With(w[writeSlot{group.Key, true}])
}

func (w endpointWrites) has(slot writeSlot) bool {
	_, running := w[slot]
	return running
}

// subset is what we remember of one Service's endpoint groups.
type subset struct {
	// size is the one that the subset is being brought to, or zero at rest. Only the item's syncs use it.
	size       int
	exclusions *hosts.Exclusions

	mu       sync.Mutex
	running  endpointWrites
	failures map[writeSlot]writeFailure
	refused  gce.Key
}

type writeFailure struct {
	err     error
	retryAt time.Time
	backoff wait.Backoff
}

type subsets struct {
	mu     sync.Mutex
	byItem map[item]*subset
}

func (s *subsets) of(it item) *subset {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byItem[it] == nil {
		s.byItem[it] = &subset{exclusions: hosts.NewExclusions(), running: endpointWrites{}, failures: map[writeSlot]writeFailure{}}
	}
	return s.byItem[it]
}

func (s *subsets) forget(it item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byItem, it)
}

func (s *subset) runningWrites() endpointWrites {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.running)
}

func (s *subset) begin(slot writeSlot, endpoints []gce.Endpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[slot] = endpoints
	// An attach cancels the detach of its endpoints.
	if detach := (writeSlot{slot.group, false}); slot.attaches && s.running.has(detach) {
		s.running[detach] = slices.DeleteFunc(slices.Clone(s.running[detach]), func(e gce.Endpoint) bool { return slices.Contains(endpoints, e) })
	}
}

func (s *subset) end(slot writeSlot, vms []gce.Key, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, slot)
	// A refusal backs off like a failure. If it is the group's fault, every host would be tried in turn otherwise.
	if i := slices.IndexFunc(vms, s.exclusions.Excludes); slot.attaches && i >= 0 {
		refusal, _ := s.exclusions.Of(vms[i])
		s.refused, err = vms[i], cmp.Or(err, refusal.Reason)
	}
	if err == nil {
		delete(s.failures, slot)
		return
	}
	backoff := cmp.Or(s.failures[slot].backoff, wait.Backoff{Duration: time.Second, Factor: 2, Cap: time.Minute, Steps: math.MaxInt})
	retryAt := time.Now().Add(backoff.Step())
	s.failures[slot] = writeFailure{err, retryAt, backoff}
}

func (s *subset) failureOf(slot writeSlot) writeFailure {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failures[slot]
}

func (s *subset) lastRefusal() (vm gce.Key, refusal hosts.Exclusion, excluded bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refusal, excluded = s.exclusions.Of(s.refused)
	return s.refused, refusal, excluded
}

// subsetChange is what one sync has found. diffs has an entry for each of the groups.
type subsetChange struct {
	item    item
	view    *gcecache.View
	service *corev1.Service
	state   *subset
	running endpointWrites
	groups  []gcecache.Answer[*gce.EndpointGroup]
	diffs   []hosts.EndpointDiff
}

func (c subsetChange) done() bool {
	return len(c.running) == 0 && !slices.ContainsFunc(c.diffs, func(d hosts.EndpointDiff) bool { return len(d.Add)+len(d.Remove)+len(d.Surplus) > 0 })
}

// filled returns the groups that lack no host. While some group is being read, those that were filled stay so.
func (c subsetChange) filled(reading bool, before []gce.Key) (filled []gce.Key) {
	if reading {
		return before
	}
	for i, group := range c.groups {
		if len(c.diffs[i].Add) == 0 && !c.running.has(writeSlot{group.Value.Key, true}) {
			filled = append(filled, group.Value.Key)
		}
	}
	return filled
}

func (c subsetChange) membership(group *gce.EndpointGroup) membership {
	return membership{item: c.item, view: c.view, service: c.service, resource: group.Ref(), members: gce.NewMembers(group.VMs()...)}
}

// noteSubsetRight remembers the members, in order to tell a later outside edit from a change of hosts.
func (c *Controller) noteSubsetRight(change subsetChange) {
	var refs []gce.Ref
	for _, answer := range change.groups {
		group := answer.Value
		if last := c.lastRight.get(change.item, group.Ref()); last.members == nil || !slices.Equal(last.endpoints, group.Endpoints) {
			c.lastRight.set(change.item, group.Ref(), snapshot{members: gce.NewMembers(group.VMs()...), endpoints: group.Endpoints, since: time.Now()})
		}
		refs = append(refs, group.Ref())
	}
	c.lastRight.forget(change.item, refs...)
	c.pacedWarnings.Clear(change.item)
}

// startSubsetWrites attaches before it detaches, so that the load balancer never has fewer hosts than it needs.
func (c *Controller) startSubsetWrites(ctx context.Context, change subsetChange) error {
	var failed error
	attaching, staying := false, 0
	var unwanted []gce.Key
	for i, group := range change.groups {
		slot, diff := writeSlot{group.Value.Key, true}, change.diffs[i]
		attaching = attaching || len(diff.Add) > 0 || change.running.has(slot)
		staying, unwanted = staying+len(group.Value.Endpoints)-len(diff.Remove), append(unwanted, vmsOf(diff.Remove)...)
		// An earlier leader's write may be this same attach. It may also be a long detach, which a Pod cannot wait for.
		if !group.Writing || isLocal(change.service) {
			failed = cmp.Or(failed, c.startWrite(ctx, change, group.Value, slot, diff.Add))
		}
	}
	// If the attaches fail, we remove members only if at least one host would be left.
	if attaching && (failed == nil || staying == 0) {
		return reportable(failed)
	}
	allowed := sets.New(c.removable(change.membership(change.groups[0].Value), unwanted)...)
	for i, group := range change.groups {
		detach := slices.DeleteFunc(slices.Clone(change.diffs[i].Remove), func(e gce.Endpoint) bool { return !allowed.Has(e.VM) })
		if !attaching {
			detach = append(detach, change.diffs[i].Surplus...)
		}
		if !group.Writing {
			failed = cmp.Or(failed, c.startWrite(ctx, change, group.Value, writeSlot{group.Value.Key, false}, detach))
		}
	}
	return reportable(failed)
}

// reportable ends a sync that has left work to do. Each slot has its own backoff, so the item needs none.
func reportable(failed error) error {
	if failed == nil {
		return runner.ErrWaiting
	}
	return blocked{failed, raceGrace}
}

// startWrite starts a write if its slot is free and due. It returns the slot's last failure, if there is still something to write.
func (c *Controller) startWrite(
	ctx context.Context, change subsetChange, group *gce.EndpointGroup, slot writeSlot, endpoints []gce.Endpoint,
) error {
	last := change.state.failureOf(slot)
	if change.running.has(slot) {
		return last.err
	}
	if len(endpoints) == 0 {
		return nil
	}
	endpoints = endpoints[:min(len(endpoints), gce.MaxEndpointsPerCall)]
	current, m, vms := c.hosts.Current(), change.membership(group), vmsOf(endpoints)
	diff := hosts.Diff{Remove: vms}
	if slot.attaches {
		diff = hosts.Diff{Add: vms}
	}
	write := rivals.Write{Object: m.service, Field: membersOf(m.resource), Value: fmt.Sprint(diff.Digest(), current.ReplacedAt)}
	if delay := max(time.Until(last.retryAt), c.rivals.Wait(write)); delay > 0 {
		c.queue.WakeAfter(change.item, delay)
		return last.err
	}
	edited, waiting := c.editedMembers(m, current, diff)
	if waiting != nil {
		return last.err
	}
	c.lastRight.set(m.item, m.resource, snapshot{})
	change.state.begin(slot, endpoints)
	c.queue.Go(change.item, func() {
		err := c.writeEndpoints(ctx, m, slot, endpoints, edited, change.state.exclusions)
		if err == nil && !slices.ContainsFunc(vms, change.state.exclusions.Excludes) {
			c.rivals.Wrote(write)
		}
		change.state.end(slot, vms, err)
	})
	return last.err
}

func (c *Controller) writeEndpoints(
	ctx context.Context, m membership, slot writeSlot, endpoints []gce.Endpoint, edited sets.Set[gce.Key], exclusions *hosts.Exclusions,
) error {
	if !slot.attaches {
		// It is not reported as slow, since it is meant to last through the draining.
		return c.logged(m, func(ctx context.Context, group gce.Key, _ []gce.Key) error {
			return c.env.Cache.DetachEndpoints(ctx, group, endpoints)
		}, false, edited)(ctx, slot.group, vmsOf(endpoints))
	}
	attach := c.reported(m, func(ctx context.Context, group gce.Key, vms []gce.Key) error {
		some := slices.DeleteFunc(slices.Clone(endpoints), func(e gce.Endpoint) bool { return !slices.Contains(vms, e.VM) })
		return c.env.Cache.AttachEndpoints(ctx, group, some)
	}, true, edited)
	budget := maxRefusedCalls
	return addAroundRefusals(ctx, attach, slot.group, vmsOf(endpoints), exclusions, &budget)
}

func vmsOf(endpoints []gce.Endpoint) []gce.Key {
	return (&gce.EndpointGroup{Endpoints: endpoints}).VMs()
}
