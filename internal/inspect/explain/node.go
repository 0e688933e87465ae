package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func (e *explainer) node(ctx context.Context) (Link, error) {
	list, err := e.Kube.CoreV1().Nodes().List(ctx, e.byName())
	if err != nil {
		return Link{}, err
	}
	node, err := only(e.Target, list.Items)
	if err != nil {
		return Link{}, err
	}
	root := e.describeNode(node)
	if !nodevm.Managed(node) {
		e.note("The Node is left alone: it has opted out, or belongs to another cloud.")
		return root, nil
	}
	vms, err := e.findVMs(ctx, node)
	if err != nil {
		e.problem("The VM cannot be read: %v", err)
	} else if len(vms) == 0 {
		e.problem("No VM has the Node's providerID or name.")
	}
	for _, vm := range vms {
		root.Links = append(root.Links, e.describeVM(ctx, node, vm))
	}
	root.Links = append(root.Links, e.routesOf(ctx, node, vms)...)
	return root, nil
}

func (e *explainer) describeNode(node *corev1.Node) Link {
	link := Link{Name: "Node " + node.Name}
	link.detail("providerID: %s", cmp.Or(node.Spec.ProviderID, "none"))
	link.detail("ready: %s", cmp.Or(nodevm.Condition(node, corev1.NodeReady), corev1.ConditionUnknown))
	for _, podRange := range nodenet.Ranges(node) {
		link.detail("pod range: %s", podRange)
	}
	for _, taint := range node.Spec.Taints {
		link.detail("taint: %s", taint.ToString())
	}
	if nodevm.Uninitialized(node) && nodevm.Managed(node) {
		e.problem("The Node is not initialised, so it takes no ordinary Pods.")
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeNetworkUnavailable && condition.Status == corev1.ConditionTrue {
			e.problem("The Node's network is unavailable: %s", cmp.Or(condition.Message, condition.Reason))
		}
	}
	return link
}

// findVMs returns the VM that the Node names, or else those of the region that have its name.
func (e *explainer) findVMs(ctx context.Context, node *corev1.Node) (vms []*gce.Instance, err error) {
	key, err := nodevm.Declared(e.Cluster.Project, node)
	keys := []gce.Key{key}
	if err == nil && key.Name == "" {
		keys = nil
		var zones []string
		zones, err = e.GCE.ListZones(ctx, gce.Regional(e.Cluster.Project, e.Cluster.Region))
		for _, zone := range zones {
			keys = append(keys, gce.Zonal(e.Cluster.Project, zone).Key(nodevm.ShortName(node.Name)))
		}
	}
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		found, readErr := e.GCE.ListInstances(ctx, key.Scope, gce.Selector{Names: []string{key.Name}})
		if vm := found.Items[key.Name]; vm != nil {
			vms = append(vms, vm)
		}
		err = errors.Join(err, readErr)
	}
	return vms, err
}

func (e *explainer) describeVM(ctx context.Context, node *corev1.Node, vm *gce.Instance) Link {
	link := Link{Name: fmt.Sprintf("instances/%s (%s)", vm.Name, vm.Zone)}
	link.detail("status: %s", vm.Status)
	link.detail("machineType: %s", vm.MachineType)
	if vm.Spot {
		link.detail("spot: true")
	}
	for _, nic := range vm.NICs {
		addresses := slices.Concat([]string{nic.InternalIPv4, nic.IPv6}, nic.ExternalIPv4, nic.AliasRanges)
		link.detail("%s in %s: %s", nic.Name, nic.Network.Name, strings.Join(strings.Fields(strings.Join(addresses, " ")), ", "))
	}
	link.detail("tags: %s", cmp.Or(prose.Some(vm.Tags, maxShown), "none"))
	if !vm.Running() {
		e.problem("VM %s is %s.", vm.Name, vm.Status)
	}
	if !hosts.Eligible(node) {
		e.note("The Node is kept out of load balancers, by a label, a taint or its deletion.")
	}
	e.mentions = vm.Zone + "/" + vm.Name
	link.Links = e.balancersOf(ctx, nodevm.WithProjectID(vm.Key, e.Cluster.Project))
	return link
}

