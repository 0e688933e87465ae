package main

import (
	"fmt"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// Questions about managed instance groups and machine types.
// A placeholder is a member of a group whose VM has yet to be created.

func managedGroupQuestions() []question {
	return []question{{
		text:  "Does a VM that its group makes again get a new creation time?",
		guess: yes, switched: answers{"RecreatedVMsKeepTimestamps": no},
		ask: func(s *scratch) string {
			s.managedGroup("vm")
			s.awaitStableGroup()
			before, after := s.recreate("vm")
			return yesOrNo(after.CreationTimestamp != before.CreationTimestamp)
		},
	}, {
		text:  "What happens when createInstances names a member of the group?",
		guess: refused("memberAlreadyExists"),
		ask: func(s *scratch) string {
			s.managedGroup("vm")
			s.awaitStableGroup()
			return s.try(s.createInstances("vm")).String()
		},
	}, {
		text:  "What happens when createInstances names a VM outside the group?",
		guess: refused("alreadyExists"),
		ask: func(s *scratch) string {
			s.vm("vm")
			s.managedGroup()
			return s.try(s.createInstances("vm")).String()
		},
	}, {
		text:  "What happens when createInstances has one name twice?",
		guess: refused("invalid"),
		ask: func(s *scratch) string {
			s.managedGroup()
			return s.try(s.createInstances("vm", "vm")).String()
		},
	}, {
		text:  "What happens to createInstances under a proactive update policy?",
		guess: refused("invalidUsage"),
		ask: func(s *scratch) string {
			group := s.newManagedGroup()
			group.UpdatePolicy.Type = "PROACTIVE"
			s.do(s.InstanceGroupManagers.Insert(s.id, s.zone, group))
			return s.try(s.createInstances("vm")).String()
		},
	}, {
		text:  "What happens when a member is deleted that is being deleted already?",
		guess: refused("invalidUsage"),
		ask: func(s *scratch) string {
			s.managedGroup("vm")
			s.awaitStableGroup()
			s.do(s.deleteInstance("vm", false))
			if len(s.members()) == 0 {
				giveUp("the VM went too soon to tell")
			}
			return s.try(s.deleteInstance("vm", false)).String()
		},
	}, {
		text:  "What is the warning for a VM that deleteInstances skips?",
		guess: "NOT_CRITICAL_ERROR",
		ask: func(s *scratch) string {
			s.managedGroup()
			o := s.try(s.deleteInstance("absent", true))
			if o.reason != "" || len(o.operation.Warnings) == 0 {
				return "none: " + o.String()
			}
			return o.operation.Warnings[0].Code
		},
	}, {
		text:  "Does a regional group's member have a URL before its VM exists?",
		guess: yes, switched: answers{"PlaceholdersLackURLs": no},
		ask: func(s *scratch) string {
			group := s.newManagedGroup()
			group.UpdatePolicy.InstanceRedistributionType = "NONE"
			// With one zone, the disk is in the way wherever the VM would go.
			zones := []*compute.DistributionPolicyZoneConfiguration{{Zone: "zones/" + s.zone}}
			group.DistributionPolicy = &compute.DistributionPolicy{Zones: zones}
			s.do(s.RegionInstanceGroupManagers.Insert(s.id, s.region, group))
			s.blockWithDisk("vm")
			request := &compute.RegionInstanceGroupManagersCreateInstancesRequest{Instances: s.instanceConfigs("vm")}
			s.do(s.RegionInstanceGroupManagers.CreateInstances(s.id, s.region, group.Name, request))
			list := s.RegionInstanceGroupManagers.ListManagedInstances(s.id, s.region, group.Name)
			return yesOrNo(s.awaitPlaceholder(func() []*compute.ManagedInstance { return read(s, list).ManagedInstances }).Instance != "")
		},
	}, {
		text:  "Does deleting a member that has no VM delete an outside VM of the same name?",
		guess: yes,
		ask:   func(s *scratch) string { return s.removalDeletesOutsideVM(s.deleteInstance("vm", false)) },
	}, {
		text:  "Does abandoning a member that has no VM delete an outside VM of the same name?",
		guess: no,
		ask: func(s *scratch) string {
			request := &compute.InstanceGroupManagersAbandonInstancesRequest{Instances: []string{s.vmLink("vm")}}
			return s.removalDeletesOutsideVM(s.InstanceGroupManagers.AbandonInstances(s.id, s.zone, s.name("group"), request))
		},
	}, {
		text:  "What happens when a member that has no VM is deleted by its bare name?",
		guess: accepted,
		ask: func(s *scratch) string {
			s.blockWithDisk("vm")
			s.managedGroup("vm")
			s.awaitPlaceholder(s.members)
			request := &compute.InstanceGroupManagersDeleteInstancesRequest{Instances: []string{s.name("vm")}}
			return s.try(s.InstanceGroupManagers.DeleteInstances(s.id, s.zone, s.name("group"), request)).String()
		},
	}, {
		text:  "Does a resize delete the VM that is last by name?",
		guess: yes, byChance: true,
		ask: func(s *scratch) string {
			s.managedGroup("a", "b")
			s.awaitStableGroup()
			s.do(s.InstanceGroupManagers.Resize(s.id, s.zone, s.name("group"), 1))
			s.awaitStableGroup()
			return yesOrNo(!exists(s, s.Instances.Get(s.id, s.zone, s.name("b"))))
		},
	}, {
		text:  "What happens to a write to a managed group's instance group?",
		guess: refused("resourceInUseByAnotherResource"),
		ask: func(s *scratch) string {
			s.managedGroup()
			return s.try(s.addToGroup(s.name("group"), s.vm("vm"))).String()
		},
	}, {
		// Google's tables count the boot disk, and give N4 and C3 lower limits than 128.
		text:  "What is maximumPersistentDisks for a shared-core type, an N4 and a C3?",
		guess: "e2-micro 16, n4-standard-2 16, c3-standard-4 128",
		ask: func(s *scratch) string {
			var limits []string
			for _, name := range []string{"e2-micro", "n4-standard-2", "c3-standard-4"} {
				limits = append(limits, fmt.Sprint(name, " ", read(s, s.MachineTypes.Get(s.id, s.zone, name)).MaximumPersistentDisks))
			}
			return strings.Join(limits, ", ")
		},
	}}
}

// newManagedGroup makes the template that the group needs. A VM's boot disk then has the VM's name.
func (s *scratch) newManagedGroup() *compute.InstanceGroupManager {
	vm := &compute.InstanceProperties{
		MachineType: machineType, Disks: bootDisk(""), NetworkInterfaces: s.newVM("", ipv4Only).NetworkInterfaces,
	}
	template := s.do(s.InstanceTemplates.Insert(s.id, &compute.InstanceTemplate{Name: s.name("template"), Properties: vm}))
	return &compute.InstanceGroupManager{
		Name: s.name("group"), BaseInstanceName: s.prefix, InstanceTemplate: template, ForceSendFields: []string{"TargetSize"},
		UpdatePolicy: &compute.InstanceGroupManagerUpdatePolicy{Type: "OPPORTUNISTIC"},
	}
}

// managedGroup makes a zonal group, and asks it for VMs.
func (s *scratch) managedGroup(roles ...string) {
	s.do(s.InstanceGroupManagers.Insert(s.id, s.zone, s.newManagedGroup()))
	if len(roles) > 0 {
		s.do(s.createInstances(roles...))
	}
}

func (s *scratch) instanceConfigs(roles ...string) (configs []*compute.PerInstanceConfig) {
	for _, role := range roles {
		configs = append(configs, &compute.PerInstanceConfig{Name: s.name(role)})
	}
	return configs
}

func (s *scratch) createInstances(roles ...string) write {
	request := &compute.InstanceGroupManagersCreateInstancesRequest{Instances: s.instanceConfigs(roles...)}
	return s.InstanceGroupManagers.CreateInstances(s.id, s.zone, s.name("group"), request)
}

func (s *scratch) deleteInstance(role string, skipInvalid bool) write {
	return s.InstanceGroupManagers.DeleteInstances(s.id, s.zone, s.name("group"), &compute.InstanceGroupManagersDeleteInstancesRequest{
		Instances: []string{s.vmLink(role)}, SkipInstancesOnValidationError: skipInvalid,
	})
}

func (s *scratch) members() []*compute.ManagedInstance {
	return read(s, s.InstanceGroupManagers.ListManagedInstances(s.id, s.zone, s.name("group"))).ManagedInstances
}

func (s *scratch) awaitStableGroup() {
	s.await("the managed group to be stable", func() bool {
		return !slices.ContainsFunc(s.members(), func(member *compute.ManagedInstance) bool { return member.CurrentAction != "NONE" })
	})
}

// blockWithDisk takes the name of a member's boot disk, so that the member stays a placeholder.
func (s *scratch) blockWithDisk(role string) {
	s.do(s.Disks.Insert(s.id, s.zone, &compute.Disk{Name: s.name(role), SizeGb: 10}))
}

// awaitPlaceholder returns a group's only member, once the group has failed to create its VM.
func (s *scratch) awaitPlaceholder(members func() []*compute.ManagedInstance) (member *compute.ManagedInstance) {
	s.await("the creation of a VM to fail", func() bool {
		listed := members()
		if len(listed) == 0 {
			return false
		}
		if member = listed[0]; member.InstanceStatus == "RUNNING" {
			giveUp("a disk with its name did not keep the VM from being created")
		}
		return member.InstanceStatus == "" && member.LastAttempt != nil && member.LastAttempt.Errors != nil
	})
	return member
}

// recreate has the group make a running VM again.
func (s *scratch) recreate(role string) (before, after *compute.Instance) {
	get := s.Instances.Get(s.id, s.zone, s.name(role))
	before = read(s, get)
	request := &compute.InstanceGroupManagersRecreateInstancesRequest{Instances: []string{before.SelfLink}}
	s.do(s.InstanceGroupManagers.RecreateInstances(s.id, s.zone, s.name("group"), request))
	// The operation ends when the work has been scheduled.
	s.await("the VM to be made again", func() bool {
		after, _ = send(s, get)
		return after != nil && after.Status == "RUNNING" && (after.Id != before.Id || after.LastStartTimestamp != before.LastStartTimestamp)
	})
	return before, after
}

// removalDeletesOutsideVM says whether removing a placeholder deletes a VM that has since been made with its name.
func (s *scratch) removalDeletesOutsideVM(remove write) string {
	s.blockWithDisk("vm")
	s.managedGroup("vm")
	s.awaitPlaceholder(s.members)
	vm := s.vm("vm")
	if o := s.try(remove); o.reason != "" {
		return o.String()
	}
	s.awaitStableGroup()
	return yesOrNo(!exists(s, s.Instances.Get(s.id, s.zone, base(vm))))
}
