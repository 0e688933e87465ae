package model

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// flavour is one way of building a load balancer out of GCE resources.
type flavour interface {
	// kind gives the flavour's finalizer.
	kind() names.Kind
	// families are the IP families that it can serve, each with a frontend of its own.
	families() []corev1.IPFamily
	// parseAnnotations reads those that only this flavour has. live is a rule of this kind that serves now, or nil.
	parseAnnotations(c *Cluster, s *spec, live *gce.ForwardingRule) error

	checkKind() gce.Kind
	checkFirewallName(checkOwner) string
	// scopeCheckFirewall completes the firewall rule of a Service's own health check.
	scopeCheckFirewall(p *servicePlanner, firewall *gce.Firewall, ip string)

	// ipPool chooses where the IP comes from, given the IPs of this kind that the Service holds.
	ipPool(p *servicePlanner, held []frontend) (gce.IPPool, error)
	// rulePorts may take in more ports than were asked for. The firewall keeps the rest out.
	rulePorts([]gce.PortRange) []gce.PortRange

	// targetRefs and sharedTargetRefs name all that its rules can send traffic to.
	targetRefs(*Cluster, names.LB) []gce.Ref
	sharedTargetRefs(*Cluster) []gce.Ref
	// addTarget returns where the rules should send traffic, and adds that to the wanted parts unless it is shared.
	addTarget(p *servicePlanner, check gce.Ref) gce.Ref
	// readBackends returns the instance groups that hold its hosts, if it uses any.
	readBackends(p *planner) backends
	// hostsBehind reports whether a target has some of its hosts, and whether it has all.
	hostsBehind(p *servicePlanner, target gce.Ref) (some, all bool)
	// notices are what the owner of a working load balancer should still know.
	notices(p *servicePlanner) []Problem

	// leftoverRefs names further shared parts, which are looked for only once their last user has gone.
	leftoverRefs(p *planner) ([]gce.Ref, error)
	// addShared adds the shared parts that are particular to the flavour, and completes the others.
	addShared(p *sharedPlanner, specs []spec)
}

// checkOwner is a load balancer, or the cluster for the health check that they share.
type checkOwner interface {
	ExternalCheckFirewall() string
	InternalCheckFirewall() string
}

func flavours() []flavour { return []flavour{targetPools{}, instanceGroups{}} }

func flavourOf(kind names.Kind) flavour {
	if kind == names.Internal {
		return instanceGroups{}
	}
	return targetPools{}
}

func kindOfPool(pool gce.IPPool) names.Kind {
	if pool.Internal {
		return names.Internal
	}
	return names.External
}

// isOfKind reports whether only a load balancer of this kind has such a part.
func isOfKind(resource gce.Resource, kind names.Kind) bool {
	switch r := resource.(type) {
	case *gce.ForwardingRule:
		return kindOfPool(r.IPPool) == kind
	case *gce.Address:
		return kindOfPool(r.IPPool) == kind
	case *gce.TargetPool:
		return kind == names.External
	case *gce.BackendService:
		return kind == names.Internal
	default:
		return resource.Ref().Kind == flavourOf(kind).checkKind()
	}
}
