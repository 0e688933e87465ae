package app

import (
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

// restartRefused starts a leader whose calls of these methods get a 403 for its first minute,
// as they do until a new role has taken effect.
func (c *cluster) restartRefused(methods string) {
	c.GCE.Inject(emulator.Fault{Method: methods, Status: http.StatusForbidden})
	c.start()
	c.GCE.ClearFaults()
	c.Pass(6 * time.Minute)
}

func TestAPermissionThatArrivesLateLetsNoWrongSettingThrough(t *testing.T) {
	for name, tc := range map[string]struct {
		refused string
		spoil   func(*cluster)
		setting settings.Name
	}{
		"subnet":                    {"*", func(c *cluster) { c.Cluster.Subnetwork = "spare" }, settings.Subnet},
		"ID":                        {"*", func(c *cluster) { c.setClusterID("fresh") }, settings.ClusterID},
		"network":                   {"instances.*", func(c *cluster) { c.Cluster.Network = "default" }, settings.Network},
		"tags":                      {"instances.*", func(c *cluster) { c.conf.NodeTags = []string{"typo"} }, settings.Tags},
		"ID, with one kind refused": {"regionBackendServices.*", func(c *cluster) { c.setClusterID("fresh") }, settings.ClusterID},
		"tags of some VMs": {"firewalls.*", func(c *cluster) {
			c.AddSettledNodes(c.AddVMs("gpu", 1)...)
			c.conf.NodeTags = []string{"gpu"}
		}, settings.Tags},
	} {
		t.Run(name, func(t *testing.T) {
			runCluster(t, emulator.Config{}, func(c *cluster) {
				c.serve(2)
				c.stop()
				tc.spoil(c)
				c.restartRefused(tc.refused)
				counts := c.GCE.Counts()
				joins := counts.Of("targetPools.addInstance", "") + counts.Of("instanceGroups.addInstances", "")
				expect(c, "writes to GCE other than for a new Node", counts.Writes-joins, 0)
				c.expectNetworkAvailable(2)
				expect(c, "the metric", c.metric("gce_reconciler_setting_contradicted", string(tc.setting)), 1)
			})
		})
	}
}

func TestALostClusterIDIsRecoveredAlthoughThePermissionArrivesLate(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		c.serve(2)
		c.stop()
		id := c.clusterID()
		c.deleteClusterID()
		c.restartRefused("*")
		expect(c, "the cluster ID", c.clusterID(), id)
		c.expectServed("public", "private")
	})
}

func TestAMissingPermissionIsStillNamedOnEachService(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		c.serve(2)
		c.stop()
		c.conf.NodeTags, c.Cluster.Subnetwork = []string{"pool"}, "sub"
		c.GCE.Inject(emulator.Fault{Status: http.StatusForbidden})
		c.start()
		for _, name := range []string{"public", "private"} {
			c.ExpectEvent(name, "SyncLoadBalancerFailed", "403")
		}
		c.GCE.ClearFaults()
		c.Pass(6 * time.Minute)
		c.expectServed("public", "private")
		expect(c, "writes to GCE", c.GCE.Counts().Writes, 0)
	})
}

func TestGroupsGetNewNodesWhileTargetPoolsCannotBeRead(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		_, public, private := c.serve(2)
		c.stop()
		c.GCE.Inject(emulator.Fault{Method: "targetPools.*", Status: http.StatusServiceUnavailable})
		c.addRangedNode(c.AddVMs("extra", 1)[0], 9)
		c.start()
		_, inGroups := c.members(public, private)
		expect(c, "group members", inGroups, 3)
	})
}

func TestANodeLeftFromADeletedProjectHoldsNothingBack(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		c.AddSettledNodes(c.AddVMs("pool", 2)...)
		c.CreateNode(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "old"}, Spec: corev1.NodeSpec{ProviderID: "gce://deleted/us-central1-a/old"},
		})
		c.GCE.Inject(emulator.Fault{Project: "deleted", Status: http.StatusNotFound})
		// An earlier leader got as far as the finalizer, so the load balancer is looked for in every project.
		c.addService("public", names.External)
		c.editService("public", func(service *corev1.Service) { service.Finalizers = []string{names.CleanupFinalizer} })
		late := c.AddVMs("late", 1)[0]
		c.addJoiningNode(late.Name)
		c.start()
		c.Pass(testbed.Refresh)
		expect(c, "the joining Node has a providerID", c.Node(late.Name).Spec.ProviderID != "", true)
		c.expectServed("public")
	})
}

func TestAContradictionEndsWithTheLastServiceThatItHeldBack(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		c.AddSettledNodes(c.AddVMs("pool", 2)...)
		c.conf.NodeTags = []string{"typo"}
		c.addService("first", names.External)
		c.start()
		expect(c, "the metric", c.metric("gce_reconciler_setting_contradicted", "node-tags"), 1)
		c.deleteService("first")
		c.Pass(2 * testbed.Refresh)
		expect(c, "the metric without a Service", c.metric("gce_reconciler_setting_contradicted", "node-tags"), 0)

		c.addService("second", names.External)
		c.Pass(testbed.Refresh)
		expect(c, "the next Service's problem", c.problem("second"), settings.Reason)
		expect(c, "firewall rules made", c.GCE.Counts().Of("firewalls.insert", ""), 0)
	})
}
