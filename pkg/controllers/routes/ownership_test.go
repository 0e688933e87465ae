package routes_test

import (
	"testing"
	"time"

	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

func TestOnlyARouteThatIsProvablyOursIsDeleted(t *testing.T) {
	const byNumber = emulator.LinkPrefix + "projects/123456/global/networks/net"
	for name, tc := range map[string]struct {
		edit func(*compute.Route)
		left int
	}{
		"ours":                      {func(*compute.Route) {}, 0},
		"our project by number":     {func(r *compute.Route) { r.Network = byNumber }, 0},
		"another description":       {func(r *compute.Route) { r.Description = "mine" }, 1},
		"another network":           {func(r *compute.Route) { r.Network = "other" }, 1},
		"a longer cluster name":     {func(r *compute.Route) { r.Name = "ref-b" + r.Name[3:] }, 1},
		"outside the cluster range": {func(r *compute.Route) { r.DestRange = "10.9.0.0/24" }, 1},
		"around the cluster range":  {func(r *compute.Route) { r.DestRange = "fd00::/40" }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				orphan := route(someName(), first, w.AddVMs("pool", 1)[0])
				tc.edit(orphan)
				w.Must(w.GCE.Routes.Put(orphan))
				w.start()
				equal(w, "routes left", len(w.list()), tc.left)
			})
		})
	}
}

func TestARouteToTheRightVMIsKeptWhateverItsName(t *testing.T) {
	run(t, func(w *world) {
		vm := w.addNodes(1)[0]
		old := route(someName(), first, vm)
		old.NextHopInstance = "projects/123456/zones/" + vm.Zone + "/instances/" + vm.Name
		w.Must(w.GCE.Routes.Put(old))
		w.start()
		equal(w, "writes", w.GCE.Counts().Writes, 0)
		w.expectUnavailable(statuses{False: 1})
	})
}

func TestOfTwoRoutesToOneVMTheNodesOwnStays(t *testing.T) {
	run(t, func(w *world) {
		vm := w.AddVMs("pool", 1)[0]
		own := w.join(vm, first)
		w.Must(w.GCE.Routes.Put(route(someName(), first, vm), route(own, first, vm)))
		stop := w.start()
		w.expectRoutes(via(first, vm))
		equal(w, "the route that is left", w.list()[0].Name, own)
		w.expectRest(stop)
	})
}

func TestARouteOfTheWantedNameThatPointsElsewhereIsReplaced(t *testing.T) {
	run(t, func(w *world) {
		vms := w.AddVMs("pool", 2)
		names := []string{w.join(vms[0], first), w.join(vms[1], second)}
		namesake := emulator.VM{Name: vms[0].Name, Zone: vms[1].Zone}
		w.Must(w.GCE.Routes.Put(route(names[0], first, namesake), route(names[1], "100.64.9.0/24", vms[1])))
		w.GCE.SetLatency(emulator.Latency{Operation: time.Second / 2})
		w.start()
		w.expectRoutes(via(first, vms[0]), via(second, vms[1]))
		equal(w, "under its name", w.GCE.Routes.Get("", names[1]).DestRange, second)
	})
}

func TestAReusedRangeNeverHasTwoRoutes(t *testing.T) {
	run(t, func(w *world) {
		vms := w.AddVMs("pool", 2)
		w.join(vms[0], first)
		w.start()
		fault := w.GCE.Inject(emulator.Fault{Method: "routes.delete", Status: 503})
		w.DeleteNode(vms[0].Name)
		w.join(vms[1], first)
		w.Pass(time.Minute)
		w.expectRoutes(via(first, vms[0]))
		w.GCE.ClearFaults(fault)
		w.Pass(testbed.Refresh)
		w.expectRoutes(via(first, vms[1]))
	})
}

func TestASecondNodeWithTheSameRangeIsRefused(t *testing.T) {
	run(t, func(w *world) {
		vms := w.AddVMs("pool", 2)
		w.join(vms[0], first)
		w.join(vms[1], first)
		w.Must(w.GCE.Routes.Put(route(someName(), first, vms[1])))
		w.start()
		w.expectRoutes(via(first, vms[1]))
		w.ExpectEvent(vms[0].Name, failed, vms[1].Name)
		w.DeleteNode(vms[1].Name)
		w.Pass(settle)
		w.expectRoutes(via(first, vms[0]))
		w.expectUnavailable(statuses{False: 1})
	})
}

func TestDoubtChangesNothing(t *testing.T) {
	for _, method := range []string{"routes.list", "instances.*"} {
		run(t, func(w *world) {
			vms := w.addNodes(2)
			w.EditNode(vms[0].Name, func(n *corev1.Node) { n.Spec.ProviderID = "" })
			w.Must(w.GCE.Routes.Put(route(someName(), first, vms[0])))
			outage := w.GCE.Inject(emulator.Fault{Method: method, Status: 503})
			w.start()
			w.Pass(testbed.Refresh)
			w.ExpectNoWrites()
			w.GCE.ClearFaults(outage)
			w.Pass(testbed.Refresh)
			w.expectRoutes(via(first, vms[0]), via(second, vms[1]))
		})
	}
}

func TestAWorkingRouteServesItsNodeUnderAnyName(t *testing.T) {
	for name, tc := range map[string]struct {
		edit   func(*compute.Route)
		writes int
	}{
		"another cluster name": {func(r *compute.Route) { r.Name = "old-" + uuid.NewString() }, 0},
		"made by hand":         {func(r *compute.Route) { r.Name, r.Description = "pods", "" }, 0},
		"only for some VMs":    {func(r *compute.Route) { r.Name, r.Tags = "pods", []string{"bastion"} }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				existing := route("", first, w.addNodes(1)[0])
				tc.edit(existing)
				w.Must(w.GCE.Routes.Put(existing))
				w.start()
				equal(w, "writes", w.GCE.Counts().Writes, tc.writes)
				w.expectUnavailable(statuses{False: 1})
			})
		})
	}
}
