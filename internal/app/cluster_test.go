package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/app/gceconf"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// cluster runs the controllers as the process wires them, on virtual time.
type cluster struct {
	*testbed.Bed
	// flags and conf apply from the next start.
	flags string
	conf  gceconf.Config
	stop  func()
}

func runCluster(t *testing.T, config emulator.Config, test func(*cluster)) {
	t.Helper()
	t.Setenv(maxVolumesVariable, "")
	testbed.Run(t, config, func(b *testbed.Bed) { test(&cluster{Bed: b}) })
}

func (c *cluster) wire(env controllers.Env) (func(context.Context) error, error) {
	return Wire(strings.Fields(c.flags), &c.conf, env)
}

// start returns once the new leader has had time for a refresh.
func (c *cluster) start() {
	c.T.Helper()
	c.stop = c.StartWired(c.wire)
	c.Pass(testbed.Refresh)
}

func (c *cluster) restart() {
	c.T.Helper()
	c.stop()
	c.start()
}

// addRangedNodes adds settled Nodes whose ranges kube-controller-manager gave out.
func (c *cluster) addRangedNodes(count int) []emulator.VM {
	c.T.Helper()
	vms := c.AddVMs("pool", count, slices.DeleteFunc(slices.Clone(c.GCE.Config().Zones), func(zone string) bool {
		return gce.RegionOf(zone) != c.Cluster.Region
	})...)
	for i, vm := range vms {
		c.addRangedNode(vm, i)
	}
	return vms
}

func (c *cluster) addRangedNode(vm emulator.VM, block int) {
	c.T.Helper()
	node := c.SettledNode(vm)
	node.Spec.PodCIDR = fmt.Sprintf("100.96.%d.0/24", block)
	node.Spec.PodCIDRs = []string{node.Spec.PodCIDR}
	c.CreateNode(node)
}

func (c *cluster) expectRoutes(want int) {
	c.T.Helper()
	if got := len(c.GCE.Routes.In(c.GCE.Config().NetworkProject).List("")); got != want {
		c.T.Errorf("%d routes, want %d", got, want)
	}
}

func (c *cluster) expectNetworkAvailable(want int) {
	c.T.Helper()
	nodes, err := c.Kube.CoreV1().Nodes().List(c.T.Context(), metav1.ListOptions{})
	c.Must(err)
	got := 0
	for _, node := range nodes.Items {
		if nodevm.Condition(&node, corev1.NodeNetworkUnavailable) == corev1.ConditionFalse {
			got++
		}
	}
	if got != want {
		c.T.Errorf("NetworkUnavailable is False on %d Nodes, want %d", got, want)
	}
}

func (c *cluster) expectNoWarnings() {
	c.T.Helper()
	for _, event := range c.Events("") {
		if event.Type == corev1.EventTypeWarning {
			c.T.Errorf("unexpected Warning: %v", event)
		}
	}
}

const routeFlags = "--cluster-cidr=100.96.0.0/11 --cluster-name=shop"

// serve starts on Nodes with routes, and the Services "public" and "private".
func (c *cluster) serve(nodes int) (vms []emulator.VM, public, private names.LB) {
	c.T.Helper()
	c.flags = cmp.Or(c.flags, routeFlags)
	vms = c.addRangedNodes(nodes)
	public, private = c.addService("public", names.External), c.addService("private", names.Internal)
	c.start()
	c.expectServed("public", "private")
	c.expectRoutes(nodes)
	c.expectNoWarnings()
	c.ResetCounts()
	return vms, public, private
}

// metric sums the series of a gauge or counter that have a label with this value.
func (c *cluster) metric(name, labelValue string) (sum float64) {
	c.T.Helper()
	families, err := c.Metrics.Gather()
	c.Must(err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				if family.GetName() == name && label.GetValue() == labelValue {
					sum += series.GetGauge().GetValue() + series.GetCounter().GetValue()
				}
			}
		}
	}
	return sum
}

func expect[T comparable](c *cluster, what string, got, want T) {
	c.T.Helper()
	if got != want {
		c.T.Errorf("%s: got %v, want %v", what, got, want)
	}
}
