package crosscheck

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func (e *evidence) checkProject() result {
	return e.checkLocation(settings.Project, "project", func(scope gce.Scope) string { return scope.Project })
}

func (e *evidence) checkRegion() result {
	return e.checkLocation(settings.Region, "region", func(scope gce.Scope) string { return scope.Region })
}

// checkLocation compares the configured project or region with those of the Nodes.
// A cluster may span several, and then its load balancers show which one is meant.
func (e *evidence) checkLocation(name settings.Name, noun string, part func(gce.Scope) string) result {
	locations, exampleNodes := e.nodeLocations()
	others := slices.DeleteFunc(slices.Clone(locations), func(location gce.Scope) bool { return part(location) == part(e.region()) })
	if len(others) < len(locations) {
		return e.checkLoadBalancersLocation(name, others)
	}
	// A Node without a providerID is looked for only in the configured location, so finding it confirms that.
	found, pending := e.vms(func(node *corev1.Node) bool { return node.Spec.ProviderID == "" && !nodevm.Uninitialized(node) })
	switch {
	case len(found) > 0:
		return e.checkLoadBalancersLocation(name, others)
	case len(others) == 0:
		return unconfirmed
	case pending:
		return unchecked
	}
	node := exampleNodes[others[0]]
	return e.contradicted(name, node, fmt.Sprintf("no Node is in that %s: Node %s has the providerID %s", noun, node.Name, node.Spec.ProviderID))
}

// nodeLocations returns each project and region that a providerID names, with a Node that is there.
func (e *evidence) nodeLocations() (locations []gce.Scope, exampleNodes map[gce.Scope]*corev1.Node) {
	exampleNodes = map[gce.Scope]*corev1.Node{}
	for _, node := range e.nodes() {
		vm, err := nodevm.ParseProviderID(node.Spec.ProviderID)
		if err != nil || !nodevm.Managed(node) {
			continue
		}
		// A project that is given by number may be ours, so it must not count against the setting.
		if nodevm.ByNumber(vm) {
			vm.Project = e.cluster.Project
		}
		if location := gce.Regional(vm.Project, vm.Region); exampleNodes[location] == nil {
			locations, exampleNodes[location] = append(locations, location), node
		}
	}
	return locations, exampleNodes
}

// checkLoadBalancersPlace looks for our forwarding rules in the other locations, if none is in the configured one.
func (e *evidence) checkLoadBalancersLocation(name settings.Name, others []gce.Scope) result {
	if len(others) == 0 {
		return confirmed
	}
	for _, location := range slices.Concat([]gce.Scope{e.region()}, others) {
		rules, progress := readLive[*gce.ForwardingRule](e, e.provisionedServices(), named(gce.KindForwardingRule, location))
		switch {
		case len(rules) > 0 && location == e.region():
			return confirmed
		case len(rules) > 0:
			return e.contradicted(name, rules[0].service, fmt.Sprintf("the load balancer of Service %s is in project %s, region %s",
				names.Key(rules[0].service), location.Project, location.Region))
		case progress == somePending:
			return unchecked
		}
	}
	return confirmed
}
