package explain

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// GCE takes one call for each member of a target pool, so only maxAsked are asked about, a few at a time.
const maxAsked, parallelCalls = 50, 10

func (s *serviceChain) readEndpoints(ctx context.Context) {
	selector := labels.Set{discoveryv1.LabelServiceName: s.Name}.String()
	list, err := s.Kube.DiscoveryV1().EndpointSlices(s.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		s.note("EndpointSlices cannot be listed: %v", err)
		return
	}
	ready := 0
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if endpoint.Conditions.Ready != nil && !*endpoint.Conditions.Ready {
				continue
			}
			ready++
			if endpoint.NodeName != nil {
				s.endpointNodes.Insert(nodevm.ShortName(*endpoint.NodeName))
			}
		}
	}
	if ready == 0 && len(s.object.Spec.Selector) > 0 {
		s.problem("No ready Pod matches the Service's selector, so traffic that reaches a Node is refused.")
	}
}

// addPoolHealth asks first about the Nodes that have endpoints, since under the Local policy no other is healthy.
func (s *serviceChain) addPoolHealth(ctx context.Context, link *Link, pool *gce.TargetPool) {
	var first, rest []gce.Key
	for vm := range pool.Members.All() {
		if s.endpointNodes.Has(vm.Name) {
			first = append(first, vm)
		} else {
			rest = append(rest, vm)
		}
	}
	asked := slices.Concat(first, rest)[:min(pool.Members.Len(), maxAsked)]
	passed := make([]bool, len(asked))
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(parallelCalls)
	for i, vm := range asked {
		calls.Go(func() (err error) {
			passed[i], err = s.GCE.PoolMemberHealthy(ctx, pool.Key, vm)
			// A pool may still list a VM that has been deleted.
			if errors.Is(err, gce.ErrNotFound) || errors.Is(err, gce.ErrInvalid) {
				return nil
			}
			return err
		})
	}
	link.detail("members: %d", pool.Members.Len())
	if err := calls.Wait(); err != nil {
		s.note("The health of %s is not known: %v", pool.Ref(), err)
		return
	}
	s.addHealth(link, asked, func(vm gce.Key) bool { return passed[slices.Index(asked, vm)] })
	if len(asked) < pool.Members.Len() {
		s.note("GCE was asked about %d of the %d members of %s.", len(asked), pool.Members.Len(), pool.Ref())
	}
	s.judgeHealth(pool.Ref())
}

func (s *serviceChain) addGroupHealth(ctx context.Context, link *Link, service, group gce.Ref, members []gce.Key) {
	link.detail("members: %d", len(members))
	passing, err := s.GCE.HealthyGroupMembers(ctx, service.Key, group)
	if err != nil {
		s.note("The health of %s in %s is not known: %v", group, group.Zone, err)
		s.healthUnknown = true
		return
	}
	s.addHealth(link, members, func(vm gce.Key) bool {
		return slices.ContainsFunc(passing, func(other gce.Key) bool { return other.Name == vm.Name })
	})
}

func (s *serviceChain) addHealth(link *Link, vms []gce.Key, passes func(gce.Key) bool) {
	var failing []string
	for _, vm := range vms {
		if !passes(vm) {
			failing = append(failing, vm.Name)
		}
	}
	link.detail("healthy: %d of %d", len(vms)-len(failing), len(vms))
	if len(failing) > 0 {
		link.detail("unhealthy: %s", prose.Some(failing, maxShown))
	}
	s.healthy, s.unhealthy = s.healthy+len(vms)-len(failing), append(s.unhealthy, failing...)
}

// judgeHealth sums up the VMs of one target, and starts afresh for the next.
func (s *serviceChain) judgeHealth(target gce.Ref) {
	healthy, unhealthy, unknown := s.healthy, s.unhealthy, s.healthUnknown
	s.healthy, s.unhealthy, s.healthUnknown = 0, nil, false
	expected := unhealthy
	if s.object.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal {
		// A Node without a Pod of the Service is meant to fail the check.
		expected = slices.DeleteFunc(slices.Clone(unhealthy), func(vm string) bool { return !s.endpointNodes.Has(vm) })
	}
	switch {
	case unknown:
	case healthy+len(unhealthy) == 0:
		s.problem("No VM is behind %s.", target)
	case healthy == 0:
		s.problem("No VM behind %s passes its health check. Check the firewall rule for the probes, kube-proxy, "+
			"and under the Local policy the Service's Pods.", target)
	case len(expected) > 0:
		s.problem("%s behind %s should pass the health check and fail it: %s.",
			prose.Count(len(expected), "VM"), target, prose.Some(expected, maxShown))
	}
}
