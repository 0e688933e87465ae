package model

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// record is what the next leader must know of a load balancer. It is stored as JSON in
// names.RecordAnnotation, and only while it says something, so a converged Service has none.
type record struct {
	// Rules served before a replacement began. They are stored before the first of them is deleted.
	Rules []storedRule `json:"rules,omitempty"`
	// Goal holds the fingerprints of the rules that are to take their place.
	Goal []string `json:"goal,omitempty"`
	// Refusal is set once GCE has refused that goal. Retried means that it has been tried a second time.
	Refusal refusal `json:"refusal,omitzero"`
	Retried bool    `json:"retried,omitempty"`

	// ProtocolFixed is Memory.protocolFixed, for as long as it matters.
	ProtocolFixed bool `json:"protocolFixed,omitempty"`
	// FormerIP is an internal IP that the Service is leaving, and whose address may have no other user left.
	FormerIP string `json:"formerIP,omitempty"`
}

type refusal struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// RetryAt, if set, is when the goal may be tried again.
	RetryAt time.Time `json:"retryAt,omitzero"`
	// Testing means that a new trial rule is being inserted, to see whether GCE refuses that too.
	Testing bool `json:"testing,omitempty"`
	// Final means that only another goal will be tried.
	Final bool `json:"final,omitempty"`
}

func (r record) refused() bool { return r.Refusal.Reason != "" }

type storedRule struct {
	Name         string        `json:"name"`
	IP           string        `json:"ip"`
	Ports        []storedPorts `json:"ports"`
	TargetKind   gce.Kind      `json:"targetKind"`
	Target       string        `json:"target"`
	Tier         string        `json:"tier,omitempty"`
	Network      storedName    `json:"network,omitzero"`
	Subnet       storedName    `json:"subnet,omitzero"`
	GlobalAccess bool          `json:"globalAccess,omitempty"`
}

type storedPorts struct {
	Protocol string `json:"protocol"`
	First    int    `json:"first"`
	Last     int    `json:"last"`
}

type storedName struct {
	Project string `json:"project"`
	Name    string `json:"name"`
}

// readRecord takes an annotation that is not a record for none. The next pass then removes it.
func readRecord(service *corev1.Service) (r record) {
	if json.Unmarshal([]byte(service.Annotations[names.RecordAnnotation]), &r) != nil {
		return record{}
	}
	return r
}

// String returns the annotation's value, which is empty if there is nothing to store.
func (r record) String() string {
	text, _ := json.Marshal(r) // It is plain data.
	return strings.TrimPrefix(string(text), "{}")
}

func (r *record) endReplacement() { r.Rules, r.Goal, r.Refusal, r.Retried = nil, nil, refusal{}, false }

func storeRule(rule *gce.ForwardingRule) storedRule {
	return storedRule{
		Name: rule.Name, IP: rule.IP, TargetKind: rule.Target.Kind, Target: rule.Target.Name,
		Ports: mapEach(rule.Ports, func(ports gce.PortRange) storedPorts { return storedPorts(ports) }),
		Tier:  rule.Tier, GlobalAccess: rule.GlobalAccess,
		Network: storedName{rule.Network.Project, rule.Network.Name}, Subnet: storedName{rule.Subnet.Project, rule.Subnet.Name},
	}
}

// recordedRules returns the record's rules. Whoever can edit the Service can edit its record,
// so it counts only if each rule has one of the Service's names, and a target that the Service could use.
func (p *servicePlanner) recordedRules() (rules []*gce.ForwardingRule) {
	for _, stored := range p.record.Rules {
		rule := &gce.ForwardingRule{
			Key: p.Region.Key(stored.Name), IP: stored.IP,
			IPPool: gce.IPPool{Internal: stored.Tier == "", Tier: stored.Tier, IPv6: familyOf(stored.IP) == corev1.IPv6Protocol},
			Ports:  mapEach(stored.Ports, func(ports storedPorts) gce.PortRange { return gce.PortRange(ports) }),
			Target: p.regional(stored.TargetKind, stored.Target), GlobalAccess: stored.GlobalAccess,
		}
		if stored.Network.Name != "" {
			rule.Network = gce.Global(stored.Network.Project).Key(stored.Network.Name)
		}
		if stored.Subnet.Name != "" {
			rule.Subnet = gce.Regional(stored.Subnet.Project, p.Region.Region).Key(stored.Subnet.Name)
		}
		f := flavourOf(p.kindOfTarget(rule.Target, schemeOf(rule.IPPool)))
		rule.Description = f.describeRule(names.Key(p.service), rule.IP)
		targets := append(f.targetRefs(&p.Cluster, p.name), f.sharedTargetRefs(&p.Cluster)...)
		if !slices.Contains(p.ruleRefs(p.name), rule.Ref()) || !slices.Contains(targets, rule.Target) ||
			f.kind().Scheme() != schemeOf(rule.IPPool) || !plausible(rule) || slices.Contains(p.Memory.lostIPs, rule.IP) || len(rules) == len(p.ruleRefs(p.name)) {
			return nil
		}
		rules = append(rules, rule)
	}
	return rules
}

func plausible(rule *gce.ForwardingRule) bool {
	_, err := netip.ParseAddr(rule.IP)
	outOfRange := func(ports gce.PortRange) bool { return ports.First < 0 || ports.Last > gce.AllPorts("").Last }
	return err == nil && len(rule.Ports) > 0 && len(rule.Ports) <= gce.MaxRulePorts && !slices.ContainsFunc(rule.Ports, outOfRange)
}

// fingerprints identify rules by the fields that take a replacement to change.
func fingerprints(rules []*gce.ForwardingRule) []string {
	return sortedSet(mapEach(rules, func(rule *gce.ForwardingRule) string {
		stored := storeRule(rule)
		stored.Network, stored.Subnet.Project, stored.GlobalAccess = storedName{}, "", false
		if stored.TargetKind == gce.KindTargetPool {
			stored.Target = ""
		}
		text, _ := json.Marshal(stored) // It is plain data.
		return fmt.Sprintf("%.8x", sha256.Sum256(text))
	}))
}
