package loadbalancers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/patch"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

func (c *Controller) syncService(ctx context.Context, it item) error {
	before, result, gone := c.planService(ctx, it)
	if before == nil {
		return nil
	}
	var err error
	if !gone {
		err = c.store(ctx, it, before, result)
	}
	c.raise(before, result.Events)
	if err == nil && !result.Converged && !result.Unconcerned {
		return runner.Blocked{Reason: result.Blocked}
	}
	return err
}

// planService returns the Service that it planned for, which is nil if that is not tracked.
func (c *Controller) planService(ctx context.Context, it item) (service *corev1.Service, result model.Result, gone bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.states[it.uid]
	if state == nil {
		return nil, result, false
	}
	service = c.ownWrites.Latest(state.Service)
	in := model.Input{
		State: c.stateFor(&state.progress), Service: service, Gone: state.Gone,
		Shared: map[model.SharedSet]model.SharedStatus{}, HostProblems: c.hosts.Problems.Of(service, c.services.WantedKind(service)),
		FilledGroups: c.hosts.Filled.Of(it.service), IngressGCELease: c.ingressGCELease,
	}
	for set, shared := range c.shared {
		in.Shared[set] = shared.status
	}
	c.planUntilAnswered(it, service, &in.State, func() (model.Reads, bool) {
		result = model.Plan(in)
		return result.Reads, !result.Unconcerned
	})
	news := len(in.Outcomes)+len(result.Steps) > 0 || result.Unconcerned || !state.Memory.SameToOthers(result.Memory)
	c.apply(ctx, it, &state.progress, service, result.Actions)
	state.waitsForPeers = result.WaitsForPeers
	// The state stays until the informer has caught up, since an older version would be taken for a new Service.
	over := result.Unconcerned && (state.Gone || !c.opts.Concerns(state.Service))
	if over {
		delete(c.states, it.uid)
		delete(c.peers, it.uid)
		c.ownWrites.Forget(it.uid)
	}
	c.metrics.measure(state, result)
	if state.Gone && result.Converged {
		c.queue.Wake(it) // No event will, and the next pass forgets the Service.
	}
	if news {
		c.wakeNeighbours()
	}
	return service, result, state.Gone
}

func (c *Controller) syncShared(ctx context.Context, it item) error {
	in, result := c.planShared(ctx, it)
	if result.StoreClusterID {
		return c.storeClusterID(ctx, it, in.FormerID)
	}
	if result.ListUsers {
		c.listUsers(ctx, it)
	}
	if !result.Converged {
		return runner.Blocked{Reason: result.Blocked}
	}
	return nil
}

func (c *Controller) planShared(ctx context.Context, it item) (in model.SharedInput, result model.SharedResult) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.shared[it.shared]
	in = model.SharedInput{
		State: c.stateFor(&state.progress), Set: it.shared, Status: state.status, ClusterIDErr: state.clusterIDErr, Users: state.users,
	}
	eventTarget := c.eventTarget(it.shared)
	c.planUntilAnswered(it, eventTarget, &in.State, func() (model.Reads, bool) {
		result = model.PlanShared(in)
		return result.Reads, true
	})
	c.apply(ctx, it, &state.progress, eventTarget, result.Actions)
	if !reflect.DeepEqual(state.status, result.Status) {
		state.status = result.Status
		c.wakeServices()
	}
	return in, result
}

// eventTarget returns the Service that is told when another writer contests a shared
// part: the first by name, from among those that use the set if there are any. It needs the lock.
func (c *Controller) eventTarget(set model.SharedSet) (target *corev1.Service) {
	holds := false
	for _, peer := range c.peers {
		if target == nil || (peer.Holds(set.UsedBy) && !holds) || (peer.Holds(set.UsedBy) == holds && peer.Service.Name < target.Name) {
			target, holds = peer.Service, peer.Holds(set.UsedBy)
		}
	}
	return target
}

