package main

import compute "google.golang.org/api/compute/v1"

// Questions about backend services and their health checks.

func backendQuestions() []question {
	return []question{{
		// Users report this. The reference is silent.
		text:  "What happens to a backend whose group has no network?",
		guess: refused("invalid"),
		ask: func(s *scratch) string {
			return s.try(s.insertService(s.newService(internal, "TCP", s.group()))).String()
		},
	}, {
		text:  "What happens to a backend service with no health check and no backends?",
		guess: refused("required"),
		ask: func(s *scratch) string {
			service := s.newService(internal, "TCP")
			service.HealthChecks = nil
			return s.try(s.insertService(service)).String()
		},
	}, {
		// cloud-provider-gcp relies on this.
		text:  "What is a backend's default balancingMode?",
		guess: "CONNECTION",
		ask: func(s *scratch) string {
			service := s.newService(internal, "TCP", s.group(s.vm("vm")))
			service.Backends[0].BalancingMode = ""
			if o := s.try(s.insertService(service)); o.reason != "" {
				return o.String()
			}
			return read(s, s.RegionBackendServices.Get(s.id, s.region, service.Name)).Backends[0].BalancingMode
		},
	}, {
		text:  "What happens to an internal backend service that is weighted?",
		guess: accepted, switched: answers{"InternalWeightsRefused": refused("invalid")},
		ask: func(s *scratch) string {
			// Weights come in the headers of an HTTP probe's reply.
			check := &compute.HealthCheck{Name: s.name("http"), Type: "HTTP", HttpHealthCheck: &compute.HTTPHealthCheck{Port: 80}}
			service := s.newService(internal, "TCP")
			service.HealthChecks, service.LocalityLbPolicy = []string{s.do(s.HealthChecks.Insert(s.id, check))}, "WEIGHTED_GCP_RENDEZVOUS"
			return s.try(s.insertService(service)).String()
		},
	}, {
		// Google documents UNSPECIFIED under a TCP rule, but not the change. ingress-gce deletes the rules first.
		text:  "What happens when a backend service's protocol changes under a rule that fits the new one?",
		guess: accepted, switched: answers{"ProtocolFixedUnderRules": refused("invalid")},
		ask: func(s *scratch) string {
			s.rule(s.newInternalRule(s.service(internal, "TCP"), "80"))
			service := read(s, s.RegionBackendServices.Get(s.id, s.region, s.name("service")))
			change := &compute.BackendService{Protocol: "UNSPECIFIED", Fingerprint: service.Fingerprint}
			return s.try(s.RegionBackendServices.Patch(s.id, s.region, service.Name, change)).String()
		},
	}, {
		text:  "What happens to a patch that changes a health check's type?",
		guess: accepted, switched: answers{"StrictPatches": refused("invalid")},
		ask: func(s *scratch) string {
			return s.try(s.RegionHealthChecks.Patch(s.id, s.region, base(s.check("check")), &compute.HealthCheck{
				Type: "HTTP", HttpHealthCheck: &compute.HTTPHealthCheck{Port: 80}, NullFields: []string{"TcpHealthCheck"},
			})).String()
		},
	}}
}
