package gce_test

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func prefixed(prefixes ...string) gce.Selector { return gce.Selector{Prefixes: prefixes} }

func (w *world) listed(selector gce.Selector) []string {
	w.Helper()
	listing, err := w.client.ListInstances(w.Context(), zone, selector)
	w.must(err)
	return slices.Sorted(maps.Keys(listing.Items))
}

func (w *world) lastFilter() string {
	calls := w.Calls()
	return calls[len(calls)-1].Filter
}

func TestAListIsCompleteOrAnError(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.putVMs("node-", 1001)
		for name, tc := range map[string]struct {
			fault        emulator.Fault
			want         error
			items, calls int
		}{
			"healthy":      {emulator.Fault{}, nil, 1001, 3},
			"empty page":   {emulator.Fault{Skip: 1, Count: 1, EmptyPage: true}, nil, 1001, 4},
			"retried page": {emulator.Fault{Skip: 1, Count: 1, Status: 503}, nil, 1001, 4},
			"partial page": {emulator.Fault{Skip: 1, Partial: true}, gce.ErrIncomplete, 0, 2},
			"warned page":  {emulator.Fault{Skip: 2, Warning: "UNREACHABLE"}, gce.ErrIncomplete, 0, 3},
			"failed page":  {emulator.Fault{Skip: 1, Status: 503}, gce.ErrUnavailable, 0, 5},
			"endless":      {emulator.Fault{EmptyPage: true}, gce.ErrIncomplete, 0, 1000},
		} {
			w.ClearFaults()
			w.ResetCounts()
			w.Inject(tc.fault)
			selector := prefixed("node-")
			if name == "endless" {
				selector = prefixed("v")
			}
			listing, err := w.client.ListInstances(w.Context(), zone, selector)
			if !errors.Is(err, tc.want) {
				w.Errorf("%s: got %v, want %v", name, err, tc.want)
			}
			equal(w, name+": items and calls", []int{len(listing.Items), w.Counts().Reads}, []int{tc.items, tc.calls})
			pass(time.Minute)
		}
	})
}

func TestSelectorsAreAppliedByGCEAndStayText(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.putVMs("a-", 2)
		w.putVMs("b-", 2)
		hostile := []string{`.*`, `a-0|vm`, `x") OR (name eq ".*`, `\`, `(`, "a b\n", `'`, "é", "A-0"}
		for _, tc := range []struct {
			selector gce.Selector
			want     []string
		}{
			{prefixed("a-"), []string{"a-0", "a-1"}},
			{gce.Selector{Names: []string{"a"}}, nil},
			{gce.Selector{Names: []string{"vm", "b-1"}, Prefixes: []string{"a-"}}, []string{"a-0", "a-1", "b-1", "vm"}},
			{gce.Selector{}, nil},
			{gce.Selector{Names: hostile, Prefixes: hostile}, nil},
			{prefixed(hostile[2]), nil},
		} {
			w.ResetCounts()
			equal(w, "names", w.listed(tc.selector), tc.want)
			equal(w, "items sent for "+w.lastFilter(), w.Calls()[0].Items, len(tc.want))
		}
	})
}

func TestAFilterTooLongToSendIsSplitOrElseAppliedLocally(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		names := w.putVMs("a-rather-long-name-for-a-node-", 490)
		equal(w, "found", len(w.listed(gce.Selector{Names: names[:200]})), 200)
		w.wantCalls("instances.list", 4)
		for _, call := range w.Calls() {
			equal(w, "the filter is there, and short enough", call.Filter != "" && len(call.Filter) <= 2048, true)
		}
		equal(w, "found", len(w.listed(gce.Selector{Names: names[1:]})), 489)
		equal(w, "filter", w.lastFilter(), "")
	})
}

func TestFiltersAreDroppedForAWhileWhenTheirQuotaRunsOut(t *testing.T) {
	for name, fault := range map[string]emulator.Fault{
		"refusal": {ThrottleFilter: true, Count: 1},
		"warning": {Warning: "LIST_OVERHEAD_QUOTA_EXCEED", Partial: true, Count: 1},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, gce.Options{}, func(w *world) {
				ours, start := w.putVMs("node-", 2), time.Now()
				w.Inject(fault)
				equal(w, "names", w.listed(prefixed("node-")), ours)
				equal(w, "filter", w.lastFilter(), "")
				equal(w, "wait", time.Since(start), 0)
				pass(10 * time.Minute)
				w.listed(prefixed("node-"))
				equal(w, "filter", w.lastFilter(), "name eq node-.*")
			})
		})
	}
}

