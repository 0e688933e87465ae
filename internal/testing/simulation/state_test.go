package simulation

import (
	"slices"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
)

// checkState needs mu.
func (w *world) checkState() {
	w.checkIPs()
	w.checkSilence()
	w.checkFirewalls()
	w.checkGroupSize()
	nodes := w.nodes()
	w.checkForeignFields(nodes)
	w.checkPodRanges(nodes)
	w.checkIdentities(nodes)
	for _, event := range w.Events("LoadBalancerManualChange") {
		w.violated(7, "nothing is forbidden, yet %s is told: %s", event.Object, event.Message)
	}
}

func (w *world) checkIPs() {
	for _, s := range w.services {
		if s.mayMove {
			continue
		}
		published := publishedIP(w.service(s.name))
		if published == rivalIP {
			published = s.ip
		}
		if s.ip == "" {
			s.ip = published
		}
		if s.ip != "" && (published != s.ip || !w.holds(s, s.ip)) {
			w.violated(2, "Service %s has lost %s, and publishes %q", s.name, s.ip, published)
		}
		if !s.droppedIPv6 {
			w.checkIPv6(s)
		}
	}
}

func (w *world) checkIPv6(s *service) {
	now := w.service(s.name)
	if s.ipv6 == "" {
		s.ipv6 = publishedIPv6(now)
	}
	if s.ipv6 != "" && (!w.holds(s, s.ipv6) || (publishedIPv6(now) != s.ipv6 && publishedIP(now) != rivalIP)) {
		w.violated(2, "Service %s has lost %s, and publishes %q", s.name, s.ipv6, publishedIPv6(now))
	}
}

func (w *world) holds(s *service, ip string) bool {
	return ip == reservedIP ||
		slices.ContainsFunc(w.GCE.Addresses.List(""), func(address *compute.Address) bool {
			return addressOf(address.Address) == addressOf(ip) && w.ownerOf(address.Name) == s
		}) ||
		slices.ContainsFunc(w.GCE.ForwardingRules.List(""), func(rule *compute.ForwardingRule) bool {
			return addressOf(rule.IPAddress) == addressOf(ip) && w.ownerOf(rule.Name) == s
		})
}

func (w *world) checkFirewalls() {
	for _, rule := range w.firewalls().List("") {
		if len(rule.TargetTags) == 0 && !w.decoys["firewalls/"+rule.Name] {
			w.violated(3, "firewall rule %s has no target tags", rule.Name)
		}
		if w.marks[rule.Id] && (rule.LogConfig == nil || !rule.LogConfig.Enable) {
			w.violated(4, "firewall rule %s has lost its logging", rule.Name)
		}
	}
}

func (w *world) checkForeignFields(nodes []*corev1.Node) {
	for _, backends := range w.GCE.BackendServices.List("") {
		if w.marks[backends.Id] && !drains(backends) {
			w.violated(4, "backend service %s has lost its connection draining", backends.Name)
		}
	}
	for _, node := range nodes {
		if node.Labels[foreignKey] == "" || !hasTaint(node, foreignKey) {
			w.violated(4, "Node %s has lost somebody else's label or taint", node.Name)
		}
	}
}

func drains(backends *compute.BackendService) bool {
	return backends.ConnectionDraining != nil && backends.ConnectionDraining.DrainingTimeoutSec == drainSeconds
}

func (w *world) checkPodRanges(nodes []*corev1.Node) {
	holders := map[string]*corev1.Node{}
	for _, node := range nodes {
		if other := holders[node.Spec.PodCIDR]; other != nil && node.Spec.PodCIDR != "" {
			w.T.Errorf("Nodes %s and %s both have %s", other.Name, node.Name, node.Spec.PodCIDR)
		}
		holders[node.Spec.PodCIDR] = node
	}
}
