package app

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/clusterid"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

var (
	sharedVPC  = emulator.Config{NetworkProject: "host", OtherProjects: []string{"staging"}}
	twoRegions = emulator.Config{Zones: []string{"us-central1-a", "us-central1-b", "europe-west1-b"}}
)

// expectContradiction checks the log, an Event and the metric.
func (c *cluster) expectContradiction(setting settings.Name, evidence string) {
	c.T.Helper()
	lines := c.Logs.FilterMessageSnippet("contradicts a setting").FilterField(zap.String("setting", string(setting))).All()
	if len(lines) != 1 || !strings.Contains(fmt.Sprint(lines[0].ContextMap()["evidence"]), evidence) {
		c.T.Errorf("want one log line about %s that says %q, got %v", setting, evidence, lines)
	}
	if !slices.ContainsFunc(c.Events(settings.Reason), func(e testbed.Event) bool {
		return strings.Contains(e.Message, string(setting)) && strings.Contains(e.Message, evidence)
	}) {
		c.T.Errorf("no Event about %s says %q: %v", setting, evidence, c.Events(""))
	}
	for _, name := range settings.Names() {
		want := map[bool]float64{true: 1}[name == setting]
		expect(c, "the metric for "+string(name), c.metric("gce_reconciler_setting_contradicted", string(name)), want)
	}
}

// addJoiningNode registers a VM's Node as a kubelet does: NotReady, tainted and without a providerID.
func (c *cluster) addJoiningNode(name string) {
	c.CreateNode(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: cloudproviderapi.TaintExternalCloudProvider, Effect: corev1.TaintEffectNoSchedule}}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}},
	})
}

func (c *cluster) setClusterID(id string) {
	c.deleteClusterID()
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "ingress-uid"}, Data: map[string]string{"uid": id}}
	_, err := c.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(c.T.Context(), configMap, metav1.CreateOptions{})
	c.Must(err)
}

func (c *cluster) deleteClusterID() {
	c.Must(c.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Delete(c.T.Context(), "ingress-uid", metav1.DeleteOptions{}))
}

func (c *cluster) clusterID() string {
	id, err := clusterid.Read(c.T.Context(), c.Kube)
	c.Must(err)
	return string(*cmp.Or(id, new(names.ClusterID)))
}

func TestARestartWithAContradictedSettingWritesNothingAndSaysWhy(t *testing.T) {
	for name, tc := range map[string]struct {
		config   emulator.Config
		spoil    func(*cluster)
		setting  settings.Name
		evidence string
	}{
		"another region":  {twoRegions, func(c *cluster) { c.Cluster.Region = "europe-west1" }, settings.Region, "gce://proj/us-central1-a/pool-00000"},
		"another project": {sharedVPC, func(c *cluster) { c.Cluster.Project = "staging" }, settings.Project, "gce://proj/us-central1-a/pool-00000"},
		"another project and so another network": {
			emulator.Config{OtherProjects: []string{"staging"}},
			func(c *cluster) { c.Cluster.Project, c.Cluster.NetworkProject = "staging", "staging" }, settings.Project, "no Node is in that project",
		},
		"no host project": {sharedVPC, func(c *cluster) { c.Cluster.NetworkProject = "proj" }, settings.NetworkProject, "network net of project host"},
		"another network": {emulator.Config{}, func(c *cluster) { c.Cluster.Network = "default" }, settings.Network, "VM pool-00000 is in network net"},
		"another subnet":  {emulator.Config{}, func(c *cluster) { c.Cluster.Subnetwork = "spare" }, settings.Subnet, "in sub, and would lose it"},
		"a tag of no VM":  {emulator.Config{}, func(c *cluster) { c.conf.NodeTags = []string{"typo"} }, settings.Tags, "VM pool-00000 has [ssh pool]"},
		"another name":    {emulator.Config{}, func(c *cluster) { c.flags += "-2" }, settings.ClusterName, "named after shop:"},
		"another range":   {emulator.Config{}, func(c *cluster) { c.flags += " --cluster-cidr=10.244.0.0/16" }, settings.ClusterCIDR, "has 100.96.0.0/24"},
		"another ID":      {emulator.Config{}, func(c *cluster) { c.setClusterID("fresh") }, settings.ClusterID, "instanceGroups/k8s-ig--"},
	} {
		t.Run(name, func(t *testing.T) {
			runCluster(t, tc.config, func(c *cluster) {
				c.serve(4)
				c.stop()
				place, flags, id := c.Cluster, c.flags, c.clusterID()
				tc.spoil(c)
				c.start()
				c.Pass(5 * time.Minute)
				expect(c, "writes to GCE", c.GCE.Counts().Writes, 0)
				c.expectNetworkAvailable(4)
				c.expectContradiction(tc.setting, tc.evidence)

				c.stop()
				c.Cluster, c.flags, c.conf.NodeTags = place, flags, nil
				c.setClusterID(id)
				c.start()
				expect(c, "writes to GCE after the correction", c.GCE.Counts().Writes, 0)
				c.expectServed("public", "private")
			})
		})
	}
}

func TestInTheWrongRegionNoNodeIsDeletedAndNoLoadBalancerLeaks(t *testing.T) {
	runCluster(t, twoRegions, func(c *cluster) {
		c.serve(2)
		c.Cluster.Region = "europe-west1"
		c.restart()
		c.addJoiningNode(c.AddVMs("late", 1)[0].Name)
		c.deleteService("public")
		c.Pass(5 * time.Minute)
		c.ExpectEvent("late-00000", settings.Reason, "local-zone")
		expect(c, "the joining Node is kept", c.Node("late-00000") != nil, true)
		expect(c, "the deleted Service's problem", c.problem("public"), settings.Reason)
	})
}

