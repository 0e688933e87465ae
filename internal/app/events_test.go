package app

import (
	"net/http"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

const eventsFlowing = "gce_reconciler_events_flowing"

// serveOnEvents is serve with audit entries, and returns once the refresh has slowed.
func (c *cluster) serveOnEvents() (vms []emulator.VM, public names.LB) {
	c.GCE.SetLogSink(emulator.LogSink{On: true})
	c.CacheOptions.EventsSubscription = c.GCE.Config().Subscription()
	vms, public, _ = c.serve(4)
	c.Pass(testbed.Refresh)
	c.ResetCounts()
	return vms, public
}

// expectPolling checks whether the VMs are listed each minute, and that the metric agrees.
func (c *cluster) expectPolling(want bool) {
	c.T.Helper()
	c.Pass(2 * testbed.Refresh)
	c.ResetCounts()
	c.Pass(3 * testbed.Refresh)
	expect(c, "polling", c.GCE.Counts().Of("instances.list", "us-central1-a") >= 3, want)
	expect(c, "the metric says that events flow", c.Metric(eventsFlowing) == 1, !want)
}

func (c *cluster) expectLogged(snippet string) {
	c.T.Helper()
	expect(c, "log lines with "+snippet, c.Logs.FilterMessageSnippet(snippet).Len(), 1)
}

func TestDriftIsRepairedOnItsEntryAndTheRefreshSlows(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		_, public := c.serveOnEvents()
		c.Pass(5 * time.Minute)
		expect(c, "reads in five minutes at rest", c.GCE.Counts().Reads, 0)

		c.Must(c.GCE.Firewalls.Delete("", public.TrafficFirewall()))
		c.Must(c.GCE.Routes.Delete("", c.GCE.Routes.List("")[0].Name))
		c.Must(c.GCE.SetPoolMembers(string(public)))
		c.Pass(5 * time.Second)
		expect(c, "the firewall rule is back", c.GCE.Firewalls.Get("", public.TrafficFirewall()) != nil, true)
		expect(c, "pool members", len(c.GCE.TargetPools.Get("", string(public)).Instances), 4)
		c.expectRoutes(4)
		c.expectPolling(false)
	})
}

func TestALostEntryOnlyDelaysTheRepair(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		_, public := c.serveOnEvents()
		c.GCE.SetLogSink(emulator.LogSink{On: true, Lost: 1})
		c.Must(c.GCE.Firewalls.Delete("", public.TrafficFirewall()))
		c.GCE.SetLogSink(emulator.LogSink{On: true})
		c.Pass(gcecache.EventsRefresh + testbed.Refresh)
		expect(c, "the firewall rule is back", c.GCE.Firewalls.Get("", public.TrafficFirewall()) != nil, true)
	})
}

func TestFalseAndForeignEntriesCauseNoWriteAndFewReads(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		vms, _ := c.serveOnEvents()
		c.AddVMs("foreign", 200, "us-central1-a")
		c.Pass(time.Minute)
		expect(c, "reads for VMs that are not ours", c.GCE.Counts().Reads, 0)
		for range 500 {
			c.GCE.LogSystemEvent(vms[0].Zone, vms[0].Name, "preempted")
		}
		c.Pass(4 * time.Minute)
		expect(c, "reads for one false entry, repeated", c.GCE.Counts().Reads <= 10, true)
		c.ExpectNoWrites()
	})
}

func TestAPreemptionThatIsLoggedBeforeThePowerOffIsFollowed(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		vms, _ := c.serveOnEvents()
		c.GCE.LogSystemEvent(vms[0].Zone, vms[0].Name, "preempted")
		c.Pass(30 * time.Second)
		c.GCE.SetLogSink(emulator.LogSink{})
		c.Must(c.GCE.SetStatus(vms[0].Zone, vms[0].Name, "TERMINATED"))
		c.Pass(5 * time.Second)
		c.ExpectEvent(vms[0].Name, "VMStopped")
		c.expectPolling(false)
	})
}

func TestPollingReturnsWhilePullsFail(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		c.serveOnEvents()
		c.GCE.Inject(emulator.Fault{Method: "subscriptions.pull", Status: http.StatusGatewayTimeout})
		c.expectPolling(true)
		c.expectLogged("Audit entries cannot be pulled")
		c.GCE.ClearFaults()
		c.expectPolling(false)
	})
}

func TestPollingReturnsWhenAChangeBringsNoEntry(t *testing.T) {
	for name, change := range map[string]func(*cluster, emulator.VM){
		"our own write": func(c *cluster, _ emulator.VM) { c.addService("new", names.External) },
		"a VM that the slow refresh finds replaced": func(c *cluster, vm emulator.VM) {
			c.Must(c.GCE.ReplaceVM(vm.Zone, vm.Name))
			c.Pass(gcecache.EventsRefresh)
		},
	} {
		t.Run(name, func(t *testing.T) {
			runCluster(t, emulator.Config{}, func(c *cluster) {
				vms, _ := c.serveOnEvents()
				c.GCE.SetLogSink(emulator.LogSink{})
				change(c, vms[0])
				c.expectPolling(true)
				expect(c, "it says so", c.Logs.FilterMessageSnippet("has brought no audit entry").Len() > 0, true)
				c.GCE.SetLogSink(emulator.LogSink{On: true})
				c.GCE.LogSystemEvent(vms[1].Zone, vms[1].Name, "migrateOnHostMaintenance")
				c.expectPolling(false)
			})
		})
	}
}

func TestAHostProjectWithoutASinkIsStillPolled(t *testing.T) {
	runCluster(t, emulator.Config{NetworkProject: "host"}, func(c *cluster) {
		c.GCE.SetLogSink(emulator.LogSink{On: true, Omits: []string{"firewalls", "routes"}})
		c.CacheOptions.EventsSubscription = c.GCE.Config().Subscription()
		c.serve(4)
		c.expectPolling(false)
		expect(c, "firewall rules are polled", c.GCE.Counts().Of("firewalls.list", "") >= 3, true)
	})
}
