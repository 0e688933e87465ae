package model

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// flavour is one way of building a load balancer out of GCE resources.
type flavour interface {
	// kind gives the flavour's finalizer.
	kind() names.Kind
	// parseSettings reads the IP families, and the annotations that only some flavours
	// have. live is a rule of the same scheme that serves now, or nil.
	parseSettings(c *Cluster, s *spec, live *gce.ForwardingRule) error

	// checkRef names the Service's own health check, and sharedCheckRef the one for the Cluster policy.
	checkRef(*Cluster, names.Parts) gce.Ref
	sharedCheckRef(*Cluster) gce.Ref
	// completeCheck gives a health check its description and least timing. service is empty for the shared one.
	completeCheck(check *gce.HealthCheck, service string)

	firewallNames(names.Parts, corev1.IPFamily) firewallNames
	sharedCheckFirewall(*Cluster, corev1.IPFamily) string
	// completeFirewall completes the rule that lets clients in, and completeCheckFirewall that of the Service's own health check.
	completeFirewall(p *servicePlanner, firewall *gce.Firewall, ip string)
	completeCheckFirewall(p *servicePlanner, firewall *gce.Firewall, ip string)

	// ipPool chooses where a family's IP comes from, given those of its scheme that the Service holds.
	ipPool(p *servicePlanner, family corev1.IPFamily, held []frontend) (gce.IPPool, error)
	// layOut returns the rules of a frontend. Their ports may take in more than was asked for. The firewall keeps the rest out.
	layOut(p *servicePlanner, front frontend) []ruleLayout
	describeRule(service, ip string) string

	// targetRefs and sharedTargetRefs name all that its rules can send traffic to.
	targetRefs(*Cluster, names.Parts) []gce.Ref
	sharedTargetRefs(*Cluster) []gce.Ref
	// addTarget returns where the rules should send traffic, and adds that to the wanted parts unless it is shared.
	addTarget(p *servicePlanner, check gce.Ref) (gce.Ref, error)
	// hostsBehind reports whether a target has some of its hosts, and whether it has all.
	hostsBehind(p *servicePlanner, target gce.Ref) (some, all bool)
	// notices are what the owner of a working load balancer should still know.
	notices(p *servicePlanner) []Problem
}

// firewallNames are those of one IP family. We make no deny rule, but keep one that we adopt.
type firewallNames struct{ traffic, deny, check string }

type ruleLayout struct {
	name  string
	ports []gce.PortRange
}

func flavourOf(kind names.Kind) flavour {
	switch kind {
	case names.External:
		return targetPools{}
	case names.Internal:
		return instanceGroups{}
	default:
		return backendServices{kind}
	}
}

// flavoursOf returns those that a Service with these names can have.
func flavoursOf(n names.Parts) []flavour {
	return mapEach(filter(names.Kinds(), func(kind names.Kind) bool { return n.HasBackend() || !kind.OfIngressGCE() }), flavourOf)
}

func schemeOf(pool gce.IPPool) names.Kind {
	if pool.Internal {
		return names.Internal
	}
	return names.External
}

// kindOf returns the kind that a part shows the Service to have, or "" if it shows none that is not known already.
func (p *servicePlanner) kindOf(part gce.Resource) names.Kind {
	switch r := part.(type) {
	case *gce.ForwardingRule:
		return p.kindOfTarget(r.Target, schemeOf(r.IPPool))
	case *gce.TargetPool:
		return names.External
	case *gce.BackendService:
		return p.kindOfTarget(r.Ref(), schemeOf(gce.IPPool{Internal: !r.External}))
	case *gce.Address:
		if scheme := schemeOf(r.IPPool); !slices.ContainsFunc(p.Memory.kinds, func(k names.Kind) bool { return k.Scheme() == scheme }) {
			return scheme
		}
	}
	for _, kind := range []names.Kind{names.External, names.Internal, names.InternalOnEndpoints} {
		if (p.name.HasBackend() || !kind.OfIngressGCE()) && part.Ref() == flavourOf(kind).checkRef(&p.Cluster, p.name) {
			return kind
		}
	}
	return ""
}

func (p *servicePlanner) kindOfTarget(target gce.Ref, scheme names.Kind) names.Kind {
	service := part[*gce.BackendService](p.have, target)
	switch {
	case target.Kind != gce.KindBackendService:
		return scheme
	case target.Name == string(p.name.LB):
		return names.Internal
	case !slices.Contains(p.name.BackendServices(), target.Name):
		return scheme
	case scheme == names.Internal:
		return names.InternalOnEndpoints
	case service != nil && len(service.Groups) > 0, slices.Contains(p.Memory.kinds, names.ExternalOnGroups):
		return names.ExternalOnGroups
	default:
		return names.ExternalOnEndpoints
	}
}
