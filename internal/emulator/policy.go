package emulator

import (
	"fmt"
	"net/http"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

// Policy is an organisation policy. GCE refuses what it forbids with 412
// conditionNotMet, the same reply as for a stale fingerprint.
type Policy struct {
	// NoExternalRules and NoInternalRules forbid new forwarding rules. Those
	// that exist keep working, but cannot be inserted again.
	NoExternalRules, NoInternalRules bool
	// NoOpenFirewalls forbids writing a firewall rule that admits 0.0.0.0/0.
	NoOpenFirewalls bool
	// InOperation accepts a forbidden write, and fails its operation.
	InOperation bool
}

// SetPolicy replaces the organisation policy of every project.
func (e *Emulator) SetPolicy(policy Policy) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.policy = policy
}

// rulePolicy refuses a new forwarding rule of a forbidden type.
func (e *Emulator) rulePolicy(k key, rule, old *compute.ForwardingRule) error {
	forbidden, ruleType := e.policy.NoExternalRules, "EXTERNAL_NETWORK_TCP_UDP"
	if rule.LoadBalancingScheme == internal {
		forbidden, ruleType = e.policy.NoInternalRules, "INTERNAL_TCP_UDP"
	}
	if !forbidden || old != nil {
		return nil
	}
	return violation(k, "constraints/compute.restrictLoadBalancerCreationForTypes",
		fmt.Sprintf("Forwarding Rule %s of type %s is not allowed.", k.path(), ruleType))
}

// firewallPolicy stands for a custom constraint, whose name each organisation chooses.
func (e *Emulator) firewallPolicy(k key, rule, _ *compute.Firewall) error {
	if !e.policy.NoOpenFirewalls || len(rule.Allowed) == 0 || !slices.Contains(rule.SourceRanges, "0.0.0.0/0") {
		return nil
	}
	return violation(k, "customConstraints/custom.restrictOpenFirewalls",
		fmt.Sprintf("Firewall %s may not admit 0.0.0.0/0.", k.path()))
}

func violation(k key, constraint, why string) error {
	return refuse(http.StatusPreconditionFailed, "conditionNotMet", "CONDITION_NOT_MET",
		fmt.Sprintf("Constraint %s violated for projects/%s. %s", constraint, k.project, why))
}
