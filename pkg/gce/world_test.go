package gce_test

import (
	"flag"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/compute/v1"
	"pgregory.net/rapid"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

var (
	project = gce.Global("proj")
	region  = gce.Regional("proj", "us-central1")
	zone    = gce.Zonal("proj", "us-central1-a")
	abroad  = gce.Zonal("proj", "europe-west1-b")
	vm      = zone.Key("vm")
	pool    = region.Key("pool")
	group   = zone.Key("group")
	rule    = project.Key("rule")
)

// world is a Client and an emulator that holds vm, pool, group and rule.
type world struct {
	*testing.T
	*emulator.Emulator
	client *gce.Client
}

// run runs a test on a fake clock, which starts on the minute.
func run(t *testing.T, opts gce.Options, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, Emulator: emulator.New(emulator.Config{IPv6: "EXTERNAL", Zones: []string{zone.Zone, "us-central1-b", abroad.Zone}})}
		defer w.Close()
		w.must(w.AddVMs(emulator.VM{Name: vm.Name, Zone: zone.Zone, Tags: []string{"node"}}))
		w.must(w.TargetPools.Put(&compute.TargetPool{Name: pool.Name, Description: "ours"}))
		w.must(w.InstanceGroups.Put(&compute.InstanceGroup{Name: group.Name, Zone: zone.Zone}))
		w.must(w.Firewalls.Put(&compute.Firewall{
			Name: rule.Name, Description: "ours", TargetTags: []string{"old"},
			SourceRanges: []string{"10.0.0.0/8"}, Allowed: []*compute.FirewallAllowed{{IPProtocol: "tcp"}},
		}))
		if opts.HTTPClient == nil {
			opts.HTTPClient = w.Client()
		}
		opts.Endpoint = emulator.Endpoint
		var err error
		w.client, err = gce.New(t.Context(), opts)
		w.must(err)
		test(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) getVM() error { return errOf(w.client.GetInstance(w.Context(), vm)) }

func (w *world) addToPool() error { return w.client.AddPoolMembers(w.Context(), pool, []gce.Key{vm}) }

// putVMs adds bare VMs named prefix0, prefix1 and so on.
func (w *world) putVMs(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
		w.must(w.Instances.Put(&compute.Instance{Name: names[i], Zone: zone.Zone}))
	}
	return names
}

func (w *world) wantCalls(method string, want int) {
	w.Helper()
	equal(w, "calls of "+method, w.Counts().Of(method, ""), want)
}

func errOf[T any](_ T, err error) error { return err }

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func equal[T any](t rapid.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// check tests a property on the same inputs every time.
func check(t *testing.T, property func(*rapid.T)) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}
