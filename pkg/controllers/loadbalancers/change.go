package loadbalancers

import (
	"slices"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// change compares two versions of a part by meaning. It overlooks what others
// own: members, target tags, and health checks made more lenient by hand.
func change(old, next gce.Resource) (s step, differs bool) {
	s = step{old: old, next: next}
	if old == nil {
		return s, true
	}
	switch next := next.(type) {
	case *gce.Address:
		old := old.(*gce.Address)
		s.replace = old.IPPool != next.IPPool || old.IP != next.IP
	case *gce.BackendService:
		differs = backendDiffers(old.(*gce.BackendService), next)
	case *gce.Firewall:
		s.replace, differs = compareFirewalls(old.(*gce.Firewall), next)
	case *gce.ForwardingRule:
		s.replace, differs = compareRules(old.(*gce.ForwardingRule), next)
	case *gce.HealthCheck:
		old := old.(*gce.HealthCheck)
		lenient := noStricter(old, *next)
		s.next, differs = lenient, *lenient != *old
	case *gce.TargetPool:
		old := old.(*gce.TargetPool)
		s.replace, differs = old.Affinity != next.Affinity, old.HealthCheck != next.HealthCheck
	}
	return s, differs || s.replace
}

func backendDiffers(old, next *gce.BackendService) bool {
	return old.Description != next.Description || old.Protocol != next.Protocol || old.Affinity != next.Affinity ||
		old.HealthCheck != next.HealthCheck || !slices.Equal(old.Groups, next.Groups)
}

func compareFirewalls(old, next *gce.Firewall) (replace, update bool) {
	return old.Inverted != next.Inverted || old.Network.Name != next.Network.Name,
		old.Description != next.Description || old.Priority != next.Priority || old.Tampered != next.Tampered ||
			!slices.Equal(old.Allowed, next.Allowed) || !slices.Equal(old.Sources, next.Sources) || !slices.Equal(old.Destinations, next.Destinations)
}

func compareRules(old, next *gce.ForwardingRule) (replace, update bool) {
	retarget := old.Target != next.Target
	betweenPools := old.Target.Kind == gce.KindTargetPool && next.Target.Kind == gce.KindTargetPool
	return old.Key != next.Key || old.IPPool != next.IPPool || old.IP != next.IP || !slices.Equal(old.Ports, next.Ports) || (retarget && !betweenPools),
		retarget || old.GlobalAccess != next.GlobalAccess
}

func noStricter(old *gce.HealthCheck, next gce.HealthCheck) *gce.HealthCheck {
	next.Probing = gce.Probing{
		IntervalSeconds: max(old.IntervalSeconds, next.IntervalSeconds), TimeoutSeconds: max(old.TimeoutSeconds, next.TimeoutSeconds),
		HealthyAfter: max(old.HealthyAfter, next.HealthyAfter), UnhealthyAfter: max(old.UnhealthyAfter, next.UnhealthyAfter),
	}
	return &next
}