func (c *Controller) storeClusterID(ctx context.Context, it item, former names.ClusterID) error {
	write, due := c.claimClusterID(it)
	if !due {
		return runner.ErrWaiting
	}
	created, err := c.clusterID.Create(ctx, former)
	if created {
		c.rivals.Wrote(write)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shared[it.shared].clusterIDErr = err
	return cmp.Or(err, runner.ErrWaiting)
}

// claimClusterID reports whether an item may create the ConfigMap now. Several sets of shared parts ask for it.
func (c *Controller) claimClusterID(it item) (write rivals.Write, due bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if wait := time.Until(c.idSentAt.Add(informerLag)); wait > 0 {
		c.queue.WakeAfter(it, wait)
		return write, false
	}
	target := c.eventTarget("")
	write = rivals.Write{Object: target, Field: "ConfigMap kube-system/ingress-uid"}
	if due = target != nil && c.due(it, write); due {
		c.idSentAt = time.Now()
	}
	return write, due
}

// due reports whether a write may go now. If another writer keeps undoing it, the item is woken when it may.
func (c *Controller) due(it item, write rivals.Write) bool {
	delay := c.rivals.Wait(write)
	if delay > 0 {
		c.queue.WakeAfter(it, delay)
	}
	return delay == 0
}

// store patches the Service's finalizers, annotations and status, as far as they have changed and are not contested.
func (c *Controller) store(ctx context.Context, it item, before *corev1.Service, result model.Result) error {
	after := result.Service
	writes := c.revertContested(it, before, after)
	if len(writes) == 0 {
		return nil
	}
	stored, err := patch.Apply(ctx, c.env.Kube.CoreV1().Services(before.Namespace), before, after, "status")
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// The informer is behind, and will wake us as it catches up.
		return runner.ErrWaiting
	}
	if err != nil {
		return fmt.Errorf("patching the Service: %w", err)
	}
	for _, write := range writes {
		c.rivals.Wrote(write)
	}
	if conditionMessages(stored) != conditionMessages(before) {
		c.raise(before, result.ConditionEvents)
	}
	if stored.ResourceVersion != before.ResourceVersion {
		c.ownWrites.Wrote(before, stored)
		c.queue.Wake(it)
	}
	return nil
}

// revertContested takes back those of after's changes that are not due, and returns the others.
func (c *Controller) revertContested(it item, before, after *corev1.Service) (writes []rivals.Write) {
	consider := func(field, value string, revert func()) {
		write := rivals.Write{Object: before, Field: field, Value: value}
		if c.due(it, write) {
			writes = append(writes, write)
		} else {
			revert()
		}
	}
	if !slices.Equal(before.Finalizers, after.Finalizers) {
		held := slices.DeleteFunc(names.Kinds(), func(kind names.Kind) bool { return !kind.Holds(after) })
		ours := fmt.Sprint(held, slices.Contains(after.Finalizers, names.CleanupFinalizer))
		consider("metadata.finalizers", ours, func() { after.Finalizers = before.Finalizers })
	}
	if !maps.Equal(before.Annotations, after.Annotations) {
		var ours string
		for _, key := range names.OwnAnnotations() {
			ours += after.Annotations[key]
		}
		consider("the annotations under gce-reconciler.dev", ours, func() { after.Annotations = before.Annotations })
	}
	if status := after.Status.LoadBalancer; !equality.Semantic.DeepEqual(before.Status.LoadBalancer, status) {
		consider("status.loadBalancer", status.String(), func() { after.Status.LoadBalancer = before.Status.LoadBalancer })
	}
	if !equality.Semantic.DeepEqual(before.Status.Conditions, after.Status.Conditions) {
		consider("status.conditions", conditionMessages(after), func() { after.Status.Conditions = before.Status.Conditions })
	}
	return writes
}

func conditionMessages(service *corev1.Service) string {
	return model.Degraded(service).Message + model.Ready(service).Message
}

func (c *Controller) raise(service *corev1.Service, events []model.Event) {
	for _, event := range events {
		c.env.Events.Event(service, event.Type, event.Reason, event.Message)
		if event.Type == corev1.EventTypeWarning {
			c.log.Warn("A load balancer needs attention",
				zap.String("of", names.Key(service)), zap.String("reason", event.Reason), zap.String("message", event.Message))
		}
	}
}
