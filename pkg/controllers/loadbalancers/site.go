package loadbalancers

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// site is what all the load balancers of a cluster have in common, as of one sync.
type site struct {
	Options
	region gce.Scope
	// network and subnet may be in another project. subnet is zero unless it is configured.
	network, subnet gce.Key
	networkProject  string
	hosts           *hosts.Set
	id              names.ClusterID
	hasID           bool
}

func (c *Controller) currentSite() site {
	cluster := c.env.Cluster
	s := site{
		Options:        c.opts,
		region:         gce.Regional(cluster.Project, cluster.Region),
		network:        gce.Global(cluster.NetworkProject).Resolve(cluster.Network),
		subnet:         gce.Regional(cluster.NetworkProject, cluster.Region).Resolve(cluster.Subnetwork),
		networkProject: cluster.NetworkProject,
		hosts:          c.hosts.Current(),
	}
	if s.id, s.hasID = c.clusterID.Get(); s.hasID {
		c.lastID.Store(new(s.id))
	}
	return s
}

func (s site) sharedVPC() bool { return s.networkProject != s.region.Project }

func (s site) regional(kind gce.Kind, name string) gce.Ref {
	return gce.Ref{Kind: kind, Key: s.region.Key(name)}
}

func (s site) firewallRef(name string) gce.Ref {
	return gce.Ref{Kind: gce.KindFirewall, Key: gce.Global(s.networkProject).Key(name)}
}

func (s site) checkRef(kind names.Kind, name string) gce.Ref {
	check := gce.HealthCheck{Key: gce.Global(s.region.Project).Key(name), Legacy: kind == names.External}
	return check.Ref()
}

func (s site) groupRef(zone string) gce.Ref {
	return gce.Ref{Kind: gce.KindInstanceGroup, Key: gce.Zonal(s.region.Project, zone).Key(s.id.InstanceGroup())}
}

// checkNames is a load balancer, or the cluster for the check that they share.
type checkNames interface {
	ExternalCheckFirewall() string
	InternalCheckFirewall() string
}

func (s site) checkFirewallRef(kind names.Kind, of checkNames) gce.Ref {
	if kind == names.Internal {
		return s.firewallRef(of.InternalCheckFirewall())
	}
	return s.firewallRef(of.ExternalCheckFirewall())
}

// userRefs names those parts of a Service that can refer to shared ones.
func (s site) userRefs(lb names.LB) []gce.Ref {
	return []gce.Ref{
		s.regional(gce.KindForwardingRule, string(lb)), s.regional(gce.KindForwardingRule, lb.Second()),
		s.regional(gce.KindTargetPool, string(lb)), s.regional(gce.KindTargetPool, lb.SparePool()),
		s.regional(gce.KindBackendService, string(lb)),
	}
}

// ownRefs names every part that a Service can have, whatever its spec says now.
func (s site) ownRefs(lb names.LB) []gce.Ref {
	refs := append(s.userRefs(lb), s.regional(gce.KindAddress, string(lb)), s.regional(gce.KindAddress, lb.Second()),
		s.firewallRef(lb.TrafficFirewall()), s.firewallRef(lb.DenyFirewall()),
		// Early releases of Kubernetes gave the traffic firewall this name.
		s.firewallRef(string(lb)))
	for _, kind := range names.Kinds() {
		refs = append(refs, s.checkRef(kind, string(lb)), s.checkFirewallRef(kind, lb))
	}
	return refs
}

// sharedRefs names the shared parts of one kind, groups aside.
func (s site) sharedRefs(kind names.Kind) []gce.Ref {
	refs := []gce.Ref{s.checkRef(kind, s.id.HealthCheck()), s.checkFirewallRef(kind, s.id)}
	if kind == names.Internal {
		for _, protocol := range []string{"tcp", "udp"} {
			for _, affinity := range []corev1.ServiceAffinity{corev1.ServiceAffinityNone, corev1.ServiceAffinityClientIP} {
				refs = append(refs, s.regional(gce.KindBackendService, s.id.BackendService(protocol, affinity)))
			}
		}
	}
	return refs
}
