package crosscheck

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func (e *evidence) network() gce.Key {
	return gce.Global(e.cluster.NetworkProject).Resolve(e.cluster.Network)
}

// nodeNIC is a NIC of a Node's VM.
type nodeNIC struct {
	nodeVM
	network gce.Key
	primary bool
}

// nodeNICs returns the NICs of the Nodes' VMs: those in a network of the configured name, and the others.
func (e *evidence) nodeNICs() (inNetwork, elsewhere []nodeNIC, pending bool) {
	vms, pending := e.vms(func(*corev1.Node) bool { return true })
	name := e.network().Name
	for _, known := range vms {
		for _, nic := range known.vm.NICs {
			a := nodeNIC{known, nic.Network, nic.Name == nodenet.PrimaryNIC(known.vm).Name}
			if nic.Network.Name == name {
				inNetwork = append(inNetwork, a)
			} else if nic.Network.Name != "" {
				elsewhere = append(elsewhere, a)
			}
		}
	}
	return inNetwork, elsewhere, pending
}

// networkInUse reports whether a write could depend on the network. If none could, a wrong one is no cause for alarm.
func (e *evidence) networkInUse() bool {
	return e.Routes || (e.checkUnused && e.LoadBalancers) || len(e.ownedServices()) > 0
}

func (e *evidence) checkNetwork() result {
	if !e.networkInUse() {
		return unused
	}
	inNetwork, elsewhere, pending := e.nodeNICs()
	network := e.network()
	// A URL gives the project too. A bare name leaves that to network-project-id.
	if network.Project != e.cluster.NetworkProject && !nodevm.ByNumber(network) {
		sameName := inNetwork
		inNetwork = slices.DeleteFunc(slices.Clone(sameName), func(a nodeNIC) bool { return a.network != network })
		elsewhere = slices.Concat(sameName, elsewhere)
	}
	switch {
	case slices.ContainsFunc(inNetwork, func(a nodeNIC) bool { return a.primary }):
		return confirmed
	case pending:
		return unchecked
	case len(inNetwork) > 0:
		return e.checkSecondaryNetwork(elsewhere)
	case len(elsewhere) == 0:
		return unconfirmed
	}
	return e.contradicted(settings.Network, elsewhere[0].node, "no Node's VM is in that network: "+elsewhere[0].String())
}

func (a nodeNIC) String() string {
	return fmt.Sprintf("VM %s is in network %s of project %s", a.vm.Name, a.network.Name, a.network.Project)
}

// checkSecondaryNetwork is for a network that the VMs have only on a secondary NIC. That may be
// intended, unless our routes and firewall rules are all in another of the VMs' networks.
func (e *evidence) checkSecondaryNetwork(others []nodeNIC) result {
	firewalls, pending := e.firewalls()
	if pending || (e.Routes && e.routes == nil) {
		return unchecked
	}
	inUse := map[string]gce.Ref{}
	for _, route := range e.nodeRoutes() {
		inUse[route.Network.Name] = route.Ref()
	}
	for _, rule := range firewalls {
		inUse[rule.resource.Network.Name] = rule.resource.Ref()
	}
	if _, used := inUse[e.network().Name]; used {
		return confirmed
	}
	for _, other := range others {
		if ref, used := inUse[other.network.Name]; used {
			return e.contradicted(settings.Network, other.node, fmt.Sprintf("%s, and so is our %s", other, ref))
		}
	}
	return confirmed
}

// checkNetworkProject matters to firewall rules and routes, which live in the network's project.
func (e *evidence) checkNetworkProject() result {
	if !e.Routes && e.SkipFirewalls {
		return confirmed
	}
	if !e.networkInUse() {
		return unused
	}
	inNetwork, _, pending := e.nodeNICs()
	switch {
	case slices.ContainsFunc(inNetwork, func(a nodeNIC) bool { return a.network.Project == e.cluster.NetworkProject }):
		return confirmed
	case pending:
		return unchecked
	case len(inNetwork) == 0:
		return unconfirmed
	}
	return e.contradicted(settings.NetworkProject, inNetwork[0].node, inNetwork[0].String())
}

// checkSubnet protects the IPs of internal load balancers, which cannot move to another subnet.
// The VMs are no evidence against it, since a subnet may be set aside for load balancers.
func (e *evidence) checkSubnet() result {
	subnet := gce.Regional(e.cluster.NetworkProject, e.cluster.Region).Resolve(e.cluster.Subnetwork)
	internal := slices.DeleteFunc(e.provisionedServices(), func(service *corev1.Service) bool {
		return e.Ownership.WantedKind(service).Scheme() != names.Internal
	})
	if subnet.Name == "" || !e.LoadBalancers {
		return confirmed
	}
	rules, progress := readLive[*gce.ForwardingRule](e, internal, named(gce.KindForwardingRule, e.region()))
	if slices.ContainsFunc(rules, func(rule live[*gce.ForwardingRule]) bool { return rule.resource.Subnet.Name == subnet.Name }) {
		return confirmed
	}
	if progress != allRead {
		return unchecked
	}
	for _, rule := range rules {
		if rule.resource.Subnet.Name != "" && e.takesConfiguredSubnet(rule.service) {
			return e.contradicted(settings.Subnet, rule.service, fmt.Sprintf(
				"no internal load balancer is in that subnet: Service %s has its IP %s in %s, and would lose it",
				names.Key(rule.service), rule.resource.IP, rule.resource.Subnet.Name))
		}
	}
	return e.checkSubnetRegion(subnet)
}

func (e *evidence) takesConfiguredSubnet(service *corev1.Service) bool {
	_, namesSubnet := lenient.Lookup(service.Annotations, names.AnySubnetAnnotation)
	return names.WantedSubnet(service) == "" && len(names.WantedAddresses(service)) == 0 &&
		(!namesSubnet || !e.Ownership.WantedKind(service).OfIngressGCE())
}

// checkSubnetRegion is for a subnet that is given by URL. A load balancer can only use one of its own region.
func (e *evidence) checkSubnetRegion(subnet gce.Key) result {
	if subnet.Region == e.cluster.Region {
		return confirmed
	}
	for _, service := range e.ownedServices() {
		if e.Ownership.WantedKind(service).Scheme() == names.Internal && e.takesConfiguredSubnet(service) {
			return e.contradicted(settings.Subnet, service, e.claim(settings.Region))
		}
	}
	return unused
}
