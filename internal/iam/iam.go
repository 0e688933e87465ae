// Package iam says which Google Cloud permissions each part of the program needs.
// The roles under deploy are generated from it, and doctor tests an account against it.
package iam

import (
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Feature is a part of the program that can be left out.
type Feature int

// The features.
const (
	Always Feature = iota
	Volumes
	AttachLimits
	NodeGroups
	LoadBalancers
	Firewalls
	Routes
	// BackendServices are the load balancers of --lb-backend-services.
	BackendServices
	// Labels are asked for by a Service's annotation.
	Labels
	// Tools are doctor and explain. No controller makes their calls.
	Tools
)

// Use is the permissions that serve one purpose. A read-only role has only the Reads.
type Use struct {
	Purpose       string
	Feature       Feature
	Reads, Writes []string
	// inHostProject means that all the calls go to the project of the network.
	inHostProject bool
}

// otherCalls holds the permissions of the calls that belong to no gce.Descriptor.
var otherCalls = []Use{
	{
		Purpose: "Start-up: a project number's ID, and the region's zones",
		Reads:   []string{"compute.projects.get", "compute.zones.list"},
	},
	{Purpose: "Nodes", Reads: []string{"compute.instances.get", "compute.instances.list"}},
	{Purpose: "Volumes, zonal and regional", Feature: Volumes, Reads: []string{"compute.disks.list"}},
	{Purpose: "Attach limits", Feature: AttachLimits, Reads: []string{"compute.machineTypes.get"}},
	{
		Purpose: "Node groups, zonal and regional", Feature: NodeGroups,
		Reads:  []string{"compute.instanceGroupManagers.get", "compute.instanceGroupManagers.list"},
		Writes: []string{"compute.instanceGroupManagers.update"},
	},
	{
		Purpose: "External IPv6 addresses and forwarding rules", Feature: BackendServices,
		Writes: []string{"compute.subnetworks.useExternalIp"},
	},
	{
		Purpose: "Labels on addresses and forwarding rules", Feature: Labels,
		Writes: []string{"compute.addresses.setLabels", "compute.forwardingRules.setLabels"},
	},
	{
		Purpose: "Waiting for writes",
		Writes:  []string{"compute.globalOperations.get", "compute.regionOperations.get", "compute.zoneOperations.get"},
	},
	{
		Purpose: "Finding writes that are still running, such as those of an earlier leader",
		Reads:   []string{"compute.globalOperations.list", "compute.regionOperations.list", "compute.zoneOperations.list"},
	},
}

// Uses returns every use.
func Uses() []Use {
	all := slices.Clone(otherCalls)
	for _, d := range gce.Descriptors() {
		use := Use{
			Purpose: "Resources of kind " + string(d.Kind), Feature: LoadBalancers,
			Reads: d.ReadPermissions, Writes: d.WritePermissions, inHostProject: d.Level == gce.LevelNetwork,
		}
		switch {
		case d.Kind == gce.KindFirewall:
			use.Feature = Firewalls
		case d.Kind == gce.KindRoute:
			use.Feature = Routes
		case d.Optional:
			use.Feature = BackendServices
		}
		all = append(all, use)
	}
	return append(all, Use{
		Purpose: "The region's quotas in reconciler doctor, and backend health in reconciler explain", Feature: Tools,
		Reads: []string{"compute.regions.get", "compute.regionBackendServices.get", "compute.targetPools.get"},
	})
}

// Projects says where a permission is needed on a Shared VPC: in the project of the VMs, in the host project, or in both.
func (u Use) Projects(permission string) (own, host bool) {
	collection := strings.Split(permission, ".")[1]
	onlyHost := u.inHostProject || collection == "networks" || collection == "subnetworks"
	return !onlyHost, onlyHost || collection == "globalOperations"
}
