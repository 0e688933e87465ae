package doctor

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func (e *checker) checkTags(inv inventory) {
	c, rule := e.check("tags"), hosts.TagRule{Fixed: e.conf.NodeTags, Fallback: e.TagFallback}
	missed := e.nodesWhere(inv, func(node *corev1.Node, vm *gce.Instance) bool { return vm != nil && rule.Misses(node, vm) })
	level := Warning
	if len(missed) == len(inv.vmOf) {
		level = Problem
	}
	switch {
	case !e.LoadBalancers || e.conf.SkipFirewalls:
		c.ok("No firewall rules are made, so no network tags are needed.")
	case len(missed) == 0:
		c.ok("Firewall rules can reach every Node behind load balancers.")
	case len(rule.Fixed) > 0:
		c.add(level, "The VMs of "+countAndName(missed)+" have none of node-tags ("+strings.Join(rule.Fixed, ", ")+
			"), so firewall rules would not reach them.",
			"Add one of those network tags to the VMs, or correct node-tags in gce.conf.")
	default:
		c.add(level, "No network tag can be chosen for the VMs of "+countAndName(missed)+", so firewall rules would not reach them.",
			"Set node-tags in gce.conf, or give each VM a tag that its name starts with. --node-tag-fallback accepts any tag.")
	}
}
