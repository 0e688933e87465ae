package lbhosts_test

import (
	"net/http"
	"testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
)

func TestMembersOfBorrowedGroupsStayOutOfOurs(t *testing.T) {
	run(t, func(w world) {
		masters, workers := w.AddSettledNodes(w.AddVMs("master", 3, zoneA)...), w.AddSettledNodes(w.AddVMs("pool", 2, zoneA)...)
		w.moveToOtherSubnet(masters...)
		w.putGroup("installer-masters", masters...)
		w.putGroup("unrelated", workers[1])
		w.addInternal("db", zoneA)
		w.start(lbhosts.Options{BorrowedGroupPrefix: "installer-"})
		w.expectGroup(zoneA, workers...)

		w.putGroup("installer-infra", workers[0])
		w.DeleteNode(masters[0].Name)
		w.Pass(testbed.Refresh)
		w.expectGroup(zoneA, workers[1])
		w.expectEvents(0)
		if counts := w.GCE.Counts(); counts.Writes != 2 {
			t.Errorf("want one addition and one removal, got %v", counts.ByMethod)
		}
	})
}

func TestOurGroupIsNotWrittenWhileBorrowedOnesCannotBeRead(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 2, zoneA)...)
		w.putGroup("installer", vms[0])
		w.addInternal("db", zoneA)
		w.GCE.Inject(emulator.Fault{Method: "instanceGroups.listInstances", Name: "installer", Status: http.StatusServiceUnavailable})
		w.start(lbhosts.Options{BorrowedGroupPrefix: "installer"})
		w.ExpectNoWrites()

		w.GCE.ClearFaults()
		w.Pass(testbed.Refresh)
		w.expectGroup(zoneA, vms[1])
	})
}

func TestAPrefixThatMatchesOurOwnGroupDoesNotEmptyIt(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 2, zoneA)...)
		w.addInternal("db", zoneA)
		w.start(lbhosts.Options{BorrowedGroupPrefix: "k8s-"})
		w.Pass(3 * testbed.Refresh)
		w.expectGroup(zoneA, vms...)
		w.expectAtMost(0, "instanceGroups.removeInstances")
	})
}
