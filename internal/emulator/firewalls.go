package emulator

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

const (
	maxRanges     = 5000
	maxTargetTags = 70
	maxSourceTags = 30
	maxPorts      = 100
)

func (e *Emulator) serveFirewalls() {
	e.Firewalls = newCollection(e, kind[compute.Firewall]{
		api: "firewalls", name: "compute#firewall", scope: global,
		validate: e.validateFirewall, policy: e.firewallPolicy, complete: e.completeFirewall, strictPatch: checkFirewallPatch,
	})
	s := e.Firewalls.store
	s.serveLifecycle()
	s.servePatch()
	s.serveUpdate()
}

func (e *Emulator) completeFirewall(k key, rule, _ *compute.Firewall) {
	rule.Network = expandReference(cmp.Or(rule.Network, e.cfg.Network), k.place, "networks")
	rule.Direction = cmp.Or(rule.Direction, "INGRESS")
	if !slices.Contains(rule.ForceSendFields, "Priority") {
		rule.Priority = cmp.Or(rule.Priority, 1000)
	}
	rule.ForceSendFields, rule.NullFields = []string{"Priority", "Disabled"}, nil
	rule.LogConfig = cmp.Or(rule.LogConfig, &compute.FirewallLogConfig{})
	rule.LogConfig.ForceSendFields = []string{"Enable"}
	if rule.Direction == "INGRESS" && len(rule.SourceRanges)+len(rule.SourceTags)+len(rule.SourceServiceAccounts) == 0 {
		rule.SourceRanges = []string{"0.0.0.0/0"}
	}
	if e.answers.BareIPsReadBackAsCIDRs {
		makeCIDRs(rule.SourceRanges)
		makeCIDRs(rule.DestinationRanges)
	}
}

func makeCIDRs(ranges []string) {
	for i, text := range ranges {
		if ip, err := netip.ParseAddr(text); err == nil {
			ranges[i] = netip.PrefixFrom(ip, ip.BitLen()).String()
		}
	}
}

func (e *Emulator) validateFirewall(k key, rule, old *compute.Firewall) error {
	switch {
	case !slices.Contains([]string{"", "INGRESS", "EGRESS"}, rule.Direction):
		return invalid("resource.direction", rule.Direction, "Must be INGRESS or EGRESS.")
	case old != nil && cmp.Or(rule.Direction, "INGRESS") != old.Direction:
		return invalid("resource.direction", rule.Direction, "The direction cannot be changed.")
	case old != nil && (len(rule.Denied) > 0) != (len(old.Denied) > 0):
		return invalid("resource.denied", "", "A rule cannot change between allowing and denying.")
	case rule.Priority < 0 || rule.Priority > 65535:
		return invalid("resource.priority", strconv.FormatInt(rule.Priority, 10), "Must be from 0 to 65535.")
	case len(rule.TargetTags)+len(rule.SourceTags) > 0 && len(rule.TargetServiceAccounts)+len(rule.SourceServiceAccounts) > 0:
		return invalid("resource.targetTags", strings.Join(rule.TargetTags, ","), "Tags and service accounts cannot be mixed.")
	}
	return cmp.Or(
		e.checkFirewallNetwork(k, rule, old),
		checkTraffic(rule),
		checkTags("resource.targetTags", rule.TargetTags, maxTargetTags),
		checkTags("resource.sourceTags", rule.SourceTags, maxSourceTags),
		checkSize("resource.sourceRanges", len(rule.SourceRanges), maxRanges),
		checkSize("resource.destinationRanges", len(rule.DestinationRanges), maxRanges),
		checkRanges(slices.Concat(rule.SourceRanges, rule.DestinationRanges)))
}

func (e *Emulator) checkFirewallNetwork(k key, rule, old *compute.Firewall) error {
	rule.Network = cmp.Or(rule.Network, "global/networks/default")
	network, err := parseReference("resource.network", rule.Network, k.project, global, "networks")
	switch {
	case err != nil:
		return err
	case old != nil && network.link() != old.Network:
		return invalid("resource.network", rule.Network, "The network cannot be changed.")
	case old == nil && network.project != k.project:
		return invalid("resource.network", rule.Network, "A firewall rule must be in its network's project.")
	case old == nil && e.Networks.store.linked(network.link()) == nil:
		return notFound(network.path())
	}
	return nil
}

func checkTags(field string, tags []string, limit int) error {
	err := checkSize(field, len(tags), limit)
	for _, tag := range tags {
		err = cmp.Or(err, checkName(field, tag))
	}
	return err
}

func checkRanges(ranges []string) error {
	families := map[bool]bool{}
	for _, text := range ranges {
		addr, err := netip.ParseAddr(text)
		if prefix, notPrefix := netip.ParsePrefix(text); notPrefix == nil {
			addr = prefix.Addr()
		} else if err != nil {
			return invalid("resource.sourceRanges", text, "Must be an IP address or a CIDR range.")
		}
		if families[addr.Is4()] = true; len(families) > 1 {
			return invalid("resource.sourceRanges", text, "IPv4 and IPv6 cannot be mixed in one rule.")
		}
	}
	return nil
}

func checkTraffic(rule *compute.Firewall) error {
	if (len(rule.Allowed) == 0) == (len(rule.Denied) == 0) {
		return invalid("resource.allowed", "", "Exactly one of allowed and denied must be specified.")
	}
	entries := slices.Clone(rule.Allowed)
	for _, denied := range rule.Denied {
		entries = append(entries, (*compute.FirewallAllowed)(denied))
	}
	ports := 0
	for _, entry := range entries {
		if entry == nil {
			return required("resource.allowed.IPProtocol")
		}
		if err := checkProtocol(entry.IPProtocol, entry.Ports); err != nil {
			return err
		}
		ports += len(entry.Ports)
	}
	return checkSize("resource.allowed.ports", ports, maxPorts)
}

func checkProtocol(protocol string, ports []string) error {
	protocol = strings.ToLower(protocol)
	hasPorts := slices.Contains([]string{"tcp", "udp", "sctp", "6", "17", "132"}, protocol)
	_, notNumber := strconv.ParseUint(protocol, 10, 8)
	if !hasPorts && notNumber != nil && !slices.Contains([]string{"icmp", "esp", "ah", "ipip", "all"}, protocol) {
		return invalid("resource.allowed.IPProtocol", protocol, "Must be a well-known protocol or a protocol number.")
	}
	for _, port := range ports {
		if _, valid := parsePortRange(port); !hasPorts || !valid {
			return invalid("resource.allowed.ports", port, "Must be a port or a range of ports, for TCP, UDP or SCTP.")
		}
	}
	return nil
}
