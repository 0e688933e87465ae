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
	ports map[string][]gce.PortRange
	// allPorts asks for rules that take every port, so that a change of ports needs no new rule.
	allPorts bool
	// families are those that are served, IPv4 first. sources has no entry for one that is shut out.
	families []corev1.IPFamily
	sources  map[corev1.IPFamily][]string
	// localPort is the Service's own health-check port, or zero under the Cluster policy.
	localPort int
	// ip, tier and subnet are empty unless the Service names one.
	ip, tier, subnet string
	globalAccess     bool
	sharesBackend    bool
	balancing        gce.Balancing
	labels           gce.Labels
	// sets holds the entries of notes.Set that are asked for now.
	sets []string
	// notices name the annotations that we do not act on.
	notices []Problem

	from *corev1.Service
}

// serving is what a load balancer serves with now. An annotation that is only nearly right never changes that.
type serving struct {
	// rule is nil if there is none. firewalls let clients in, and have no entry for a family without one.
	rule      *gce.ForwardingRule
	firewalls map[corev1.IPFamily]*gce.Firewall
}

const allPortsAnnotation = "gce-reconciler.dev/all-ports"

// unsupportedAnnotations holds those of GKE's L4 load balancers that we know and do not act on, each with what to say of it.
var unsupportedAnnotations = [][2]string{
	{"networking.gke.io/custom-forwarding-rule", "we manage only forwarding rules of our own"},
	{"networking.gke.io/ip-collection-v6", "a new IPv6 range comes from a subnet, or from an address that the Service names"},
	{"networking.gke.io/l4-strong-session-affinity", "set the backend service's connection tracking by hand, which we keep"},
	{"networking.gke.io/l4lb-config", "the annotation " + loggingAnnotation + " sets logging"},
}

// parseSpec returns a Problem for a Service that we cannot serve.
func (c *Cluster) parseSpec(service *corev1.Service, kind names.Kind, now serving) (spec, error) {
	s := spec{
		from: service, service: names.Key(service), flavour: flavourOf(kind),
		affinity: cmp.Or(service.Spec.SessionAffinity, corev1.ServiceAffinityNone),
	}
	if err := cmp.Or(s.parseIP(), s.parsePorts(), s.parsePolicy()); err != nil {
		return s, err
	}
	if now.rule != nil && schemeOf(now.rule.IPPool) != kind.Scheme() {
		now.rule = nil
	}
	for _, unsupported := range unsupportedAnnotations {
		s.ignoreIfPresent(unsupported[0], "it is not supported; "+unsupported[1])
	}
	s.noticeMisspeltKeys()
	s.noticeUnknownType()
	if err := s.flavour.parseSettings(c, &s, now.rule); err != nil {
		return s, err
	}
	err := cmp.Or(s.parseSources(now.firewalls), s.parseAllPorts(now.rule), s.parseLabels(c.Labels))
	return s, err
}

func (s *spec) parseIP() error {
	s.ip = pinnedIP(s.from)
	if ip, _ := netip.ParseAddr(s.ip); s.ip != "" && !ip.Is4() {
		return problemf(ReasonInvalid, "spec.loadBalancerIP %.100q is not an IPv4 address; the annotation %s takes an IPv6 one by its name",
			s.ip, names.AddressesAnnotation)
	}
	return nil
}

func (s *spec) parseAllPorts(live *gce.ForwardingRule) error {
	a := s.annotation(allPortsAnnotation)
	if s.allPorts = a.plain() == "true"; !s.allPorts && a.plain() != "false" && a.plain() != "" {
		return a.invalid(`want "true" or "false"`)
	}
	if s.allPorts && !a.isExactly("true") && live != nil && !slices.Equal(live.Ports, []gce.PortRange{gce.AllPorts(live.Protocol())}) {
		s.allPorts = false
		s.ignore(a, "true")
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

func (s *spec) parseSources(live map[corev1.IPFamily]*gce.Firewall) error {
	texts, a := s.from.Spec.LoadBalancerSourceRanges, s.annotation(corev1.AnnotationLoadBalancerSourceRangesKey)
	annotated := len(texts) == 0
	if annotated {
		texts = strings.Split(cmp.Or(strings.TrimSpace(a.value), "0.0.0.0/0,::/0"), ",")
	}
	ranges := map[corev1.IPFamily][]netip.Prefix{}
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(names.Unquote(text))
		if err != nil {
			return problemf(ReasonInvalid, "source range %.100q is not a CIDR such as 192.0.2.0/24", text)
		}
		ranges[familyOf(text)] = append(ranges[familyOf(text)], prefix)
	}
	s.sources = map[corev1.IPFamily][]string{}
	for _, family := range s.families {
		sources := normalRanges(ranges[family])
		// A firewall rule without sources would let everybody in. Only ingress-gce's kinds can do without the rule.
		if (len(sources) == 0 && !s.flavour.kind().OfIngressGCE()) || len(sources) > gce.MaxFirewallSources {
			return problemf(ReasonInvalid, "%d of the source ranges are %s, and a firewall rule takes 1 to %d",
				len(sources), family, gce.MaxFirewallSources)
		}
		if now := live[family]; annotated && !a.isExactly(a.value) && now != nil && len(now.Sources) > 0 && !slices.Equal(now.Sources, sources) {
			s.ignore(a, strings.Join(sources, ","))
			sources = now.Sources
		}
		if len(sources) > 0 {
			s.sources[family] = sources
		}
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

// ignoreIfPresent tells the user that an annotation has no effect on this load balancer, and why.
func (s *spec) ignoreIfPresent(key, why string) {
	if a := s.annotation(key); a.present {
		s.notices = append(s.notices, problemf(ReasonAnnotationIgnored, "annotation %s has no effect: %s", a.typedKey, why))
	}
}

func (p *servicePlanner) noticef(reason, format string, args ...any) {
	p.spec.notices = append(p.spec.notices, problemf(reason, format, args...))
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
	kind, key := names.ReadScheme(p.service)
	if key == "" {
		return nil
	}
	a := annotation{typedKey: key, value: p.service.Annotations[key]}
	advice := fmt.Sprintf(`write %s: "Internal" for an internal load balancer, or remove the annotation for an external one`,
		strings.ToLower(key))
	if !slices.Equal(slices.Compact(mapEach(p.Memory.kinds, names.Kind.Scheme)), []names.Kind{kind}) || (len(p.current) == 0 && publishedIP(p.service) == "") {
		return a.invalid(advice)
	}
	notice := a.invalid(fmt.Sprintf("the load balancer stays %s; %s", kind, advice))
	p.spec.notices = append(p.spec.notices, Problem{ReasonAnnotationIgnored, notice.Message})
	return nil
}
