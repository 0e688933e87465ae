package lbhosts_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
)

func TestAMemberThatArrivesAfterItsZonesLastNodeWentIsRemoved(t *testing.T) {
	run(t, func(w world) {
		w.AddSettledNodes(w.AddVMs("pool", 1, zoneA)...)
		w.addInternal("db", zoneA, zoneB)
		w.start(lbhosts.Options{})
		w.Pass(testbed.Refresh)

		w.GCE.Inject(emulator.Fault{Method: "instanceGroups.addInstances", DelayOperation: 18 * time.Second})
		w.GCE.Inject(emulator.Fault{Method: "zoneOperations.wait", Status: http.StatusServiceUnavailable})
		begun := make(chan emulator.Write, 10)
		w.GCE.OnWrite(func(write emulator.Write) { begun <- write })
		brief := w.AddSettledNodes(w.AddVMs("brief", 1, zoneB)...)
		<-begun
		w.DeleteNode(brief[0].Name)
		w.Pass(4 * time.Second)
		w.GCE.ClearFaults()
		w.Pass(testbed.Refresh)
		w.expectGroup(zoneB)
	})
}
