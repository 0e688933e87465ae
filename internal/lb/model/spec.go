package model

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

// spec is what a Service asks for, checked.
type spec struct {
	service  string
	flavour  flavour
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
	// notices name the annotations that we do not act on.
	notices []Problem

	from *corev1.Service
}

// serving is what a load balancer serves with now. An annotation that is only nearly right never changes that.
type serving struct {
	// rule and firewall are nil if there is none.
	rule     *gce.ForwardingRule
	firewall *gce.Firewall
}

// parseSpec returns a Problem for a Service that we cannot serve.
func (c *Cluster) parseSpec(service *corev1.Service, now serving) (spec, error) {
	s := spec{
		from: service, service: names.Key(service), flavour: flavourOf(names.WantedKind(service)),
		affinity: cmp.Or(service.Spec.SessionAffinity, corev1.ServiceAffinityNone),
	}
	if err := cmp.Or(s.parseIP(), s.parsePorts(), s.parseSources(now.firewall), s.parsePolicy()); err != nil {
		return s, err
	}
	if now.rule != nil && !isOfKind(now.rule, s.flavour.kind()) {
		now.rule = nil
	}
	err := s.flavour.parseAnnotations(c, &s, now.rule)
	return s, err
}

func (s *spec) parseIP() error {
	if families := s.from.Spec.IPFamilies; len(families) > 0 && !slices.Contains(families, corev1.IPv4Protocol) {
		return Problem{ReasonUnsupported, "the Service is IPv6 only, and these load balancers are IPv4 only"}
	}
	if policy := s.from.Spec.IPFamilyPolicy; policy != nil && *policy == corev1.IPFamilyPolicyRequireDualStack {
		s.notices = append(s.notices, Problem{ReasonIPv4Only, "the Service requires both IP families, but its load balancer serves only IPv4"})
	}
	s.ip = pinnedIP(s.from)
	if ip, _ := netip.ParseAddr(s.ip); s.ip != "" && !ip.Is4() {
		return problemf(ReasonInvalid, "spec.loadBalancerIP %.100q is not an IPv4 address", s.ip)
	}
	return nil
}

func pinnedIP(service *corev1.Service) string { return strings.TrimSpace(service.Spec.LoadBalancerIP) }

func (s *spec) parsePorts() error {
	var ports []gce.PortRange
	for _, port := range s.from.Spec.Ports {
		if port.Protocol == corev1.ProtocolSCTP {
			return problemf(ReasonUnsupported, "port %d is SCTP, and these load balancers carry only TCP and UDP", port.Port)
		}
		ports = append(ports, portRange(port))
	}
	ports = gce.MergePorts(ports...)
	if len(ports) == 0 || len(ports) > gce.MaxFirewallPortRanges {
		return problemf(ReasonUnsupported, "the ports form %d separate ranges, and a firewall rule takes 1 to %d",
			len(ports), gce.MaxFirewallPortRanges)
	}
	s.ports = map[string][]gce.PortRange{}
	for _, run := range ports {
		s.ports[run.Protocol] = append(s.ports[run.Protocol], run)
	}
	return nil
}

func portRange(port corev1.ServicePort) gce.PortRange {
	protocol := strings.ToLower(string(cmp.Or(port.Protocol, corev1.ProtocolTCP)))
	return gce.PortRange{Protocol: protocol, First: int(port.Port), Last: int(port.Port)}
}

