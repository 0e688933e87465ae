package routes

import (
	"net/netip"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/internal/node/routenames"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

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
