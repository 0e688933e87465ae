package lbhosts_test

import (
	"slices"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
)

func TestEachGroupIsWrittenOnceForAllServices(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 4, zoneA, zoneB)...)
		w.addInternal("db", zoneA, zoneB)
		w.addInternal("cache")
		w.start(lbhosts.Options{})
		w.expectGroup(zoneA, vms[0], vms[2])
		w.expectGroup(zoneB, vms[1], vms[3])
		w.expectAtMost(2, "instanceGroups.addInstances")
		w.expectAtMost(0, "targetPools.*")
	})
}

func TestAReplacedVMRejoinsItsGroupWithoutAKubernetesEvent(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 3, zoneA)...)
		w.addInternal("db", zoneA)
		w.start(lbhosts.Options{})

		w.Must(w.GCE.ReplaceVM(zoneA, vms[1].Name))
		w.expectGroup(zoneA, vms[0], vms[2])
		w.Pass(testbed.Refresh)
		w.expectGroup(zoneA, vms...)
	})
}

func TestAZoneWithoutNodesIsEmptiedAndThenNotPolled(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 2, zoneA, zoneB)...)
		w.addInternal("db", zoneA, zoneB)
		w.start(lbhosts.Options{})()
		w.DeleteNode(vms[1].Name)
		w.start(lbhosts.Options{})
		w.expectGroup(zoneB)

		// One last look allows for an earlier leader's operations.
		w.Pass(time.Second)
		w.ResetCounts()
		w.Pass(3 * testbed.Refresh)
		if calls := w.GCE.Counts().Of("", zoneB); calls != 0 {
			t.Errorf("%d calls in a zone without Nodes", calls)
		}
	})
}

func TestAFullGroupKeepsItsMembersAndRefillsAsTheyLeave(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 1010, zoneA)...)
		w.addInternal("db", zoneA)
		w.start(lbhosts.Options{})
		w.expectGroup(zoneA, vms[:1000]...)

		earlier := w.AddSettledNodes(w.AddVMs("first", 1, zoneA)...)
		w.Pass(settle)
		w.expectGroup(zoneA, vms[:1000]...)

		w.DeleteNode(vms[0].Name)
		w.Pass(settle)
		w.expectGroup(zoneA, append(earlier, vms[1:1000]...)...)
		w.ExpectEvent("db", "InstanceGroupFull", zoneA, "1000")
		w.expectEvents(1)
	})
}

func TestVMsThatCannotJoinDoNotKeepOthersOut(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 40, zoneA)...)
		w.putGroup("installer", vms[7])
		w.moveToOtherSubnet(vms[0])
		w.addInternal("db", zoneA)
		w.balance("installer")
		w.balance(groupName)
		w.start(lbhosts.Options{})

		w.expectGroup(zoneA, slices.Concat(vms[1:7], vms[8:])...)
		w.ExpectEvent(vms[0].Name, "NotInInstanceGroup", "subnet")
		w.ExpectEvent(vms[7].Name, "NotInInstanceGroup", "instanceInMultipleLoadBalancedIgs")
		w.expectAtMost(13, "instanceGroups.addInstances")

		w.Must(w.GCE.SetGroupMembers(zoneA, "installer"))
		w.Pass(10 * testbed.Refresh)
		w.expectGroup(zoneA, vms[1:]...)
	})
}

func TestGroupsCanBeLeftToAnotherController(t *testing.T) {
	for name, opts := range map[string]lbhosts.Options{"SkipIGsManagement": {SkipGroups: true}, "ILBSubsets": {ILBSubsets: true}} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				w.AddSettledNodes(w.AddVMs("pool", 2, zoneA)...)
				w.addInternal("db", zoneA)
				w.start(opts)
				w.expectAtMost(0, "instanceGroups.*")
			})
		})
	}
}
