// Package routenames spells the names of Nodes' routes. They are cloud-provider-gcp's.
package routenames

import (
	"cmp"
	"net/netip"
	"regexp"
	"strings"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Description marks a route as a Node's.
const Description = "k8s-node-route"

// maxClusterName leaves room for a dash and a UID in 63 characters.
const maxClusterName = 26

const uidPattern = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`

var (
	uidShape  = regexp.MustCompile(`^` + uidPattern + `$`)
	nameShape = regexp.MustCompile(`^(.+-)` + uidPattern + `$`)
	notInName = regexp.MustCompile(`[^-a-z0-9]`)
)

// Prefix is how the names of a cluster's routes start. It is cloud-provider-gcp's
// for every cluster name that GCE accepts in a route's.
func Prefix(clusterName string) string {
	name := notInName.ReplaceAllString(strings.ToLower(cmp.Or(clusterName, "kubernetes")), "-")
	if !gce.ValidName(name[:1]) {
		name = "k8s-" + name
	}
	return name[:min(len(name), maxClusterName)] + "-"
}

// PrefixOf returns the Prefix of the cluster that made a route, or "" if it is not a Node's route.
func PrefixOf(route *gce.Route) string {
	match := nameShape.FindStringSubmatch(route.Name)
	if match == nil || route.Description != Description {
		return ""
	}
	return match[1]
}

// For returns what the route to one of a Node's ranges may be called, best first.
// A derived name has the shape of a UID, so it fits and is known for ours.
func For(prefix string, node *corev1.Node, destination netip.Prefix) []string {
	derived := prefix + uuid.NewSHA1(uuid.Nil, []byte(string(node.UID)+"/"+destination.String())).String()
	if nodenet.Ranges(node)[0] == destination && uidShape.MatchString(string(node.UID)) {
		return []string{prefix + string(node.UID), derived}
	}
	return []string{derived}
}
