package emulator

import (
	"bytes"
	"cmp"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

func (e *Emulator) serveForwardingRules() {
	e.ForwardingRules = newCollection(e, kind[compute.ForwardingRule]{
		api: "forwardingRules", name: "compute#forwardingRule", scope: regional, fingerprinted: true,
		validate: e.validateRule, policy: e.rulePolicy,
		complete: e.completeRule, completeUnready: e.completeUnreadyRule,
		changed: func(rule *compute.ForwardingRule) {
			e.refreshAddresses(rule.IPAddress)
			e.BackendServices.store.refresh(rule.BackendService)
		},
	})
	s := e.ForwardingRules.store
	s.serveLifecycle()
	s.servePatch()
	s.serveSetLabels()
	serveAction(s, s.action("setTarget"), e.planSetTarget)
}

func defaultRule(rule *compute.ForwardingRule) {
	rule.LoadBalancingScheme = cmp.Or(rule.LoadBalancingScheme, external)
	rule.IPProtocol = cmp.Or(rule.IPProtocol, "TCP")
	rule.NetworkTier = cmp.Or(rule.NetworkTier, premium)
	rule.LabelFingerprint, rule.ForceSendFields = labelFingerprint(rule.Labels), nil
	if rule.Target != "" && len(rule.Ports) == 0 && !rule.AllPorts {
		rule.PortRange = cmp.Or(rule.PortRange, "1-65535")
	}
	if rule.PortRange != "" && !strings.Contains(rule.PortRange, "-") {
		rule.PortRange += "-" + rule.PortRange
	}
}

// completeUnreadyRule fills in all but an ephemeral IP.
func (e *Emulator) completeUnreadyRule(k key, rule *compute.ForwardingRule) {
	defaultRule(rule)
	rule.Target = expandReference(rule.Target, k.place, "targetPools")
	rule.BackendService = expandReference(rule.BackendService, k.place, "backendServices")
	if rule.LoadBalancingScheme == internal {
		rule.Network = expandReference(cmp.Or(rule.Network, e.cfg.Network), e.cfg.network().place, "networks")
	}
	if rule.LoadBalancingScheme == internal || rule.IpVersion == ipv6Version {
		rule.Subnetwork = e.subnetworkLink(k, rule.Subnetwork)
	}
}

func (e *Emulator) completeRule(k key, rule, old *compute.ForwardingRule) {
	e.completeUnreadyRule(k, rule)
	if old != nil && old.NetworkTier == rule.NetworkTier {
		rule.IPAddress = cmp.Or(rule.IPAddress, old.IPAddress)
	}
	if rule.IpVersion == ipv6Version {
		rule.IPAddress = e.takeIPv6(rule.IPAddress, rule.Subnetwork) + blockSuffix
		return
	}
	rule.IPAddress = e.takeIP(rule.IPAddress, e.rangeFor(rule.LoadBalancingScheme, rule.Subnetwork))
}

func (e *Emulator) validateRule(k key, rule, old *compute.ForwardingRule) error {
	if old == nil {
		rule.Labels = nil // An insert sets none.
	}
	defaultRule(rule)
	if err := cmp.Or(
		checkOneOf("resource.loadBalancingScheme", rule.LoadBalancingScheme, external, internal),
		checkOneOf("resource.ipVersion", rule.IpVersion, "", "IPV4", ipv6Version),
		checkTier(rule.LoadBalancingScheme, rule.NetworkTier),
	); err != nil {
		return err
	}
	if rule.AllowGlobalAccess && rule.LoadBalancingScheme != internal {
		return invalid("resource.allowGlobalAccess", "true", "Only an internal rule can allow global access.")
	}
	if old != nil {
		return e.validateRulePatch(rule, old)
	}
	if err := cmp.Or(checkRulePorts(rule), e.checkRuleNetwork(k, rule), e.checkRuleTarget(k, rule)); err != nil {
		return err
	}
	if rule.IpVersion == ipv6Version {
		return e.validateIPv6Rule(k, rule)
	}
	if isIPv6(rule.IPAddress) {
		return invalid("resource.IPAddress", rule.IPAddress, "An IPv6 rule needs ipVersion IPV6.")
	}
	return e.checkRuleIP(k, rule)
}

func (e *Emulator) validateRulePatch(rule, old *compute.ForwardingRule) error {
	rest := *rule
	rest.AllowGlobalAccess, rest.NetworkTier, rest.CreationTimestamp = old.AllowGlobalAccess, old.NetworkTier, old.CreationTimestamp
	if !bytes.Equal(encode(rest), encode(old)) {
		return invalid("resource", rule.Name, "Only allowGlobalAccess and networkTier can be patched.")
	}
	if rule.NetworkTier == old.NetworkTier {
		return nil
	}
	if address := e.addressOf(old.IPAddress); address != nil {
		return checkSameTier(rule.NetworkTier, address.NetworkTier)
	}
	rule.IPAddress = "" // an IP belongs to one tier
	return nil
}

func (e *Emulator) checkRuleNetwork(k key, rule *compute.ForwardingRule) error {
	if rule.LoadBalancingScheme == internal {
		return e.placeInNetwork(k, rule)
	}
	if rule.IpVersion == ipv6Version {
		return checkOneOf("resource.network", rule.Network, "")
	}
	return cmp.Or(checkOneOf("resource.network", rule.Network, ""), checkOneOf("resource.subnetwork", rule.Subnetwork, ""))
}

func (e *Emulator) checkRuleTarget(k key, rule *compute.ForwardingRule) error {
	switch {
	case (rule.Target == "") == (rule.BackendService == ""):
		return invalid("resource.target", rule.Target, "Exactly one of target and backendService must be specified.")
	case rule.BackendService != "":
		service, err := e.BackendServices.store.resolveBeside("resource.backendService", rule.BackendService, k)
		if err != nil {
			return err
		}
		return e.checkRuleFits(rule, service)
	case rule.LoadBalancingScheme == internal:
		return invalid("resource.target", rule.Target, "An internal rule needs a backend service.")
	}
	_, err := e.TargetPools.store.resolveBeside("resource.target", rule.Target, k)
	return cmp.Or(err, checkOneOf("resource.IPProtocol", rule.IPProtocol, "TCP", "UDP"))
}

func (e *Emulator) planSetTarget(c *call, old *compute.ForwardingRule, request *compute.TargetReference) (func(), error) {
	if old.Target == "" {
		return nil, invalid("target", request.Target, "A rule with a backend service has no target to change.")
	}
	if strings.Contains(request.Target, "/backendServices/") && !e.answers.SetTargetTakesOnlyPools {
		service, err := e.BackendServices.store.resolveBeside("target", request.Target, c.key)
		if err != nil {
			return nil, err
		}
		return func() {
			_ = e.ForwardingRules.store.edit(c.key, func(rule *compute.ForwardingRule) {
				rule.Target, rule.BackendService = "", service.SelfLink
			})
		}, e.checkRuleFits(old, service)
	}
	_, err := e.TargetPools.store.resolveBeside("target", request.Target, c.key)
	return func() {
		_ = e.ForwardingRules.store.edit(c.key, func(rule *compute.ForwardingRule) { rule.Target = request.Target })
	}, err
}
