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
func (o Options) Serves(service *corev1.Service) bool { return o.ownership().Serves(service) }

// Concerns reports whether a Service asks us for a load balancer, or has a finalizer for one.
func (o Options) Concerns(service *corev1.Service) bool {
	return o.Serves(service) || o.ownership().Dismantles(service)
}

func (o Options) ownership() names.Ownership { return names.Ownership{ILBSubsets: o.ILBSubsets} }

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

func (c *Cluster) ruleRefs(lb names.LB) []gce.Ref {
	return []gce.Ref{c.regional(gce.KindForwardingRule, string(lb)), c.regional(gce.KindForwardingRule, lb.Second())}
}

func (c *Cluster) addressRefs(lb names.LB) []gce.Ref {
	return []gce.Ref{c.regional(gce.KindAddress, string(lb)), c.regional(gce.KindAddress, lb.Second())}
}

// referrerRefs names those parts of a Service that can refer to shared ones.
func (c *Cluster) referrerRefs(lb names.LB) []gce.Ref {
	refs := append(c.ruleRefs(lb), c.regional(gce.KindForwardingRule, lb.TrialRule()))
	for _, f := range flavours() {
		refs = append(refs, f.targetRefs(c, lb)...)
	}
	return refs
}

// ownRefs names every part that a Service can have, whatever its spec says now.
func (c *Cluster) ownRefs(lb names.LB) []gce.Ref {
	refs := append(c.referrerRefs(lb), c.addressRefs(lb)...)
	// Early releases of Kubernetes gave the traffic firewall the load balancer's own name.
	for _, name := range []string{lb.TrafficFirewall(), lb.NextFirewall(), lb.DenyFirewall(), string(lb)} {
		refs = append(refs, c.firewallRef(name))
	}
	for _, f := range flavours() {
		refs = append(refs, c.global(f.checkKind(), string(lb)), c.firewallRef(f.checkFirewallName(lb)))
	}
	return refs
}

// PartPrefixes returns each kind of resource that Services have parts of, with the start of those parts' names.
func (c *Cluster) PartPrefixes() (prefixes []gce.Ref) {
	for _, ref := range c.ownRefs(names.Prefix) {
		// Some firewall rules have the load balancer's name after a "k8s-" or "k8s-fw-".
		if strings.HasPrefix(ref.Name, names.Prefix) {
			ref.Name = names.Prefix
		} else {
			ref.Name = "k8s-"
		}
		if !slices.Contains(prefixes, ref) && (ref.Kind != gce.KindFirewall || !c.SkipFirewalls) {
			prefixes = append(prefixes, ref)
		}
	}
	return prefixes
}

// sharedRefs names the shared parts of a flavour, its instance groups aside.
func (c *Cluster) sharedRefs(f flavour) []gce.Ref {
	return append(f.sharedTargetRefs(c), c.sharedCheckRef(f), c.firewallRef(f.checkFirewallName(c.ID)))
}

func (c *Cluster) sharedCheckRef(f flavour) gce.Ref {
	return c.global(f.checkKind(), c.ID.HealthCheck())
}
