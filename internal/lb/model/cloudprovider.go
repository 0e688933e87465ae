package model

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// cloudProviderParts is what the two flavours of cloud-provider-gcp have in common.
type cloudProviderParts struct{}

// parseFamilies gives the Service IPv4, and names the annotations that only a backend service of ingress-gce's kinds acts on.
func (cloudProviderParts) parseFamilies(s *spec, advice string) error {
	s.families = []corev1.IPFamily{corev1.IPv4Protocol}
	if families := s.from.Spec.IPFamilies; len(families) > 0 && !slices.Contains(families, corev1.IPv4Protocol) {
		return problemf(ReasonUnsupported, "the Service is IPv6 only, and this kind of load balancer is IPv4 only; %s", advice)
	}
	if policy := s.from.Spec.IPFamilyPolicy; policy != nil && *policy == corev1.IPFamilyPolicyRequireDualStack {
		s.notices = append(s.notices,
			problemf(ReasonIPv4Only, "the Service requires both IP families, but its load balancer serves only IPv4; %s", advice))
	}
	for _, key := range []string{weightsAnnotation, drainingAnnotation, loggingAnnotation, names.AnySubnetAnnotation} {
		s.ignoreIfPresent(key, "this kind of load balancer does not have that setting; "+advice)
	}
	return nil
}

func (cloudProviderParts) completeCheck(check *gce.HealthCheck, service string) {
	switch check.Probing = usualProbing; {
	case check.Legacy:
		check.Description = names.ServiceDescription(check.Name)
	case service != "":
		check.Description = names.ServiceDescription(service)
	}
}

func (cloudProviderParts) completeFirewall(p *servicePlanner, firewall *gce.Firewall, ip string) {
	firewall.Description = names.FirewallDescription(p.spec.service, ip)
}

func (cloudProviderParts) describeRule(service, _ string) string {
	return names.ServiceDescription(service)
}

// layOutWith returns one rule for each protocol. The first has the load balancer's name.
func (cloudProviderParts) layOutWith(p *servicePlanner, front frontend, encode func([]gce.PortRange) []gce.PortRange) []ruleLayout {
	ports := mapEach(p.spec.protocols(), func(protocol string) []gce.PortRange { return encode(p.spec.ports[protocol]) })
	switch own := p.ownAddress(front); {
	case len(ports) == 1:
		return []ruleLayout{{string(p.name.LB), ports[0]}}
	case own != nil && !own.Shareable:
		// An adopted internal IP takes only one rule. Its address could get the purpose
		// that allows two only after we had let go of the IP.
		return []ruleLayout{{string(p.name.LB), everyPort}}
	case p.udpGoesFirst():
		slices.Reverse(ports)
	}
	return []ruleLayout{{string(p.name.LB), ports[0]}, {p.name.Second(), ports[1]}}
}

// udpGoesFirst lets a rule keep its protocol when the other is added.
func (p *servicePlanner) udpGoesFirst() bool {
	if len(p.current) == 0 {
		return false
	}
	if p.current[0].Name == string(p.name.LB) {
		return p.current[0].Protocol() == "udp"
	}
	return p.current[0].Protocol() == "tcp"
}
