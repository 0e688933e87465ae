package main

import (
	"fmt"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// Questions about firewall rules, routes and IPv6.

func networkQuestions() []question {
	return []question{{
		// The reference asks for CIDRs, but cloud-provider-gcp sends bare destinations.
		text:  "How does a bare IP in a firewall rule read back?",
		guess: "192.0.2.1", switched: answers{"BareIPsReadBackAsCIDRs": "192.0.2.1/32"},
		ask: func(s *scratch) string {
			rule := s.newFirewall("rule")
			rule.DestinationRanges = []string{"192.0.2.1"}
			if o := s.try(s.Firewalls.Insert(s.id, rule)); o.reason != "" {
				return o.String()
			}
			return strings.Join(read(s, s.Firewalls.Get(s.id, rule.Name)).DestinationRanges, " ")
		},
	}, {
		text:  "How many ports can a firewall rule list, over all its protocols?",
		guess: "100",
		ask: func(s *scratch) string {
			return limitAround(100, func(size int) outcome {
				rule := s.newFirewall(fmt.Sprint("rule-", size))
				udp := &compute.FirewallAllowed{IPProtocol: "udp"}
				for i := 1; i < size; i++ {
					udp.Ports = append(udp.Ports, strconv.Itoa(1000+2*i))
				}
				rule.Allowed = append(rule.Allowed, udp)
				return s.try(s.Firewalls.Insert(s.id, rule))
			})
		},
	}, {
		text:  "What happens to a firewall rule's patch with an empty list of service accounts beside its tags?",
		guess: accepted, switched: answers{"StrictPatches": refused("invalid")},
		ask: func(s *scratch) string {
			rule := s.newFirewall("rule")
			s.do(s.Firewalls.Insert(s.id, rule))
			rule.ForceSendFields = []string{"TargetServiceAccounts"}
			return s.try(s.Firewalls.Patch(s.id, rule.Name, rule)).String()
		},
	}, {
		text:  "What happens to a route whose destination has host bits set?",
		guess: refused("invalid"),
		ask:   func(s *scratch) string { return s.try(s.insertRoute("10.202.0.1/24", s.vm("vm"))).String() },
	}}
}

func ipv6Questions() []question {
	newIPv6Rule := func(s *scratch, service string) *compute.ForwardingRule {
		rule := s.newPoolRule("", "80")
		rule.BackendService, rule.IpVersion, rule.Subnetwork = service, "IPV6", s.subnet
		return rule
	}
	return []question{{
		text:  "What happens to an IPv6 route to a VM that lacks IPv6?",
		guess: accepted,
		ask:   func(s *scratch) string { return s.try(s.insertRoute("2001:db8:ffff::/64", s.vm("vm"))).String() },
	}, {
		text:  "What happens to an external backend service with an IPv6-only VM behind it?",
		guess: accepted, switched: answers{"IPv6OnlyVMsOnlyInternal": refused("invalid")},
		ask: func(s *scratch) string {
			group := s.endpointGroup(s.vmWith("vm", ipv6Only))
			return s.try(s.insertService(s.newService(external, "TCP", group))).String()
		},
	}, {
		text:  "What happens to an IPv6 rule that leads to a VM that lacks IPv6?",
		guess: accepted, switched: answers{"IPv4OnlyVMsBlockIPv6": refused("invalid")},
		ask: func(s *scratch) string {
			return s.try(s.insertRule(newIPv6Rule(s, s.service(external, "TCP", s.endpointGroup(s.vm("vm")))))).String()
		},
	}, {
		text:  "Does an external IPv6 address that is reserved from a live rule show its subnetwork?",
		guess: yes, switched: answers{"PromotedIPv6LacksSubnet": no},
		ask: func(s *scratch) string {
			ip, _, _ := strings.Cut(s.rule(newIPv6Rule(s, s.service(external, "TCP"))).IPAddress, "/")
			return yesOrNo(s.address(&compute.Address{Address: ip, PrefixLength: 96}).Subnetwork != "")
		},
	}}
}
