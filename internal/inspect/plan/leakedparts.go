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

// serviceName is all that we print of a description. It goes into a comment
// between the suggested commands, and zsh runs such comments when they are pasted.
var serviceName = regexp.MustCompile(`^[-a-z0-9./]+$`)

// leakedParts returns the parts of the load balancers whose Services have gone. A part
// without a description counts only if another part of its load balancer names the Service.
func leakedParts(parts []gce.Resource, services []corev1.Service, orphaned map[names.LB]string) (leaks []Leak) {
	for _, part := range parts {
		lb, byUID := names.OfPart(part.Ref().Name)
		owner := orphaned[lb]
		// The other parts are named after this cluster and the Service's name, so a later Service of that name takes them over.
		if !byUID {
			owner = serviceOf(part)
		}
		exists := !byUID && slices.ContainsFunc(services, func(service corev1.Service) bool { return names.Key(&service) == owner })
		described := part.Describe() == "" || names.DescribedService(part.Describe()) != ""
		if serviceName.MatchString(owner) && !exists && described && !isShared(part) && !keptOnPurpose(part, services, leaks) {
			leaks = append(leaks, newLeak(part, "Made for Service "+owner+", but no Service here has that UID"))
		}
	}
	slices.SortStableFunc(leaks, func(a, b Leak) int { return cmp.Compare(a.Reason, b.Reason) })
	return leaks
}

// isShared is for the shared parts of ingress-gce, whose older releases name in them the Service that they were first made for.
func isShared(part gce.Resource) bool {
	return strings.Contains(part.Ref().Name, names.SharedCheckSuffix)
}

// orphans returns the Service that each load balancer was made for, unless it is here or in another cluster.
func orphans(parts []gce.Resource, services []corev1.Service, id names.ClusterID, uid names.ClusterUID) map[names.LB]string {
	orphaned := map[names.LB]string{}
	for _, part := range parts {
		if lb, byUID := names.OfPart(part.Ref().Name); byUID {
			orphaned[lb] = cmp.Or(serviceOf(part), orphaned[lb], names.DescribedService(part.Describe()))
		}
	}
	for _, service := range services {
		delete(orphaned, names.Of(service.UID))
	}
	for _, part := range parts {
		if lb, _ := names.OfPart(part.Ref().Name); ofAnotherCluster(part, id, uid) {
			delete(orphaned, lb)
		}
	}
	return orphaned
}

// ofAnotherCluster reports whether a part refers to one that is named after another cluster.
func ofAnotherCluster(part gce.Resource, id names.ClusterID, uid names.ClusterUID) bool {
	return slices.ContainsFunc(gce.References(part), func(ref gce.Ref) bool {
		if strings.HasPrefix(ref.Name, names.BackendPrefix) {
			return !uid.Names(ref.Name)
		}
		return strings.HasPrefix(ref.Name, "k8s-") && (id == "" || !strings.Contains(ref.Name, string(id)))
	})
}

// keptOnPurpose reports whether a part is an address that a Service pins or has, or that is used by something
// other than the leaks so far. Forwarding rules come before addresses, so its own rule is among those.
func keptOnPurpose(part gce.Resource, services []corev1.Service, leaks []Leak) bool {
	address, ok := part.(*gce.Address)
	if !ok {
		return false
	}
	isIngress := func(ingress corev1.LoadBalancerIngress) bool { return gce.NormalIP(ingress.IP) == address.IP }
	for _, service := range services {
		pinned := names.Unquote(service.Spec.LoadBalancerIP) == address.IP || slices.Contains(names.WantedAddresses(&service), address.Name)
		if pinned || slices.ContainsFunc(service.Status.LoadBalancer.Ingress, isIngress) {
			return true
		}
	}
	return slices.ContainsFunc(address.Users, func(user gce.Ref) bool {
		// The project is not compared, since a link may give it by number.
		return !slices.ContainsFunc(leaks, func(leak Leak) bool { return leak.Kind == string(user.Kind) && leak.Name == user.Name })
	})
}
