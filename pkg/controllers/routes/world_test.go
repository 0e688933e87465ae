package routes_test

import (
	"fmt"
	"net/netip"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/routes"
)

const (
	settle = 4 * time.Second
	failed = "FailedToCreateRoute"
	first  = "100.64.0.0/24"
	second = "100.64.1.0/24"
	six    = "fd00::/64"
)

type world struct {
	*testbed.Bed
	opts routes.Options
}

func run(t *testing.T, test func(*world)) { runOn(t, emulator.Config{}, test) }

func runOn(t *testing.T, config emulator.Config, test func(*world)) {
	testbed.Run(t, config, func(b *testbed.Bed) {
		cidrs := []netip.Prefix{netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("fd00::/48")}
		test(&world{b, routes.Options{ClusterName: "ref", ClusterCIDRs: cidrs}})
	})
}

func (w *world) start() (stop func()) {
	stop = w.Start(func(env controllers.Env) []testbed.Controller { return []testbed.Controller{routes.New(env, w.opts)} })
	w.Pass(settle)
	return stop
}

// join registers a VM's Node, and returns the name that its first route should have.
func (w *world) join(vm emulator.VM, ranges ...string) string {
	node := w.SettledNode(vm)
	node.Spec.PodCIDRs = ranges
	w.CreateNode(node)
	return "ref-" + string(w.Node(vm.Name).UID)
}

func (w *world) addNodes(count int) []emulator.VM {
	vms := w.AddVMs("pool", count)
	for i, vm := range vms {
		w.join(vm, fmt.Sprintf("100.%d.%d.0/24", 64+i/256, i%256))
	}
	return vms
}

func someName() string { return "ref-" + uuid.NewString() }

func route(name, destination string, vm emulator.VM) *compute.Route {
	return &compute.Route{Name: name, Description: "k8s-node-route", DestRange: destination, NextHopInstance: "projects/proj/zones/" + vm.Zone + "/instances/" + vm.Name}
}

func (w *world) list() []*compute.Route { return w.GCE.Routes.In(w.Cluster.NetworkProject).List("") }

func via(destination string, vm emulator.VM) string {
	return destination + " " + vm.Zone + "/" + vm.Name
}

func (w *world) expectRoutes(want ...string) {
	w.T.Helper()
	var got []string
	for _, r := range w.list() {
		got = append(got, via(r.DestRange, emulator.VM{Name: path.Base(r.NextHopInstance), Zone: path.Base(path.Dir(path.Dir(r.NextHopInstance)))}))
	}
	slices.Sort(got)
	slices.Sort(want)
	equal(w, "routes", got, want)
}

// unavailable counts the Nodes by the status of NetworkUnavailable.
func (w *world) unavailable() statuses {
	nodes, err := w.Kube.CoreV1().Nodes().List(w.T.Context(), metav1.ListOptions{})
	w.Must(err)
	var count statuses
	for _, node := range nodes.Items {
		switch i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeNetworkUnavailable }); {
		case i < 0:
			count.Unset++
		case node.Status.Conditions[i].Status == corev1.ConditionTrue:
			count.True++
		default:
			count.False++
		}
	}
	return count
}

type statuses struct{ True, False, Unset int }

func (w *world) expectUnavailable(want statuses) {
	w.T.Helper()
	equal(w, "NetworkUnavailable", w.unavailable(), want)
}

func (w *world) expectAtMost(what string, got, limit int) {
	w.T.Helper()
	if w.T.Logf("%s: %d", what, got); got > limit {
		w.T.Errorf("%d %s, want at most %d", got, what, limit)
	}
}

// expectRest fails if the controller, or its successor, has anything left to write.
func (w *world) expectRest(stop func()) {
	w.T.Helper()
	w.ResetCounts()
	w.Pass(testbed.Refresh)
	stop()
	w.start()
	w.Pass(testbed.Refresh)
	w.ExpectNoWrites()
}

func equal[T any](w *world, what string, got, want T) {
	w.T.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.T.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
