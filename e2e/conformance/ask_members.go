package main

import (
	"time"

	compute "google.golang.org/api/compute/v1"
)

// Questions about the members of target pools, instance groups and endpoint groups.

func memberQuestions() []question {
	ignored := answers{"RedundantMembersIgnored": accepted}
	return []question{{
		text:  "Is the rest of a batch applied if one member is bad?",
		guess: no, switched: answers{"PartialBatches": yes},
		ask: func(s *scratch) string {
			group := s.group()
			s.try(s.addToGroup(group, append(s.absentVMs(1), s.vm("vm"))...))
			return yesOrNo(read(s, s.InstanceGroups.Get(s.id, s.zone, base(group))).Size > 0)
		},
	}, {
		text:  "What happens when a group's member is added again?",
		guess: refused("memberAlreadyExists"), switched: ignored,
		ask: func(s *scratch) string {
			vm := s.vm("vm")
			return s.try(s.addToGroup(s.group(vm), vm)).String()
		},
	}, {
		text:  "What happens when a pool's member is added again?",
		guess: refused("memberAlreadyExists"), switched: ignored,
		ask: func(s *scratch) string {
			vm := s.vm("vm")
			return s.try(s.addToPool(s.pool(vm), vm)).String()
		},
	}, {
		text:  "What happens when a missing VM is added to a group?",
		guess: refused("notFound"),
		ask:   func(s *scratch) string { return s.try(s.addToGroup(s.group(), s.absentVMs(1)...)).String() },
	}, {
		text:  "What happens when a missing VM is added to a pool?",
		guess: refused("notFound"), switched: answers{"PoolsTakeMissingVMs": accepted},
		ask: func(s *scratch) string { return s.try(s.addToPool(s.pool(), s.absentVMs(1)...)).String() },
	}, {
		text:  "What happens when a new pool names a missing VM?",
		guess: accepted,
		ask: func(s *scratch) string {
			return s.try(s.TargetPools.Insert(s.id, s.region, &compute.TargetPool{Name: s.name("pool"), Instances: s.absentVMs(1)})).String()
		},
	}, {
		text:  "What happens when a non-member is removed from a group?",
		guess: refused("memberNotFound"), switched: ignored,
		ask: func(s *scratch) string { return s.try(s.removeFromGroup(s.group(), s.vm("vm"))).String() },
	}, {
		text:  "What happens when a missing VM is removed from a group?",
		guess: refused("notFound"), switched: ignored,
		ask: func(s *scratch) string { return s.try(s.removeFromGroup(s.group(), s.absentVMs(1)...)).String() },
	}, {
		text:  "What happens when a non-member is removed from a pool?",
		guess: refused("invalid"), switched: ignored,
		ask: func(s *scratch) string {
			request := &compute.TargetPoolsRemoveInstanceRequest{Instances: references([]string{s.vm("vm")})}
			return s.try(s.TargetPools.RemoveInstance(s.id, s.region, base(s.pool()), request)).String()
		},
	}, {
		text:  "How many VMs can one call add to a group?",
		guess: "1000",
		ask: func(s *scratch) string {
			group := s.group()
			return limitAround(1000, func(size int) outcome { return s.try(s.addToGroup(group, s.absentVMs(size)...)) })
		},
	}, {
		text:  "How many endpoints can one call attach?",
		guess: "500",
		ask: func(s *scratch) string {
			group := s.endpointGroup()
			return limitAround(500, func(size int) outcome { return s.try(s.attach(group, s.absentVMs(size)...)) })
		},
	}, {
		// The reference calls the field output only, but Terraform's provider sets it.
		text:  "Does an empty group keep the network that its insert names?",
		guess: yes, switched: answers{"EmptyGroupsLackNetwork": no},
		ask: func(s *scratch) string {
			s.do(s.InstanceGroups.Insert(s.id, s.zone, &compute.InstanceGroup{Name: s.name("group"), Network: s.network}))
			return yesOrNo(read(s, s.InstanceGroups.Get(s.id, s.zone, s.name("group"))).Network != "")
		},
	}, {
		text:  "Does an emptied group keep its subnetwork?",
		guess: yes, switched: answers{"EmptyGroupsLackNetwork": no},
		ask: func(s *scratch) string {
			vm := s.vm("vm")
			group := s.group(vm)
			s.do(s.removeFromGroup(group, vm))
			return yesOrNo(read(s, s.InstanceGroups.Get(s.id, s.zone, base(group))).Subnetwork != "")
		},
	}, {
		text:  "What happens when a pool's health check is added again?",
		guess: refused("invalid"),
		ask: func(s *scratch) string {
			request := &compute.TargetPoolsAddHealthCheckRequest{HealthChecks: s.legacyCheck()}
			add := s.TargetPools.AddHealthCheck(s.id, s.region, base(s.pool()), request)
			s.do(add)
			return s.try(add).String()
		},
	}, {
		text:  "What happens when a health check is removed from a pool that lacks it?",
		guess: refused("invalid"),
		ask: func(s *scratch) string {
			request := &compute.TargetPoolsRemoveHealthCheckRequest{HealthChecks: s.legacyCheck()}
			return s.try(s.TargetPools.RemoveHealthCheck(s.id, s.region, base(s.pool()), request)).String()
		},
	}}
}

