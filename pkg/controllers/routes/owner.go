package routes

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/node/routenames"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// owner tells this cluster's routes from others, and makes new ones.
type owner struct {
	prefix       string
	scope        gce.Scope
	network      gce.Key
	vmProject    string
	clusterCIDRs []netip.Prefix
}

func newOwner(cluster controllers.Cluster, opts Options) owner {
	scope := gce.Global(cluster.NetworkProject)
	return owner{
		prefix: routenames.Prefix(opts.ClusterName), scope: scope, network: scope.Key(scope.Resolve(cluster.Network).Name),
		vmProject: cluster.Project, clusterCIDRs: opts.ClusterCIDRs,
	}
}

// newRoute returns the route to a VM, as yet without a name.
func (o owner) newRoute(destination netip.Prefix, vm *gce.Instance) (*gce.Route, error) {
	route := &gce.Route{Key: o.scope.Key(""), Description: routenames.Description, Network: o.network, Destination: destination}
	if vm.Project == o.scope.Project {
		route.NextHop = vm.Key
		return route, nil
	}
	// GCE takes only a VM of the route's own project as a next hop, which on a Shared VPC is the host.
	route.NextHopIP = o.addressOf(vm, destination)
	if !route.NextHopIP.IsValid() {
		return nil, fmt.Errorf("VM %s has no address of that IP family in network %s, to be the next hop", vm.Name, o.network.Name)
	}
	return route, nil
}

// addressOf returns the VM's address in the cluster's network that has the destination's family, if any.
func (o owner) addressOf(vm *gce.Instance, destination netip.Prefix) (address netip.Addr) {
	for _, nic := range vm.NICs {
		if nic.Network.Name != o.network.Name {
			continue
		}
		text := nic.InternalIPv4
		if destination.Addr().Is6() {
			text = nic.IPv6
		}
		address, _ = netip.ParseAddr(text)
	}
	return address
}

// owns reports whether the route is provably this cluster's.
func (o owner) owns(route *gce.Route) bool {
	return routenames.PrefixOf(route) == o.prefix && o.inNetwork(route) && nodenet.Covers(o.clusterCIDRs, route.Destination)
}

// leadsTo reports whether the route takes the cluster's traffic to the VM, whoever made it.
func (o owner) leadsTo(route *gce.Route, vm nodevm.Match) bool {
	// A route with tags applies only to the VMs that have them, so it does not count. If the route is ours,
	// somebody added the tags on purpose, and we leave it as it is.
	if !o.inNetwork(route) || (route.Tagged && !strings.HasPrefix(route.Name, o.prefix)) {
		return false
	}
	if route.NextHopIP.IsValid() {
		return vm.VM != nil && route.NextHopIP == o.addressOf(vm.VM, route.Destination)
	}
	return vm.Key != gce.Key{} && nodevm.WithProjectID(route.NextHop, o.vmProject) == vm.Key
}

func (o owner) inNetwork(route *gce.Route) bool {
	return nodevm.WithProjectID(route.Network, o.scope.Project) == o.network
}

// Resembles returns a test for the Node routes in the cluster's network that have its
// name or lie in its ranges. The controller deletes a route only if both hold.
func Resembles(cluster controllers.Cluster, opts Options) func(*gce.Route) bool {
	o := newOwner(cluster, opts)
	return func(route *gce.Route) bool {
		inRanges := slices.ContainsFunc(o.clusterCIDRs, func(cidr netip.Prefix) bool { return cidr.Overlaps(route.Destination) })
		named := routenames.PrefixOf(route) == o.prefix
		return route.Description == routenames.Description && o.inNetwork(route) && (inRanges || named)
	}
}
