package main

import compute "google.golang.org/api/compute/v1"

// Questions about addresses and forwarding rules.

func addressQuestions() []question {
	inUse := refused("resourceInUseByAnotherResource")
	deleteHeldBy := func(ports ...string) func(*scratch) string {
		return func(s *scratch) string {
			address, pool := s.address(&compute.Address{}), s.pool()
			for _, port := range ports {
				rule := s.newPoolRule(pool, port)
				rule.IPAddress = address.Address
				s.rule(rule)
			}
			return s.try(s.Addresses.Delete(s.id, s.region, address.Name)).String()
		}
	}
	// The IP is in a subnet of its own, where no other question can take it.
	freeAnIP := func(s *scratch, cidr string) (subnet, ip string) {
		subnet = s.do(s.Subnetworks.Insert(s.id, s.region, &compute.Subnetwork{Name: s.name("subnet"), Network: s.network, IpCidrRange: cidr}))
		address := s.address(&compute.Address{AddressType: internal, Subnetwork: subnet})
		s.do(s.Addresses.Delete(s.id, s.region, address.Name))
		return subnet, address.Address
	}
	return []question{{
		text:  "What happens when an address is deleted that one rule holds?",
		guess: accepted, switched: answers{"HeldAddressesStay": inUse},
		ask: deleteHeldBy("80"),
	}, {
		text:  "What happens when an address is deleted that two rules hold?",
		guess: inUse, switched: answers{"SharedAddressesGo": accepted},
		ask: deleteHeldBy("80", "81"),
	}, {
		text:  "What happens when an address is deleted that a VM holds?",
		guess: inUse,
		ask: func(s *scratch) string {
			address, vm := s.address(&compute.Address{AddressType: internal, Subnetwork: s.subnet}), s.newVM("vm", ipv4Only)
			vm.NetworkInterfaces[0].NetworkIP = address.Address
			s.do(s.Instances.Insert(s.id, s.zone, vm))
			return s.try(s.Addresses.Delete(s.id, s.region, address.Name)).String()
		},
	}, {
		text:  "Does a freed internal IP go to whoever asks next?",
		guess: no, switched: answers{"FreedIPsReused": yes},
		ask: func(s *scratch) string {
			subnet, ip := freeAnIP(s, "10.200.1.0/24")
			return yesOrNo(s.address(&compute.Address{AddressType: internal, Subnetwork: subnet}).Address == ip)
		},
	}, {
		text:  "What happens when a freed internal IP is asked for at once?",
		guess: accepted,
		ask: func(s *scratch) string {
			subnet, ip := freeAnIP(s, "10.200.2.0/24")
			address := &compute.Address{Name: s.name("again"), AddressType: internal, Subnetwork: subnet, Address: ip}
			return s.try(s.Addresses.Insert(s.id, s.region, address)).String()
		},
	}}
}

func ruleQuestions() []question {
	patch := func(s *scratch, rule *compute.ForwardingRule, change compute.ForwardingRule) outcome {
		change.Fingerprint = rule.Fingerprint
		return s.try(s.ForwardingRules.Patch(s.id, s.region, rule.Name, &change))
	}
	setTarget := func(s *scratch, rule *compute.ForwardingRule, target string) string {
		return s.try(s.ForwardingRules.SetTarget(s.id, s.region, rule.Name, &compute.TargetReference{Target: target})).String()
	}
	internalRule := func(s *scratch) *compute.ForwardingRule {
		return s.rule(s.newInternalRule(s.service(internal, "TCP"), "80"))
	}
	withPorts := func(ports ...string) func(*scratch) string {
		return func(s *scratch) string {
			return s.try(s.insertRule(s.newInternalRule(s.service(internal, "TCP"), ports...))).String()
		}
	}
	withProtocol := func(protocol string) func(*scratch) string {
		return func(s *scratch) string {
			rule := s.newInternalRule(s.service(internal, "UNSPECIFIED"))
			rule.IPProtocol = protocol
			return s.try(s.insertRule(rule)).String()
		}
	}
	return []question{{
		text:  "What does a patch of its tier do to a rule with an ephemeral IP?",
		guess: "it gets another IP",
		ask: func(s *scratch) string {
			rule := s.rule(s.newPoolRule(s.pool(), "80"))
			if o := patch(s, rule, compute.ForwardingRule{NetworkTier: "STANDARD"}); o.reason != "" {
				return o.String()
			}
			if read(s, s.ForwardingRules.Get(s.id, s.region, rule.Name)).IPAddress == rule.IPAddress {
				return "it keeps its IP"
			}
			return "it gets another IP"
		},
	}, {
		text:  "What happens to a patch of the tier of a rule with a reserved IP?",
		guess: refused("invalid"),
		ask: func(s *scratch) string {
			rule := s.newPoolRule(s.pool(), "80")
			rule.IPAddress = s.address(&compute.Address{}).Address
			return patch(s, s.rule(rule), compute.ForwardingRule{NetworkTier: "STANDARD"}).String()
		},
	}, {
		// The reference allows only networkTier, but ingress-gce patches both.
		text:  "What happens to a patch of a rule's allowGlobalAccess?",
		guess: accepted,
		ask: func(s *scratch) string {
			return patch(s, internalRule(s), compute.ForwardingRule{AllowGlobalAccess: true}).String()
		},
	}, {
		text:  "What happens to a patch of a rule's ports?",
		guess: refused("invalid"),
		ask: func(s *scratch) string {
			return patch(s, internalRule(s), compute.ForwardingRule{Ports: []string{"81"}}).String()
		},
	}, {
		text:  "What happens to a rule's patch that has no fingerprint?",
		guess: refused("conditionNotMet"),
		ask: func(s *scratch) string {
			rule := internalRule(s)
			rule.Fingerprint = ""
			return patch(s, rule, compute.ForwardingRule{AllowGlobalAccess: true}).String()
		},
	}, {
		text:  "What happens when setTarget moves a rule from a pool to a backend service?",
		guess: accepted, switched: answers{"SetTargetTakesOnlyPools": refused("invalid")},
		ask: func(s *scratch) string {
			return setTarget(s, s.rule(s.newPoolRule(s.pool(), "80")), s.service(external, "TCP"))
		},
	}, {
		text:  "What happens when setTarget moves a rule from a backend service to a pool?",
		guess: refused("invalid"),
		ask: func(s *scratch) string {
			rule := s.newPoolRule("", "80")
			rule.BackendService = s.service(external, "TCP")
			return setTarget(s, s.rule(rule), s.pool())
		},
	}, {
		text:  "What happens to an internal rule for L3_DEFAULT?",
		guess: accepted,
		ask:   withProtocol("L3_DEFAULT"),
	}, {
		text:  "What happens to an internal rule for SCTP?",
		guess: refused("invalid"),
		ask:   withProtocol("SCTP"),
	}, {
		text:  "What happens to a range among a rule's ports?",
		guess: refused("invalid"),
		ask:   withPorts("80-81"),
	}, {
		text:  "What happens to a repeat among a rule's ports?",
		guess: refused("invalid"),
		ask:   withPorts("80", "80"),
	}}
}
