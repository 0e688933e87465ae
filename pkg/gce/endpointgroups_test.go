package gce_test

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const listEndpoints = "networkEndpointGroups.listNetworkEndpoints"

// listEndpointVMs returns the one VM of each group that has any, by the group's name.
func (w *world) listEndpointVMs() map[string]string {
	w.ResetCounts()
	listing, err := w.client.List(w.Context(), gce.KindEndpointGroup, zone, gce.Everything())
	w.must(err)
	vms := map[string]string{}
	for name, group := range listing.Items {
		for _, vm := range group.(*gce.EndpointGroup).VMs() {
			vms[name] += vm.Name
		}
	}
	return vms
}

func TestEndpointsAreReadOnlyWhenTheyMayHaveChanged(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.must(w.Instances.Put(&compute.Instance{Name: "other", Zone: zone.Zone, NetworkInterfaces: []*compute.NetworkInterface{{}}}))
		w.must(w.EndpointGroups.Put(&compute.NetworkEndpointGroup{Name: "empty", Zone: zone.Zone}))
		for i := range 20 {
			w.must(w.EndpointGroups.Put(&compute.NetworkEndpointGroup{Name: fmt.Sprint("g", i), Zone: zone.Zone}))
			w.must(w.SetEndpoints(zone.Zone, fmt.Sprint("g", i), "vm"))
		}
		equal(w, "groups with endpoints", len(w.listEndpointVMs()), 20)
		w.wantCalls(listEndpoints, 20)
		w.listEndpointVMs()
		w.wantCalls(listEndpoints, 5) // the audit
		w.listEndpointVMs()
		w.wantCalls(listEndpoints, 0)

		w.must(w.SetEndpoints(zone.Zone, "g0", "other", "vm"))
		equal(w, "a group that has grown", w.listEndpointVMs()["g0"], "othervm")
		w.wantCalls(listEndpoints, 1)

		w.must(w.client.AttachEndpoints(w.Context(), zone.Key("g1"), []gce.Endpoint{{VM: zone.Key("other")}}))
		w.must(w.client.DetachEndpoints(w.Context(), zone.Key("g1"), []gce.Endpoint{{VM: vm}}))
		equal(w, "a swap of ours", w.listEndpointVMs()["g1"], "other")
		w.wantCalls(listEndpoints, 1)

		w.must(w.SetEndpoints(zone.Zone, "g2", "other"))
		var after map[string]string
		for range 20 / 5 {
			pass(time.Minute)
			after = w.listEndpointVMs()
			w.wantCalls(listEndpoints, 5)
		}
		equal(w, "somebody else's swap, after a round of audits", after["g2"], "other")
	})
}
