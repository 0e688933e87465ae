package loadbalancers

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	tierAnnotation         = "cloud.google.com/network-tier"
	globalAccessAnnotation = "networking.gke.io/internal-load-balancer-allow-global-access"
	subnetAnnotation       = names.SubnetAnnotation
	shareAnnotation        = "cloud.google.com/load-balancer-backend-share"
)

// spec is what a Service asks for, checked.
type spec struct {
	name     names.LB
	service  string
	kind     names.Kind
	affinity corev1.ServiceAffinity
	// ports are by protocol, "tcp" or "udp".
	ports   map[string][]gce.PortRange
	sources []string
	// localPort is the Service's own health-check port, or zero under the Cluster policy.
	localPort int
	// ip, tier and subnet are empty unless the Service names one.
	ip, tier, subnet string
	globalAccess     bool
	sharesBackend    bool
}

// parseSpec returns a refusal for a Service that we cannot serve.
func parseSpec(service *corev1.Service) (s spec, err error) {
	s = spec{
		name: names.Of(service.UID), service: names.Key(service), kind: names.WantedKind(service),
		affinity: cmp.Or(service.Spec.SessionAffinity, corev1.ServiceAffinityNone),
	}
	for _, parse := range []func(*corev1.Service) error{s.parseIP, s.parsePorts, s.parseSources, s.parsePolicy, s.parseAnnotations} {
		if err := parse(service); err != nil {
			return spec{}, err
		}
	}
	return s, nil
}

func (s *spec) parseIP(service *corev1.Service) error {
	if families := service.Spec.IPFamilies; len(families) > 0 && !slices.Contains(families, corev1.IPv4Protocol) {
		return problem{reasonUnsupported, "the Service is IPv6 only, and these load balancers are IPv4 only"}
	}
	s.ip = strings.TrimSpace(service.Spec.LoadBalancerIP)
	if ip, _ := netip.ParseAddr(s.ip); s.ip != "" && !ip.Is4() {
		return problem{reasonInvalid, fmt.Sprintf("spec.loadBalancerIP %.100q is not an IPv4 address", s.ip)}
	}
	return nil
}

func (s *spec) parsePorts(service *corev1.Service) error {
	var ports []gce.PortRange
	for _, port := range service.Spec.Ports {
		if port.Protocol == corev1.ProtocolSCTP {
			return problem{reasonUnsupported, fmt.Sprintf("port %d is SCTP, and these load balancers carry only TCP and UDP", port.Port)}
		}
		protocol := strings.ToLower(string(cmp.Or(port.Protocol, corev1.ProtocolTCP)))
		ports = append(ports, gce.PortRange{Protocol: protocol, First: int(port.Port), Last: int(port.Port)})
	}
	if ports = gce.MergePorts(ports...); len(ports) == 0 || len(ports) > gce.MaxFirewallPortRanges {
		return problem{reasonUnsupported, fmt.Sprintf(
			"the ports form %d separate ranges, and a firewall rule takes 1 to %d", len(ports), gce.MaxFirewallPortRanges)}
	}
	s.ports = map[string][]gce.PortRange{}
	for _, run := range ports {
		s.ports[run.Protocol] = append(s.ports[run.Protocol], run)
	}
	return nil
}

func (s *spec) parseSources(service *corev1.Service) error {
	texts := service.Spec.LoadBalancerSourceRanges
	if len(texts) == 0 {
		texts = strings.Split(cmp.Or(strings.TrimSpace(service.Annotations[corev1.AnnotationLoadBalancerSourceRangesKey]), "0.0.0.0/0"), ",")
	}
	var ranges []netip.Prefix
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
		if err != nil {
			return problem{reasonInvalid, fmt.Sprintf("source range %.100q is not a CIDR such as 192.0.2.0/24", text)}
		}
		if prefix.Addr().Is4() {
			ranges = append(ranges, prefix)
		}
	}
	// A firewall rule without sources would let everybody in.
	if s.sources = normalRanges(ranges); len(s.sources) == 0 || len(s.sources) > gce.MaxFirewallSources {
		return problem{reasonInvalid, fmt.Sprintf(
			"%d of the source ranges are IPv4, and a firewall rule takes 1 to %d", len(s.sources), gce.MaxFirewallSources)}
	}
	return nil
}

func (s *spec) parsePolicy(service *corev1.Service) error {
	if service.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal {
		return nil
	}
	if s.localPort = int(service.Spec.HealthCheckNodePort); s.localPort == 0 {
		return problem{reasonInvalid, "the traffic policy is Local, but there is no spec.healthCheckNodePort"}
	}
	return nil
}

func (s *spec) parseAnnotations(service *corev1.Service) error {
	annotations := service.Annotations
	if s.kind == names.External {
		tier, present := annotations[tierAnnotation]
		if s.tier = strings.ToUpper(strings.TrimSpace(tier)); present && s.tier != gce.TierPremium && s.tier != gce.TierStandard {
			return problem{reasonInvalid, fmt.Sprintf("annotation %s is %.100q; want Premium or Standard", tierAnnotation, tier)}
		}
		return nil
	}
	// Only this exact value counts for cloud-provider-gcp, and adoption must not open anything up.
	s.globalAccess = annotations[globalAccessAnnotation] == "true"
	share := annotations[shareAnnotation] == "true" || annotations["alpha."+shareAnnotation] == "true"
	s.sharesBackend = share && s.localPort == 0 && len(s.ports) == 1
	if s.subnet = names.WantedSubnet(service); s.subnet != "" && !gce.ValidName(s.subnet) {
		return problem{reasonInvalid, fmt.Sprintf("annotation %s is %.100q, which is not the name of a subnet", subnetAnnotation, s.subnet)}
	}
	return nil
}

func (s *spec) protocols() []string { return slices.Sorted(maps.Keys(s.ports)) }

func (s *spec) gceAffinity() string {
	if s.affinity == corev1.ServiceAffinityClientIP {
		return gce.AffinityClientIP
	}
	return gce.AffinityNone
}
