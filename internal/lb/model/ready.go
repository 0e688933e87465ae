package model

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// ReadyCondition is true while the load balancer is as its Service asks.
const ReadyCondition = "gce-reconciler.dev/Ready"

// The reasons of the Ready condition, besides those of Degraded.
const (
	ReasonServing      = reasons.Serving
	ReasonProvisioning = reasons.Provisioning
	ReasonUpdating     = reasons.Updating
	ReasonDeleting     = reasons.Deleting
	ReasonPaused       = reasons.Paused
	ReasonDrifted      = reasons.Drifted
)

// Ready returns a Service's Ready condition, which is zero if it has none.
func Ready(service *corev1.Service) metav1.Condition { return conditionOf(service, ReadyCondition) }

// InProgress reports whether a reason of the Ready condition is that of a change which is going well.
func InProgress(reason string) bool {
	return reason == ReasonProvisioning || reason == ReasonUpdating || reason == ReasonDeleting
}

// keepsFromReady is false for the notices about a load balancer that works as well as it can.
func (p Problem) keepsFromReady() bool {
	return !slices.Contains([]string{
		ReasonAnnotationIgnored, ReasonBackendLimit, ReasonFamilyClosed, ReasonFamilyOpen, ReasonIngressGCERunning, ReasonIPv4Only,
		ReasonOptionsIgnored,
	}, p.Reason)
}

// setReady is for a pass that knows all of the Service's problems. ended means that it waits for nothing.
func (p *servicePlanner) setReady(problems []Problem, ended bool) {
	said := Ready(p.in.Service)
	problems = filter(problems, Problem.keepsFromReady)
	for _, held := range p.holds(ended) {
		problems = append(problems, held)
		if !strings.Contains(said.Message, held.Message) {
			p.result.ConditionEvents = append(p.result.ConditionEvents, eventFor(held, false, ""))
		}
	}
	serving := "serving on " + strings.Join(publishedIPs(p.result.Service), " and ")
	switch {
	case p.Memory.released:
		meta.RemoveStatusCondition(&p.result.Service.Status.Conditions, ReadyCondition)
	case len(problems) > 0:
		p.setCondition(ReadyCondition, metav1.ConditionFalse, problems...)
	case ended && said.Reason == ReasonDrifted && p.ReportDrift && !p.shared().DriftKnown:
		// A new leader has yet to look at the shared parts.
	case !ended:
		p.setProgress(said.Status != metav1.ConditionTrue)
	case names.Paused(p.service):
		p.setCondition(ReadyCondition, metav1.ConditionTrue,
			problemf(ReasonPaused, "%s; %s, and nothing is held back", serving, p.pausedBy()))
	default:
		p.setCondition(ReadyCondition, metav1.ConditionTrue, Problem{ReasonServing, serving})
	}
}

// holds returns what is held back, of the Service's own parts and of the shared ones that it uses.
func (p *servicePlanner) holds(ended bool) (holds []Problem) {
	if p.held != (Problem{}) {
		holds = append(holds, p.held)
	}
	if ended && len(p.frontends) > 0 && p.spec.localPort == 0 {
		switch drift := p.shared().Drift; {
		case len(drift) == 0:
		case p.ReportDrift:
			holds = append(holds, driftProblem(drift))
		case names.Paused(p.service):
			holds = append(holds, problemf(ReasonPaused, "%s, while %s", p.pausedBy(), strings.Join(drift, "; ")))
		}
	}
	return holds
}

// setProgress says that a change is under way. Unless it is known to be, a short wait leaves
// the condition alone, so that neither a new leader's reads nor a change of hosts makes it flap.
func (p *servicePlanner) setProgress(underWay bool) {
	if !p.Memory.observed || Degraded(p.result.Service).Reason != "" && Ready(p.in.Service).Status == metav1.ConditionFalse {
		return
	}
	underWay = underWay || p.in.Edited || slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Cause != CauseHosts })
	switch {
	case !p.Serves(p.service):
		p.setCondition(ReadyCondition, metav1.ConditionFalse, Problem{ReasonDeleting, "the load balancer is being deleted"})
	case publishedIP(p.result.Service) == "":
		p.setCondition(ReadyCondition, metav1.ConditionFalse, Problem{ReasonProvisioning, "the load balancer is being created"})
	case underWay:
		p.setCondition(ReadyCondition, metav1.ConditionFalse, Problem{ReasonUpdating, "the load balancer is being changed"})
	}
}

// Why a published IP carries no traffic, besides ReasonNoRule and ReasonNoHosts.
const (
	outageWrongPorts = "WrongPorts"
	outageNoFirewall = "NoFirewallRule"
)