func (s *spec) parseSources(live *gce.Firewall) error {
	texts, a := s.from.Spec.LoadBalancerSourceRanges, s.annotation(corev1.AnnotationLoadBalancerSourceRangesKey)
	annotated := len(texts) == 0
	if annotated {
		texts = strings.Split(cmp.Or(strings.TrimSpace(a.value), "0.0.0.0/0"), ",")
	}
	var ranges []netip.Prefix
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(names.Unquote(text))
		if err != nil {
			return problemf(ReasonInvalid, "source range %.100q is not a CIDR such as 192.0.2.0/24", text)
		}
		if prefix.Addr().Is4() {
			ranges = append(ranges, prefix)
		}
	}
	// A firewall rule without sources would let everybody in.
	s.sources = normalRanges(ranges)
	if len(s.sources) == 0 || len(s.sources) > gce.MaxFirewallSources {
		return problemf(ReasonInvalid, "%d of the source ranges are IPv4, and a firewall rule takes 1 to %d",
			len(s.sources), gce.MaxFirewallSources)
	}
	if annotated && !a.isExactly(a.value) && live != nil && len(live.Sources) > 0 && !slices.Equal(live.Sources, s.sources) {
		s.ignore(a, strings.Join(s.sources, ","))
		s.sources = live.Sources
	}
	return nil
}

// normalRanges spells ranges as gce.Firewall does.
func normalRanges(prefixes []netip.Prefix) []string {
	return sortedSet(mapEach(prefixes, func(prefix netip.Prefix) string { return prefix.Masked().String() }))
}

func (s *spec) parsePolicy() error {
	if s.from.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal {
		return nil
	}
	s.localPort = int(s.from.Spec.HealthCheckNodePort)
	if s.localPort == 0 {
		return Problem{ReasonInvalid, "the traffic policy is Local, but there is no spec.healthCheckNodePort"}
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

// annotation is one of a Service's annotations as the user typed it, which may be under a key in another letter case.
type annotation struct {
	key, typedKey, value string
	present              bool
}

func (s *spec) annotation(key string) annotation {
	a := annotation{key: key, typedKey: key}
	if _, exact := s.from.Annotations[key]; !exact {
		a.typedKey = cmp.Or(names.MiscasedKey(s.from, key), key)
	}
	a.value, a.present = s.from.Annotations[a.typedKey]
	return a
}

// plain returns the value in lower case, without the whitespace and quotes around it.
func (a annotation) plain() string { return strings.ToLower(names.Unquote(a.value)) }

func (a annotation) isExactly(value string) bool { return a.typedKey == a.key && a.value == value }

func (a annotation) invalid(want string) Problem {
	return problemf(ReasonInvalid, "annotation %s is %.100q; %s", a.typedKey, a.value, want)
}

// ignore tells the user that an annotation has no effect until it is spelt right.
func (s *spec) ignore(a annotation, spelling string) {
	s.notices = append(s.notices, problemf(ReasonAnnotationIgnored,
		"annotation %s is %.100q, which has no effect; write %s: %.100q", a.typedKey, a.value, a.key, spelling))
}

// boolean reads a switch. Only "true" counts for cloud-provider-gcp, and
// adoption must not open anything up, so another spelling never turns it on.
func (s *spec) boolean(key string, onNow bool) bool {
	switch a := s.annotation(key); {
	case a.isExactly("true"), a.plain() == "true" && onNow:
		return true
	case a.plain() != "" && a.plain() != "false":
		s.ignore(a, "true")
	}
	return false
}

// checkKind refuses to guess whether a load balancer is meant to be public. One that serves stays as it is.
func (p *servicePlanner) checkKind() error {
	kind, key := names.ReadKind(p.service)
	if key == "" {
		return nil
	}
	a := annotation{typedKey: key, value: p.service.Annotations[key]}
	advice := fmt.Sprintf(`write %s: "Internal" for an internal load balancer, or remove the annotation for an external one`,
		strings.ToLower(key))
	if !slices.Equal(p.Memory.kinds, []names.Kind{kind}) || (len(p.current) == 0 && publishedIP(p.service) == "") {
		return a.invalid(advice)
	}
	notice := a.invalid(fmt.Sprintf("the load balancer stays %s; %s", kind, advice))
	p.spec.notices = append(p.spec.notices, Problem{ReasonAnnotationIgnored, notice.Message})
	return nil
}
