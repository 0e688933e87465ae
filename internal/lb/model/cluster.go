package model

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Options are those of package loadbalancers, with the defaults filled in.
type Options struct {
	CheckPort           int
	CheckPath           string
	CheckSources        []netip.Prefix
	ILBSubsets          bool
	SkipGroups          bool
	SkipFirewalls       bool
	BorrowedGroupPrefix string
	ReportDrift         bool
	ClusterUID          names.ClusterUID
	Labels              gce.Labels
}

// Cluster is what all the load balancers of a cluster have in common.
type Cluster struct {
	Options
	Region gce.Scope
	// Network and Subnet may be in another project. Subnet is zero unless it is configured.
	Network, Subnet gce.Key
	NetworkProject  string
	Hosts           *hosts.Set
	ID              names.ClusterID
	HasID           bool
	// FormerID is the ID of a ConfigMap that has been deleted. It is empty if there never was one.
	FormerID names.ClusterID
	// Settings say whether the cluster contradicts each setting.
	Settings map[settings.Name]settings.Finding
}

// Serves reports whether a Service asks us for a load balancer.
func (o Options) Serves(service *corev1.Service) bool { return o.Ownership().Serves(service) }

// Concerns reports whether a Service asks us for a load balancer, or has a finalizer for one.
func (o Options) Concerns(service *corev1.Service) bool {
	return o.Serves(service) || o.Ownership().Dismantles(service)
}

// Ownership tells our Services from the others.
func (o Options) Ownership() names.Ownership {
	return names.Ownership{ILBSubsets: o.ILBSubsets, ClusterUID: o.ClusterUID}
}

func (c *Cluster) sharedVPC() bool { return c.NetworkProject != c.Region.Project }

func (c *Cluster) regional(kind gce.Kind, name string) gce.Ref {
	return gce.Ref{Kind: kind, Key: c.Region.Key(name)}
}

func (c *Cluster) global(kind gce.Kind, name string) gce.Ref {
	return gce.Ref{Kind: kind, Key: gce.Global(c.Region.Project).Key(name)}
}

func (c *Cluster) firewallRef(name string) gce.Ref {
	return gce.Ref{Kind: gce.KindFirewall, Key: gce.Global(c.NetworkProject).Key(name)}
}

func (c *Cluster) allRegional(kind gce.Kind, all []string) []gce.Ref {
	return mapEach(all, func(name string) gce.Ref { return c.regional(kind, name) })
}

func (c *Cluster) ruleRefs(n names.Parts) []gce.Ref {
	return c.allRegional(gce.KindForwardingRule, n.Rules())
}

func (c *Cluster) addressRefs(n names.Parts, family corev1.IPFamily) []gce.Ref {
	return c.allRegional(gce.KindAddress, n.Addresses(family))
}

// referrerRefs names those parts of a Service that can refer to shared ones.
func (c *Cluster) referrerRefs(n names.Parts) []gce.Ref {
	return slices.Concat(c.ruleRefs(n), []gce.Ref{c.regional(gce.KindForwardingRule, n.TrialRule())},
		targetPools{}.targetRefs(c, n), instanceGroups{}.targetRefs(c, n), backendServices{}.targetRefs(c, n))
}

// ownRefs names every part that a Service can have, whatever its spec says now, except for those of the optional kinds of resource.
func (c *Cluster) ownRefs(n names.Parts) []gce.Ref {
	refs := c.referrerRefs(n)
	for _, family := range n.Families() {
		refs = append(refs, c.addressRefs(n, family)...)
	}
	// Early releases of Kubernetes gave the traffic firewall the load balancer's own name.
	refs = append(refs, mapEach(append(n.Firewalls(), string(n.LB)), c.firewallRef)...)
	for _, f := range flavoursOf(n) {
		if check := f.checkRef(c, n); check.Kind != gce.KindRegionalHealthCheck {
			refs = append(refs, check)
		}
	}
	return refs
}

// PartPrefixes returns each kind of resource that Services have parts of, with the start of those parts' names.
func (c *Cluster) PartPrefixes() (prefixes []gce.Ref) {
	for _, ref := range c.ownRefs(c.Ownership().PartsOf(&corev1.Service{})) {
		switch {
		case strings.HasPrefix(ref.Name, names.Prefix):
			ref.Name = names.Prefix
		case strings.HasPrefix(ref.Name, names.BackendPrefix):
			ref.Name = names.BackendPrefix
		default:
			// Some firewall rules have the load balancer's name after a "k8s-" or "k8s-fw-".
			ref.Name = "k8s-"
		}
		if !slices.Contains(prefixes, ref) && (ref.Kind != gce.KindFirewall || !c.SkipFirewalls) {
			prefixes = append(prefixes, ref)
		}
	}
	return prefixes
}

// OptionalPartPrefixes is PartPrefixes for the optional kinds of resource, in the zones that have hosts.
func (c *Cluster) OptionalPartPrefixes() []gce.Ref {
	if c.ClusterUID == "" || c.Hosts == nil {
		return nil
	}
	prefix := c.ClusterUID.Prefixes()[0]
	groups := mapEach(c.Hosts.Zones(), func(zone string) gce.Ref { return c.endpointGroupRef(zone, prefix) })
	return append(groups, c.regional(gce.KindRegionalHealthCheck, prefix))
}