func (s *scratch) legacyCheck() []*compute.HealthCheckReference {
	check := s.do(s.HttpHealthChecks.Insert(s.id, &compute.HttpHealthCheck{Name: s.name("check")}))
	return []*compute.HealthCheckReference{{HealthCheck: check}}
}

func deletedVMQuestions() []question {
	deleted := func(s *scratch) (vm string, end func()) {
		return s.vm("vm"), func() { s.do(s.Instances.Delete(s.id, s.zone, s.name("vm"))) }
	}
	replaced := func(s *scratch) (vm string, end func()) {
		s.managedGroup("vm")
		s.awaitStableGroup()
		return s.vmLink("vm"), func() { s.recreate("vm") }
	}
	return append(endingVMQuestions("deleted", deleted), endingVMQuestions("replaced", replaced)...)
}

// endingVMQuestions asks what becomes of the resources that refer to a VM. makeVM also returns the way to end it.
func endingVMQuestions(how string, makeVM func(*scratch) (vm string, end func())) []question {
	// What refers to a VM may follow it later.
	const settling = 30 * time.Second
	return []question{{
		// Google documents this only for a managed group's deleteInstances.
		text:  "Does a " + how + " VM leave its target pools?",
		guess: no, switched: answers{"DeletedVMsLeavePools": yes},
		ask: func(s *scratch) string {
			vm, end := makeVM(s)
			pool := s.pool(vm)
			end()
			s.sleep(settling)
			return yesOrNo(len(read(s, s.TargetPools.Get(s.id, s.region, base(pool))).Instances) == 0)
		},
	}, {
		text:  "Does a " + how + " VM leave its endpoint groups?",
		guess: yes, switched: answers{"DeletedVMsStayEndpoints": no},
		ask: func(s *scratch) string {
			vm, end := makeVM(s)
			group := s.endpointGroup(vm)
			end()
			s.sleep(settling)
			return yesOrNo(read(s, s.NetworkEndpointGroups.Get(s.id, s.zone, base(group))).Size == 0)
		},
	}, {
		text:  "Does a route go with its " + how + " VM?",
		guess: no, switched: answers{"DeletedVMsTakeRoutes": yes},
		ask: func(s *scratch) string {
			vm, end := makeVM(s)
			route := s.do(s.insertRoute("10.201.0.0/24", vm))
			end()
			s.sleep(settling)
			return yesOrNo(!exists(s, s.Routes.Get(s.id, base(route))))
		},
	}}
}
