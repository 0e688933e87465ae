package loadbalancers

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
)

func (j *serviceJob) dismantle(ctx context.Context) error {
	return j.report(ctx, "DeleteLoadBalancerFailed", j.deleteParts(ctx))
}

// deleteParts goes by what exists. The spec may have changed along with the type.
func (j *serviceJob) deleteParts(ctx context.Context) error {
	if err := j.checkPlace(); err != nil {
		return err
	}
	// Without the ID, the shared parts could not be found and would be left behind.
	if !j.site.hasID && j.formerClusterID() != "" && (names.External.Holds(j.service) || names.Internal.Holds(j.service)) {
		j.wakeOwners()
		return j.wait()
	}
	have, err := j.readOwn()
	if err != nil {
		return err
	}
	kinds := slices.DeleteFunc(names.Kinds(), func(kind names.Kind) bool { return !kind.Holds(j.service) })
	j.assumeOwnFirewalls(have, kinds)
	steps, err := j.plan(nil, have, nil)
	if err != nil {
		return err
	}
	if len(steps) > 0 {
		j.announce("DeletingLoadBalancer", "Deleting load balancer")
		return j.advance(ctx, steps)
	}
	if len(kinds) == 0 {
		// The finalizer for external load balancers is younger than many of them.
		kinds = []names.Kind{names.External}
	}
	if err := j.release(ctx, kinds, names.External.Finalizer(), names.Internal.Finalizer(), names.CleanupFinalizer); err != nil {
		return err
	}
	j.sayDeleted(kinds)
	return nil
}

func (j *serviceJob) assumeOwnFirewalls(have parts, kinds []names.Kind) {
	lb := names.Of(j.service.UID)
	for _, kind := range kinds {
		j.assumeFirewall(have, j.site.firewallRef(lb.TrafficFirewall()))
		if j.service.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyCluster {
			j.assumeFirewall(have, j.site.checkFirewallRef(kind, lb))
		}
	}
}

func (j *serviceJob) sayDeleted(kinds []names.Kind) {
	manual := j.manual
	for _, kind := range kinds {
		deletions := slices.DeleteFunc(slices.Clone(j.owners[kind].lastVerdict().manual), func(s step) bool { return s.next != nil })
		manual = slices.Concat(manual, deletions)
	}
	for _, p := range manualChange(manual) {
		j.raise("", p)
	}
	if j.memory.changing {
		j.env.Events.Event(j.service, corev1.EventTypeNormal, "DeletedLoadBalancer", "Deleted load balancer")
	}
	j.memory.converged()
}

// release removes finalizers, once the shared parts that only this Service used
// have gone and a fresh look has found nothing that was still under way.
func (j *serviceJob) release(ctx context.Context, kinds []names.Kind, finalizers ...string) error {
	if err := j.awaitUnseen(); err != nil {
		return err
	}
	if err := j.lookAgain(); err != nil {
		return err
	}
	for _, kind := range kinds {
		if !j.sharedSettled(kind) {
			return j.sharedTrouble(kind, runner.ErrWaiting)
		}
	}
	over := j.service.DeletionTimestamp != nil || j.service.Spec.Type != corev1.ServiceTypeLoadBalancer
	return j.patch(ctx, func(service *corev1.Service) {
		service.Finalizers = slices.DeleteFunc(service.Finalizers, func(f string) bool { return slices.Contains(finalizers, f) })
		if over {
			service.Status.LoadBalancer.Ingress = nil
		}
		setCondition(service, nil)
	})
}
