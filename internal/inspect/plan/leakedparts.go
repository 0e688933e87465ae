package plan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// serviceName keeps other text out of the comments between the commands, which zsh runs when they are pasted.
var serviceName = regexp.MustCompile(`^[-a-z0-9./]+$`)

// leakedParts takes a part without a description only on the word of another part of its load balancer.
func leakedParts(parts []gce.Resource, services []corev1.Service, id names.ClusterID) (leaks []Leak) {
	orphaned := orphans(parts, services, id)
	for _, part := range parts {
		lb, _ := names.OfPart(part.Ref().Name)
		described := part.Describe() == "" || names.DescribedService(part.Describe()) != ""
		if serviceName.MatchString(orphaned[lb]) && described && !wanted(part, services) {
			leaks = append(leaks, newLeak(part, "Made for Service "+orphaned[lb]+", but no Service here has that UID"))
		}
	}
	slices.SortStableFunc(leaks, func(a, b Leak) int { return cmp.Compare(a.Reason, b.Reason) })
	return leaks
}

// orphans returns the Service that each load balancer was made for, unless it is here or in another cluster.
func orphans(parts []gce.Resource, services []corev1.Service, id names.ClusterID) map[names.LB]string {
	orphaned := map[names.LB]string{}
	for _, part := range parts {
		lb, _ := names.OfPart(part.Ref().Name)
		orphaned[lb] = cmp.Or(serviceOf(part), orphaned[lb], names.DescribedService(part.Describe()))
	}
	for _, service := range services {
		delete(orphaned, names.Of(service.UID))
	}
	for _, part := range parts {
		if lb, _ := names.OfPart(part.Ref().Name); ofAnotherCluster(part, id) {
			delete(orphaned, lb)
		}
	}
	return orphaned
}

// ofAnotherCluster goes by the shared parts that a part refers to, whose names hold their cluster's ID.
func ofAnotherCluster(part gce.Resource, id names.ClusterID) bool {
	var used []gce.Key
	switch part := part.(type) {
	case *gce.ForwardingRule:
		used = []gce.Key{part.Target.Key}
	case *gce.TargetPool:
		used = []gce.Key{part.HealthCheck.Key}
	case *gce.BackendService:
		used = append([]gce.Key{part.HealthCheck.Key}, part.Groups...)
	}
	return slices.ContainsFunc(used, func(key gce.Key) bool {
		return strings.HasPrefix(key.Name, "k8s-") && (id == "" || !strings.Contains(key.Name, string(id)))
	})
}

// wanted reports an address that a Service has or asks for, as one that was made again often does.
func wanted(part gce.Resource, services []corev1.Service) bool {
	address, ok := part.(*gce.Address)
	return ok && slices.ContainsFunc(services, func(service corev1.Service) bool {
		return strings.TrimSpace(service.Spec.LoadBalancerIP) == address.IP ||
			slices.ContainsFunc(service.Status.LoadBalancer.Ingress, func(in corev1.LoadBalancerIngress) bool { return in.IP == address.IP })
	})
}