// findOutage returns why the published IP carries no traffic, or "". It goes by the parts, and not by health checks.
func (p *servicePlanner) findOutage() string {
	ports := mapEach(p.service.Spec.Ports, portRange)
	carries := func(ranges []gce.PortRange) bool {
		return slices.ContainsFunc(ports, func(port gce.PortRange) bool { return slices.ContainsFunc(ranges, port.Overlaps) })
	}
	admits := func(name string) bool {
		firewall := part[*gce.Firewall](p.have, p.firewallRef(name))
		opens := func(ip string) bool { return opensFor(firewall, ip) }
		return p.taken.has(p.firewallRef(name)) ||
			(firewall != nil && slices.ContainsFunc(publishedIPs(p.service), opens) && carries(firewall.Allowed))
	}
	traffic := []string{string(p.name.LB)}
	for _, family := range p.name.Families() {
		traffic = append(traffic, p.name.NextFirewall(family))
		for _, f := range flavoursOf(p.name) {
			traffic = append(traffic, f.firewallNames(p.name, family).traffic)
		}
	}
	// Where others keep the firewall rules, theirs may have any name.
	ownFirewalls := !p.SkipFirewalls && !p.sharedVPC()
	switch {
	case publishedIP(p.service) == "":
		return ""
	case p.Memory.lacksRule:
		return ReasonNoRule
	case !slices.ContainsFunc(p.live, func(rule *gce.ForwardingRule) bool { return carries(rule.Ports) }):
		return outageWrongPorts
	case ownFirewalls && !slices.ContainsFunc(traffic, admits):
		return outageNoFirewall
	case (len(p.Hosts.Hosts) == 0 && !p.Hosts.Partial()) || p.isEmpty(p.live[0].Target):
		return ReasonNoHosts
	default:
		return ""
	}
}

// opensFor reports whether a firewall rule allows some traffic to an IP.
func opensFor(firewall *gce.Firewall, ip string) bool {
	destination := gce.Destination(ip)
	reaches := len(firewall.Destinations) == 0 || slices.Contains(firewall.Destinations, destination) ||
		within([]string{destination}, firewall.Destinations) || within([]string{ip + "/32"}, firewall.Destinations)
	return reaches && !firewall.Inverted && !firewall.Disabled
}

// isEmpty reports whether a target is known to have no VM behind it.
func (p *servicePlanner) isEmpty(target gce.Ref) bool {
	if pool := part[*gce.TargetPool](p.have, target); pool != nil {
		return pool.Members.Len() == 0
	}
	// Under the Local policy, endpoint groups are meant to be empty while the Service has no Pods.
	mayBeEmpty := p.backends.kind == gce.KindEndpointGroup && p.service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
	return len(p.backends.present) > 0 && len(p.backends.unread) == 0 && !mayBeEmpty && !slices.ContainsFunc(p.backends.present, hasMembers)
}

// outage leaves out the gaps of a change that is going well.
func (p *servicePlanner) outage() string {
	if InProgress(Ready(p.result.Service).Reason) {
		return ""
	}
	return p.Memory.outage
}

// resources names the Service's own parts, and the shared ones that they use.
func (p *servicePlanner) resources() string {
	var refs []gce.Ref
	for ref, part := range p.have {
		refs = append(append(refs, ref), gce.References(part)...)
	}
	for _, f := range flavoursOf(p.name) {
		check := f.sharedCheckRef(&p.Cluster)
		if slices.ContainsFunc(f.sharedTargetRefs(&p.Cluster), func(ref gce.Ref) bool { return slices.Contains(refs, ref) }) {
			// The group has one name in every zone.
			refs = append(refs, check, p.groupRef(""))
		}
		if slices.Contains(refs, check) && !p.SkipFirewalls {
			refs = append(refs, p.firewallRef(f.sharedCheckFirewall(&p.Cluster, corev1.IPv4Protocol)))
		}
		if slices.Contains(refs, check) && !p.SkipFirewalls && len(ofFamily(p.live, corev1.IPv6Protocol)) > 0 {
			refs = append(refs, p.firewallRef(f.sharedCheckFirewall(&p.Cluster, corev1.IPv6Protocol)))
		}
	}
	refs = filter(refs, func(ref gce.Ref) bool { return ref.Name != "" })
	return strings.Join(sortedSet(mapEach(refs, gce.Ref.String)), ",")
}

func conditionOf(service *corev1.Service, conditionType string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(service.Status.Conditions, conditionType), &metav1.Condition{})
}
