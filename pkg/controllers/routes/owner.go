package routes

import (
	"cmp"
	"net/netip"
	"regexp"
	"strings"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/nodenet"
	"github.com/gce-reconciler/gce-reconciler/internal/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	description = "k8s-node-route"
	// maxClusterName leaves room for a dash and a UID in 63 characters.
	maxClusterName = 26
)

var (
	uidShape  = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	notInName = regexp.MustCompile(`[^-a-z0-9]`)
)

// owner names this cluster's routes, and tells them from others.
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
		prefix: namePrefix(opts.ClusterName), scope: scope, network: scope.Key(scope.Resolve(cluster.Network).Name),
		vmProject: cluster.Project, clusterCIDRs: opts.ClusterCIDRs,
	}
}

// namePrefix is cloud-provider-gcp's for every cluster name that GCE accepts in a route's.
func namePrefix(clusterName string) string {
	name := notInName.ReplaceAllString(strings.ToLower(cmp.Or(clusterName, "kubernetes")), "-")
	if !gce.ValidName(name[:1]) {
		name = "k8s-" + name
	}
	return name[:min(len(name), maxClusterName)] + "-"
}

// names returns what the route to one of a Node's ranges may be called, best first.
// A derived name has the shape of a UID, so it fits and is known for ours.
func (o owner) names(node *corev1.Node, destination netip.Prefix) []string {
	derived := o.prefix + uuid.NewSHA1(uuid.Nil, []byte(string(node.UID)+"/"+destination.String())).String()
	if podRanges(node)[0] == destination && uidShape.MatchString(string(node.UID)) {
		return []string{o.prefix + string(node.UID), derived}
	}
	return []string{derived}
}

func (o owner) newRoute(name string, destination netip.Prefix, vm gce.Key) *gce.Route {
	return &gce.Route{Key: o.scope.Key(name), Description: description, Network: o.network, Destination: destination, NextHop: vm}
}

// owns reports whether the route is provably this cluster's.
func (o owner) owns(route *gce.Route) bool {
	uid, prefixed := strings.CutPrefix(route.Name, o.prefix)
	return prefixed && uidShape.MatchString(uid) && route.Description == description && o.inNetwork(route) &&
		nodenet.Covers(o.clusterCIDRs, route.Destination)
}

// leadsTo reports whether the route takes the cluster's traffic to the VM.
func (o owner) leadsTo(route *gce.Route, vm gce.Key) bool {
	return vm != gce.Key{} && o.inNetwork(route) && nodevm.WithProjectID(route.NextHop, o.vmProject) == vm
}

func (o owner) inNetwork(route *gce.Route) bool {
	return nodevm.WithProjectID(route.Network, o.scope.Project) == o.network
}
