package simulation

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

// inventory holds resources by collection and name.
type inventory struct{ required, allowed sets.Set[string] }

func (a *audit) balancersBuilt() {
	parts := inventory{sets.New[string](), sets.KeySet(a.decoys)}
	for _, s := range a.ownServices() {
		problem := problemOf(s)
		switch {
		case s.DeletionTimestamp != nil:
			a.expect("Service "+s.Name, "being deleted "+problem.Message, "gone")
		case s.Spec.Type != corev1.ServiceTypeLoadBalancer:
			a.expect("the finalizers and IP of "+s.Name, append(s.Finalizers, publishedIP(s)), []string{""})
		case a.services[names.Of(s.UID)].squatted:
			a.expect("the problem of "+s.Name, problem.Reason, "NameTaken")
			a.refused(s, parts)
		default:
			a.expect("the problem of "+s.Name, problem.Message, "")
			a.expect("whether "+s.Name+" is Ready", meta.IsStatusConditionTrue(s.Status.Conditions, readyCondition), true)
			named := sets.New(strings.Split(s.Annotations[names.ResourcesAnnotation], ",")...)
			a.expect("what "+s.Name+" names and GCE lacks", sets.List(named.Difference(a.existingParts())), []string{})
			finalizers := []string{a.wantedKind(s).Finalizer()}
			if a.wantsEndpointGroups(s) {
				a.servedByEndpoints(s, parts)
			} else {
				finalizers = append(finalizers, names.CleanupFinalizer)
				parts.required.Insert(a.partsOf(s)...)
				a.served(s, parts)
			}
			a.expect("the finalizers of "+s.Name, sorted(s.Finalizers), finalizers)
		}
	}
	a.nothingElse(parts)
}

func (w *world) wantedKind(s *corev1.Service) names.Kind {
	switch onEndpoints := w.wantsEndpointGroups(s); {
	case onEndpoints && isInternal(s):
		return names.InternalOnEndpoints
	case onEndpoints:
		return names.ExternalOnEndpoints
	case isInternal(s):
		return names.Internal
	default:
		return names.External
	}
}

// trafficFirewall names the rule that admits a Service's IPv4 clients.
func (w *world) trafficFirewall(s *corev1.Service) string {
	if w.wantsEndpointGroups(s) {
		return clusterUID.Of(s).TrafficFirewall(corev1.IPv4Protocol)
	}
	return names.Of(s.UID).TrafficFirewall()
}

func (a *audit) partsOf(s *corev1.Service) []string {
	lb := names.Of(s.UID)
	check := map[bool]string{true: string(lb), false: clusterID.HealthCheck()}[isLocal(s)]
	parts := []string{"forwardingRules/" + string(lb), "firewalls/" + lb.TrafficFirewall()}
	if len(s.Spec.Ports) > 1 && !a.needsOneRuleForBoth(s) {
		parts = append(parts, "forwardingRules/"+lb.Second())
	}
	if isInternal(s) {
		return append(parts, "backendServices/"+string(lb), "healthChecks/"+check, "firewalls/"+check+"-hc", "instanceGroups/"+clusterID.InstanceGroup())
	}
	return append(parts, "targetPools/"+string(lb), "httpHealthChecks/"+check, "firewalls/k8s-"+strings.TrimPrefix(check, "k8s-")+"-http-hc")
}

// refused lets a Service keep whatever it had, of either kind. Its shared parts are still made.
func (a *audit) refused(s *corev1.Service, parts inventory) {
	lb, existing := names.Of(s.UID), a.existingParts()
	// The refusal is for the firewall rule, which is planned only once there is an IP.
	hasIP := s.Spec.LoadBalancerIP != "" || existing.HasAny("addresses/"+string(lb), "addresses/"+lb.Second())
	a.expect("whether "+s.Name+" has an IP", hasIP, true)
	// Which of those parts are surplus cannot be told from outside, so a refresh must have found them.
	a.expect("whether a refresh has followed the faults", time.Since(a.faults.ended) > testbed.Refresh+a.slowestOperation(), true)
	for id := range existing {
		if strings.Contains(id, string(lb)) || strings.Contains(id, string(clusterID)) {
			parts.allowed.Insert(id)
		}
	}
	for _, id := range a.partsOf(s) {
		if strings.Contains(id, string(clusterID)) {
			parts.required.Insert(id)
		}
	}
}

func (a *audit) existingParts() sets.Set[string] {
	existing := sets.New[string]()
	for _, resource := range a.GCE.LoadBalancerResources() {
		existing.Insert(partID(resource))
	}
	return existing
}

func (a *audit) nothingElse(parts inventory) {
	existing := a.existingParts()
	a.expect("missing resources", sets.List(parts.required.Difference(existing)), []string{})
	for id := range existing {
		if a.abandoned(id) {
			parts.allowed.Insert(id)
		}
	}
	a.expect("leaked resources", sets.List(existing.Difference(parts.required).Difference(parts.allowed)), []string{})
	for _, rule := range a.firewalls().List("") {
		if id := "firewalls/" + rule.Name; !a.decoys[id] && (parts.required.Has(id) || !a.abandoned(id)) {
			a.expect("the target tags of "+rule.Name, sorted(rule.TargetTags), a.hostTags())
		}
		if parts.required.Has("firewalls/" + rule.Name) {
			a.expect("whether "+rule.Name+" admits an outsider's range", rule.SourceRanges[0] == foreignRange || rule.SourceRanges[0] == foreignIPv6Range, false)
		}
	}
}