func TestAHugeProjectIsListedWithinItsFilterQuota(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.putVMs("foreign-", 10_100)
		ours := w.putVMs("node-", 3)
		w.SetQuotas(emulator.Quotas{FilterOverhead: 1})
		for range 2 {
			equal(w, "names", w.listed(prefixed("node-")), ours)
		}
		equal(w, "throttled calls", w.Counts().Throttled, 1)
		equal(w, "filters locally", w.client.FiltersLocally(), true)
	})
}

func TestFilterLocallySendsNoFilter(t *testing.T) {
	run(t, gce.Options{FilterLocally: true}, func(w *world) {
		ours := w.putVMs("node-", 2)
		equal(w, "names", w.listed(prefixed("node-")), ours)
		equal(w, "filter", w.lastFilter(), "")
	})
}

func TestMasksKeepWhatAnInstanceNeeds(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.must(w.Addresses.Put(&compute.Address{Name: "outlasts-a-stop", Address: "192.0.2.1"}))
		subnet := emulator.LinkPrefix + "projects/proj/regions/us-central1/subnetworks/sub"
		w.must(w.Instances.Put(&compute.Instance{
			Name: "full", Zone: zone.Zone, Id: 1<<63 + 1, Hostname: "n.example", Status: "SUSPENDED",
			MachineType: "zones/us-central1-a/machineTypes/n2-standard-4", Tags: &compute.Tags{Items: []string{"node"}},
			NetworkInterfaces: []*compute.NetworkInterface{
				{Subnetwork: subnet, NetworkIP: "10.0.0.1", Ipv6Address: "fd20::1", AccessConfigs: []*compute.AccessConfig{{NatIP: "192.0.2.1"}}},
				{Subnetwork: subnet, NetworkIP: "10.0.0.2", Ipv6AccessConfigs: []*compute.AccessConfig{{ExternalIpv6: "2001:db8::1"}}},
				{Subnetwork: subnet, StackType: "IPV4_ONLY", NetworkIP: "10.0.0.3", AliasIpRanges: []*compute.AliasIpRange{{IpCidrRange: "10.4.0.0/24"}, {IpCidrRange: "10.4.1.1"}}},
			},
		}))
		network := project.Key("net")
		want := &gce.Instance{
			Key: zone.Key("full"), ID: 1<<63 + 1, Hostname: "n.example", Status: "SUSPENDED", MachineType: "n2-standard-4", Tags: []string{"node"},
			Created: time.Now(),
			NICs: []gce.NIC{
				{Name: "nic0", Network: network, Subnet: region.Key("sub"), InternalIPv4: "10.0.0.1", ExternalIPv4: []string{"192.0.2.1"}, IPv6: "fd20::1"},
				{Name: "nic1", Network: network, Subnet: region.Key("sub"), InternalIPv4: "10.0.0.2", IPv6: "2001:db8::1"},
				{Name: "nic2", Network: network, Subnet: region.Key("sub"), InternalIPv4: "10.0.0.3", AliasRanges: []string{"10.4.0.0/24", "10.4.1.1/32"}},
			},
		}
		got, err := w.client.GetInstance(w.Context(), want.Key)
		w.must(err)
		equal(w, "got", got, want)
		listing, err := w.client.ListInstances(w.Context(), zone, gce.Everything())
		w.must(err)
		equal(w, "listed", listing.Items["full"], want)
	})
}

func TestDisksKnowTheirZones(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		w.must(w.Disks.Put(&compute.Disk{Name: "d", Zone: zone.Zone, Labels: map[string]string{"goog-gke-multi-zone": "true"}}))
		w.must(w.RegionDisks.Put(&compute.Disk{Name: "d", ReplicaZones: []string{"zones/us-central1-b", "zones/us-central1-a"}}))
		for _, want := range []*gce.Disk{
			{Key: zone.Key("d"), Zones: []string{zone.Zone}, MultiZone: true},
			{Key: region.Key("d"), Zones: []string{"us-central1-a", "us-central1-b"}},
		} {
			listing, err := w.client.ListDisks(w.Context(), want.Scope, gce.Everything())
			w.must(err)
			equal(w, "disk", listing.Items["d"], want)
		}
	})
}

func TestARegionsZonesAreNeverNone(t *testing.T) {
	run(t, gce.Options{}, func(w *world) {
		zones, err := w.client.ListZones(w.Context(), region)
		w.must(err)
		equal(w, "zones", zones, []string{"us-central1-a", "us-central1-b"})
		if zones, err := w.client.ListZones(w.Context(), gce.Regional("proj", "us-central")); err == nil {
			w.Errorf("a mistyped region has zones %q", zones)
		}
	})
}
