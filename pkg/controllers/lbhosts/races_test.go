package lbhosts_test

import (
	"net/http"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
)

func TestTheSparePoolHasTheHostsToo(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 3)...)
		lb := w.addExternal("web")
		w.Must(w.GCE.TargetPools.Put(&compute.TargetPool{Name: lb.SparePool(), Description: names.ServiceDescription("default/web")}))
		w.start(lbhosts.Options{})
		w.expectPool(lb, vms...)

		w.Must(w.GCE.TargetPools.Delete("", string(lb)))
		w.DeleteNode(vms[0].Name)
		w.Pass(settle)
		w.expectPool(names.LB(lb.SparePool()), vms[1:]...)
		w.expectEvents(0)
	})
}

func TestALostRaceIsReportedOnlyIfItLasts(t *testing.T) {
	for reason, status := range map[string]int{
		"notFound": http.StatusNotFound, "memberAlreadyExists": http.StatusBadRequest, "resourceNotReady": http.StatusBadRequest,
	} {
		t.Run(reason, func(t *testing.T) {
			run(t, func(w world) {
				vms := w.AddSettledNodes(w.AddVMs("pool", 2)...)
				brief, lasting := w.addExternal("brief"), w.addExternal("lasting")
				race := w.GCE.Inject(emulator.Fault{Method: "targetPools.addInstance", Name: string(brief), Status: status, Reason: reason})
				w.GCE.Inject(emulator.Fault{Method: "targetPools.addInstance", Name: string(lasting), Status: status, Reason: reason})
				w.start(lbhosts.Options{})
				w.GCE.ClearFaults(race)
				w.Pass(5 * time.Minute)
				w.expectPool(brief, vms...)
				w.ExpectEvent("lasting", "UpdateLoadBalancerFailed", reason)
				w.expectEvents(1)
			})
		})
	}
}
