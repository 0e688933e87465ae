package simulation

import (
	"slices"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

// resourceQuota is the limit on one kind of resource.
type resourceQuota struct {
	name string
	used func() int
	set  func(int)
}

func quotaOf[T any](name string, c emulator.Collection[T]) resourceQuota {
	return resourceQuota{name, func() int { return len(c.List("")) }, c.SetQuota}
}

func (w *world) resourceQuotas() []resourceQuota {
	return []resourceQuota{
		quotaOf("addresses", w.GCE.Addresses), quotaOf("forwarding rules", w.GCE.ForwardingRules),
		quotaOf("routes", w.routeTable()), quotaOf("firewall rules", w.firewalls()),
		quotaOf("target pools", w.GCE.TargetPools), quotaOf("backend services", w.GCE.BackendServices),
		quotaOf("health checks", w.GCE.HealthChecks), quotaOf("legacy health checks", w.GCE.HTTPHealthChecks),
		quotaOf("instance groups", w.GCE.InstanceGroups), quotaOf("endpoint groups", w.GCE.EndpointGroups),
		quotaOf("regional health checks", w.GCE.RegionHealthChecks),
	}
}

// fillQuota leaves room for at most one more of a kind. It draws the first four kinds most often.
func (w *world) fillQuota() {
	all := w.resourceQuotas()
	q, d := pick(w, pick(w, all, all[:4])...), w.stretch(w.upTo(time.Minute))
	limit := q.used() + pick(w, 0, 0, 1)
	w.note("for %.1f s, the quota allows %d %s", d.Seconds(), limit, q.name)
	q.set(limit)
	w.after(d, func() { q.set(emulator.NoQuota) })
}

func (w *world) imposePolicy() {
	policy := pick(w, emulator.Policy{NoExternalRules: true}, emulator.Policy{NoInternalRules: true}, emulator.Policy{NoOpenFirewalls: true})
	policy.InOperation = w.oneIn(2)
	d := w.stretch(w.upTo(time.Minute))
	w.note("for %.1f s, the organisation's policy is %+v", d.Seconds(), policy)
	w.GCE.SetPolicy(policy)
	w.after(d, func() { w.GCE.SetPolicy(emulator.Policy{}) })
}

func (w *world) changePeering() {
	d := w.stretch(w.upTo(30 * time.Second))
	w.note("for %.1f s, a peering changes and routes cannot", d.Seconds())
	w.GCE.SetPeeringInProgress(true)
	w.after(d, func() { w.GCE.SetPeeringInProgress(false) })
}

func (w *world) endRefusals() {
	for _, q := range w.resourceQuotas() {
		q.set(emulator.NoQuota)
	}
	w.GCE.SetPolicy(emulator.Policy{})
	w.GCE.SetPeeringInProgress(false)
}

// refuseChange is the trial of a change to a serving load balancer that GCE will not allow.
func (w *world) refuseChange() {
	refuse := pick(w, w.refuseOpenFirewall, w.refuseSecondRule, w.refuseOtherKind, w.refuseWhileOthersWait)
	// A rule for all ports needs no write when they change, so there would be nothing to refuse.
	needsNoNewRule := func(s *corev1.Service) bool {
		return slices.ContainsFunc(w.GCE.ForwardingRules.List(""), func(rule *compute.ForwardingRule) bool {
			return rule.AllPorts && rule.IPAddress == publishedIP(s)
		})
	}
	withOne(w, slices.DeleteFunc(w.servingServices(), needsNoNewRule), func(s *corev1.Service) {
		before, record := s.DeepCopy(), w.recordOf(s)
		refuse(s)
		w.locked(func() { record.protected = true })
		w.updateService(s, isInternal(s) != isInternal(before))
		w.pass(w.stretch(time.Minute) + 3*time.Minute)
		if ip := publishedIP(before); !w.hasRule(ip) {
			w.T.Errorf("invariant 8: a refused change has left Service %s with no forwarding rule for %s", s.Name, ip)
		}
		if describe(s) != describe(before) && problemOf(w.service(s.Name)).Reason == "" {
			w.T.Errorf("invariant 9: Service %s does not say that its change is refused", s.Name)
		}
		w.locked(func() { record.protected = false })
		w.endRefusals()
	})
}

func (w *world) refuseOpenFirewall(s *corev1.Service) {
	w.note("policy forbids open firewall rules")
	w.GCE.SetPolicy(emulator.Policy{NoOpenFirewalls: true})
	admit(s, "0.0.0.0/0")
}

func (w *world) refuseSecondRule(s *corev1.Service) {
	w.note("the quota of forwarding rules is full")
	w.GCE.ForwardingRules.SetQuota(len(w.GCE.ForwardingRules.List("")))
	port := s.Spec.Ports[0].Port
	s.Spec.Ports = []corev1.ServicePort{{Protocol: "TCP", Port: port}, {Protocol: "UDP", Port: port}}
}

func (w *world) refuseOtherKind(s *corev1.Service) {
	w.note("policy forbids forwarding rules of the other kind")
	w.GCE.SetPolicy(emulator.Policy{NoExternalRules: isInternal(s), NoInternalRules: !isInternal(s)})
	toggleKind(w, s)
}

// refuseWhileOthersWait leaves no room for a rule once it has been deleted, as when a waiting Service takes its place.
func (w *world) refuseWhileOthersWait(s *corev1.Service) {
	w.note("the quota of forwarding rules is overdrawn")
	w.GCE.ForwardingRules.SetQuota(0)
	movePorts(s)
}