func TestANodeWithoutAVMIsDeletedOnlyOnceAnotherNodeConfirmsThePlace(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		c.addJoiningNode("stray")
		c.start()
		c.Pass(5 * time.Minute)
		c.ExpectEvent("stray", "VMNotFound", "local-zone")
		c.addJoiningNode(c.AddVMs("pool", 1)[0].Name)
		c.Pass(testbed.Refresh)
		expect(c, "the stray Node", c.Node("stray"), nil)
	})
}

func TestLoadBalancersShowWhichOfTheNodesRegionsIsMeant(t *testing.T) {
	runCluster(t, twoRegions, func(c *cluster) {
		c.serve(2)
		c.AddSettledNodes(c.AddVMs("far", 1, "europe-west1-b")...)
		c.restart()
		c.expectNoWarnings()
		c.Cluster.Region = "europe-west1"
		c.restart()
		expect(c, "writes to GCE", c.GCE.Counts().Writes, 0)
		c.expectContradiction(settings.Region, "is in project proj, region us-central1")
	})
}

func TestTagsThatWouldCutOffSomeVMsAreHeldBack(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		c.serve(2)
		c.stop()
		c.AddSettledNodes(c.AddVMs("gpu", 1)...)
		c.conf.NodeTags = []string{"gpu"}
		c.start()
		expect(c, "writes to firewall rules", c.GCE.Counts().Of("firewalls.patch", ""), 0)
		c.expectContradiction(settings.Tags, "would no longer reach it")
	})
}

func TestAContradictionHoldsBackOnlyWhatDependsOnTheSettingAndEndsWithItsEvidence(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		vms, public, private := c.serve(2)
		c.conf.NodeTags = []string{"new"}
		c.restart()
		c.addService("later", names.External)
		vms = append(vms, c.AddVMs("extra", 1)[0])
		c.addRangedNode(vms[2], 9)
		c.Pass(testbed.Refresh)
		c.expectRoutes(3)
		inPool, inGroups := c.members(public, private)
		expect(c, "members", [2]int{inPool, inGroups}, [2]int{3, 3})
		expect(c, "the new Service's problem", c.problem("later"), settings.Reason)

		for _, vm := range vms {
			instance := c.GCE.Instances.Get(vm.Zone, vm.Name)
			instance.Tags.Items = append(instance.Tags.Items, "new")
			c.Must(c.GCE.Instances.Put(instance))
		}
		c.Pass(2 * testbed.Refresh)
		c.expectServed("later")
		expect(c, "tags", fmt.Sprint(c.firewall(public).TargetTags), "[new]")
		expect(c, "the metric", c.metric("gce_reconciler_setting_contradicted", "node-tags"), 0)
	})
}

func TestADeliberateMoveGoesAheadAndWorkingRoutesStay(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		_, public, _ := c.serve(3)
		c.conf.NodeTags, c.flags = []string{"new"}, c.flags+"-2 --ignore-contradictions"
		c.restart()
		expect(c, "tags", fmt.Sprint(c.firewall(public).TargetTags), "[new]")
		c.addRangedNode(c.AddVMs("extra", 1)[0], 9)
		c.Pass(testbed.Refresh)
		c.expectRoutes(4)
		c.expectNetworkAvailable(4)
		c.expectNoWarnings()
	})
}

func TestAFirewallRuleInTheWrongNetworkIsMoved(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		_, public, _ := c.serve(2)
		rule := c.firewall(public)
		right := rule.Network
		rule.Network = path.Dir(right) + "/default"
		c.Must(c.GCE.Firewalls.Put(rule))
		c.Pass(2 * testbed.Refresh)
		expect(c, "the rule's network", c.firewall(public).Network, right)
	})
}

func TestALostClusterIDIsRecoveredFromTheLiveResources(t *testing.T) {
	for name, kind := range map[string]names.Kind{"from groups": names.Internal, "from a health check": names.External} {
		t.Run(name, func(t *testing.T) {
			runCluster(t, emulator.Config{}, func(c *cluster) {
				c.AddSettledNodes(c.AddVMs("pool", 4)...)
				c.addService("a", kind)
				c.addService("b", kind)
				c.start()
				c.stop()
				id := c.clusterID()
				c.deleteClusterID()
				c.ResetCounts()
				c.start()
				expect(c, "the cluster ID", c.clusterID(), id)
				expect(c, "writes to GCE", c.GCE.Counts().Writes, 0)
				c.expectServed("a", "b")

				c.stop()
				c.deleteClusterID()
				c.deleteService("a")
				c.deleteService("b")
				c.start()
				expect(c, "resources left", fmt.Sprint(c.GCE.LoadBalancerResources()), "[]")
			})
		})
	}
}

func TestAClusterIDThatChangesUnderALeaderIsNotActedOn(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		c.serve(2)
		configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "ingress-uid"}, Data: map[string]string{"uid": "fresh"}}
		_, err := c.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Update(c.T.Context(), configMap, metav1.UpdateOptions{})
		c.Must(err)
		c.Pass(testbed.Refresh)
		expect(c, "writes to GCE", c.GCE.Counts().Writes, 0)
		c.expectContradiction(settings.ClusterID, "is named after")
	})
}

func TestNoRangeIsCutFromAContradictedClusterCIDR(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		c.flags = "--allocate-node-cidrs --cluster-cidr=10.244.0.0/16 --configure-cloud-routes=false"
		c.addRangedNodes(1)
		late := c.AddSettledNodes(c.AddVMs("late", 1)...)[0]
		c.start()
		expect(c, "the new Node's range", c.Node(late.Name).Spec.PodCIDR, "")
		c.ExpectEvent(late.Name, settings.Reason, "--cluster-cidr")
	})
}
