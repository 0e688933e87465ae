package loadbalancers

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// maxInternalBackends is how many VMs an internal load balancer sends traffic to. It accepts more, and ignores them.
const maxInternalBackends = 250

func publishedIP(service *corev1.Service) string {
	if ingress := service.Status.LoadBalancer.Ingress; len(ingress) > 0 {
		return ingress[0].IP
	}
	return ""
}

// publish puts the IP in the Service's status, once hosts are behind it.
func (j *serviceJob) publish(ctx context.Context, b *balancer, rule *gce.ForwardingRule) error {
	old := publishedIP(j.service)
	if old == rule.IP && len(j.service.Status.LoadBalancer.Ingress) == 1 {
		j.memory.published = old
		return nil
	}
	if err := j.awaitHosts(b, rule.Target); err != nil {
		return err
	}
	err := j.patch(ctx, func(service *corev1.Service) {
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: rule.IP}}
	})
	// An IP that another writer put there was never ours, so ours has not changed.
	if err == nil && old != "" && old != rule.IP && publishedIP(j.service) == rule.IP && j.memory.published != rule.IP {
		j.env.Events.Event(j.service, corev1.EventTypeWarning, "LoadBalancerIPChanged", fmt.Sprintf("The IP has changed from %s to %s", old, rule.IP))
	}
	if err == nil {
		j.memory.published = rule.IP
	}
	return err
}

// awaitHosts returns nil once a target has its hosts, or has some and we have waited long enough.
func (j *serviceJob) awaitHosts(b *balancer, target gce.Ref) error {
	hosts := j.site.hosts
	var some, all bool
	if pool := part[*gce.TargetPool](b.have, target); pool != nil {
		count := hosts.Count(pool.Members)
		some, all = count > 0, count == len(hosts.Hosts)
	} else {
		// A group may never hold its whole zone, and gets all that it can hold in one write.
		empty := func(group *gce.InstanceGroup) bool { return hosts.Count(group.Members) == 0 }
		some = slices.ContainsFunc(b.backends.present, func(group *gce.InstanceGroup) bool { return !empty(group) })
		all = !slices.ContainsFunc(b.backends.present, empty)
	}
	switch {
	case some && (all || j.memory.impatient()):
		return nil
	case len(hosts.Hosts) == 0:
		return errNoHosts
	case j.memory.impatient():
		return problem{reasonNoHosts, fmt.Sprintf("no Node is behind %s yet; see the Events of the Service and of the Nodes", target)}
	default:
		return j.wait()
	}
}

// notices returns what the owner of a working load balancer should still know.
func (j *serviceJob) notices(b *balancer, rule *gce.ForwardingRule) []problem {
	shared := j.owners[b.spec.kind].lastVerdict()
	notices := shared.problems
	manual := j.manual
	if b.spec.localPort == 0 {
		manual = slices.Concat(manual, shared.manual)
	}
	notices = slices.Concat(notices, manualChange(manual))
	if policy := j.service.Spec.IPFamilyPolicy; policy != nil && *policy == corev1.IPFamilyPolicyRequireDualStack {
		notices = append(notices, problem{reasonIPv4Only, "the Service requires both IP families, but its load balancer serves only IPv4"})
	}
	if b.spec.kind == names.Internal && len(j.site.hosts.Hosts) > maxInternalBackends {
		notices = append(notices, problem{reasonBackendLimit, fmt.Sprintf("GCE sends an internal load balancer's traffic to at most %d VMs, "+
			"and there are more Nodes than that; under the Local policy, Pods on the others get none. The label %s takes a Node out",
			maxInternalBackends, corev1.LabelNodeExcludeBalancers)})
	}
	if (frontend{pool: rule.IPPool}).legacyNetwork() && (b.spec.globalAccess || b.spec.subnet != "") {
		notices = append(notices, problem{reasonIgnored, "global access and the choice of subnet have no effect on a legacy network"})
	}
	return notices
}