// balancersOf returns the pools and groups that a VM is in, with its health in the first few pools.
func (e *explainer) balancersOf(ctx context.Context, vm gce.Key) (links []Link) {
	groups, _ := e.list(ctx, gce.KindInstanceGroup, vm.Scope, gce.Selector{Prefixes: []string{names.ClusterID("").InstanceGroup()}})
	for _, group := range groups {
		if group.(*gce.InstanceGroup).Members.Has(vm) {
			links = append(links, Link{Name: fmt.Sprintf("%s (%s), for internal load balancers", group.Ref(), vm.Zone)})
		}
	}
	links = append(links, e.endpointGroupsOf(ctx, vm)...)
	pools, _ := e.list(ctx, gce.KindTargetPool, gce.Regional(vm.Project, vm.Region), gce.Selector{Prefixes: []string{names.Prefix}})
	pools = slices.DeleteFunc(pools, func(pool gce.Resource) bool { return !pool.(*gce.TargetPool).Members.Has(vm) })
	for _, pool := range pools[:min(len(pools), maxShown)] {
		link := Link{Name: fmt.Sprintf("%s (%s), for Service %s", pool.Ref(), vm.Region, names.DescribedService(pool.Describe()))}
		if healthy, err := e.GCE.PoolMemberHealthy(ctx, pool.Ref().Key, vm); err == nil {
			link.detail("healthy: %t", healthy)
		} else {
			e.note("The VM's health in %s is not known: %v", pool.Ref(), err)
		}
		links = append(links, link)
	}
	if more := len(pools) - maxShown; more > 0 {
		links = append(links, Link{Name: prose.Count(more, "more target pool")})
	}
	return links
}

func (e *explainer) endpointGroupsOf(ctx context.Context, vm gce.Key) (links []Link) {
	if e.Ownership.ClusterUID == "" {
		return nil
	}
	groups, _ := e.list(ctx, gce.KindEndpointGroup, vm.Scope, gce.Selector{Prefixes: e.Ownership.ClusterUID.Prefixes()})
	groups = slices.DeleteFunc(groups, func(group gce.Resource) bool { return !slices.Contains(group.(*gce.EndpointGroup).VMs(), vm) })
	for _, group := range groups[:min(len(groups), maxShown)] {
		links = append(links, Link{Name: fmt.Sprintf("%s (%s), for Service %s", group.Ref(), vm.Zone, names.DescribedService(group.Describe()))})
	}
	if more := len(groups) - maxShown; more > 0 {
		links = append(links, Link{Name: prose.Count(more, "more endpoint group")})
	}
	return links
}

// routesOf returns every route to one of the Node's ranges, wherever it leads.
func (e *explainer) routesOf(ctx context.Context, node *corev1.Node, vms []*gce.Instance) (links []Link) {
	if !e.Routes || len(nodenet.Ranges(node)) == 0 {
		return nil
	}
	routes, read := e.list(ctx, gce.KindRoute, gce.Global(e.Cluster.NetworkProject), gce.Everything())
	network := gce.Global(e.Cluster.NetworkProject).Resolve(e.Cluster.Network).Name
	for _, podRange := range nodenet.Ranges(node) {
		routed := slices.ContainsFunc(vms, func(vm *gce.Instance) bool { return nodenet.Covers(nodenet.NativeRanges(vm), podRange) })
		for _, resource := range routes {
			if route := resource.(*gce.Route); route.Destination == podRange && route.Network.Name == network {
				links, routed = append(links, e.link(route)), true
			}
		}
		if read && !routed {
			e.problem("No route leads to the pod range %s.", podRange)
		}
	}
	return links
}
