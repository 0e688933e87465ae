package app

import (
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

func TestANewLeaderWaitsUntilItsInformersHaveCaughtUp(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		_, public, _ := c.serve(2)
		standby := c.StartStandby(c.wire)
		c.Pass(time.Second)
		standby.StallWatches("nodes", 3*time.Minute)
		standby.StallWatches("services", 3*time.Minute)
		c.addRangedNode(c.AddVMs("late", 1)[0], 9)
		c.deleteService("public")
		c.Pass(time.Minute)
		c.expectRoutes(3)
		c.stop()

		c.ResetCounts()
		standby.Lead()
		c.Pass(time.Minute)
		expect(c, "calls to GCE while behind", c.GCE.Counts().Reads, 0)
		c.Pass(5 * time.Minute)
		c.ExpectNoWrites()
		expect(c, "the deleted Service's firewall rule", c.firewall(public), nil)
		c.addRangedNode(c.AddVMs("later", 1)[0], 10)
		c.Pass(testbed.Refresh)
		c.expectRoutes(4)
	})
}
