package plan_test

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/inspect/plan"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/loadbalancers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodegroups"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/routes"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/volumes"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const zoneA, zoneB = "us-central1-a", "us-central1-b"

var routing = routes.Options{ClusterName: "ref", ClusterCIDRs: []netip.Prefix{netip.MustParsePrefix("100.64.0.0/10")}}

type world struct {
	*testbed.Bed
	manifests *plan.Manifests
	// clusterUID is set as it is by --lb-backend-services.
	clusterUID names.ClusterUID
}

func run(t *testing.T, test func(world)) {
	t.Helper()
	latency := emulator.Latency{Base: 100 * time.Millisecond, Operation: time.Second}
	testbed.Run(t, emulator.Config{Latency: latency}, func(b *testbed.Bed) { test(world{Bed: b}) })
}

func (w world) build(env controllers.Env) []testbed.Controller {
	hosts := lbhosts.New(env, lbhosts.Options{ClusterUID: string(w.clusterUID)})
	return []testbed.Controller{
		nodes.New(env, nodes.Options{Initialize: true, Lifecycle: true}), routes.New(env, routing), volumes.New(env), nodegroups.New(env),
		hosts, loadbalancers.New(env, hosts.Hosts(), loadbalancers.Options{ClusterUID: string(w.clusterUID)}),
	}
}

func (w world) rehearsed(env controllers.Env) (built []plan.Controller) {
	for _, c := range w.build(env) {
		built = append(built, c)
	}
	return built
}

// converge runs the controllers for real, and stops them.
func (w world) converge() {
	stop := w.Start(w.build)
	w.Pass(5 * time.Minute)
	stop()
}

func (w world) try(timeout time.Duration) (*plan.Plan, error) {
	w.T.Helper()
	return w.tryWith(timeout, w.rehearsed)
}

// tryWith makes a plan, and fails the test if that sent anything but reads.
func (w world) tryWith(timeout time.Duration, build func(controllers.Env) []plan.Controller) (*plan.Plan, error) {
	w.T.Helper()
	ctx, cancel := context.WithTimeout(w.T.Context(), timeout)
	defer cancel()
	client, err := gce.NewRehearsal(ctx, gce.Options{HTTPClient: w.GCE.Client(), Endpoint: emulator.Endpoint})
	w.Must(err)
	kube := w.Kube.(*fake.Clientset)
	kube.ClearActions()
	w.ResetCounts()
	made, err := plan.Make(ctx, plan.Options{
		GCE: client, Kube: kube, Dynamic: w.Dynamic, Cluster: w.Cluster, Log: zap.NewNop(), Build: build, Manifests: w.manifests,
		Leaks: plan.LeakRules{
			LoadBalancers: true, Firewalls: true, Route: routes.Resembles(w.Cluster, routing), RoutesNeeded: true, ClusterUID: w.clusterUID,
		},
	})
	w.ExpectNoWrites()
	for _, action := range kube.Actions() {
		expect(w, "a request for "+action.GetResource().Resource, action.GetVerb(), "list")
	}
	return made, err
}

func (w world) plan() *plan.Plan {
	w.T.Helper()
	made, err := w.try(5 * time.Minute)
	w.Must(err)
	if !made.Complete {
		w.T.Fatalf("the plan is incomplete:\n%s", w.text(made))
	}
	return made
}

func (w world) text(made *plan.Plan) string {
	var text strings.Builder
	w.Must(made.WriteText(&text))
	return text.String()
}

func (w world) expectText(made *plan.Plan, pieces ...string) {
	w.T.Helper()
	for _, piece := range pieces {
		if text := w.text(made); !strings.Contains(text, piece) {
			w.T.Errorf("the plan lacks %q:\n%s", piece, text)
		}
	}
}

// changed returns an API's objects that would change, as sorted kind/name.
func changed(made *plan.Plan, api string) (names []string) {
	for _, object := range made.Objects {
		if object.API == api && object.Changes[0].Action != plan.Warn {
			names = append(names, object.Kind+"/"+object.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (w world) addService(name string, protocol corev1.Protocol, annotations map[string]string) {
	_, err := w.Kube.CoreV1().Services("default").Create(w.T.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: annotations},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Protocol: protocol, Port: 80}}},
	}, metav1.CreateOptions{})
	w.Must(err)
}

func (w world) kill(vm emulator.VM) {
	w.Must(w.GCE.Instances.Delete(vm.Zone, vm.Name))
	w.EditNode(vm.Name, func(node *corev1.Node) {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	})
}

func expect[T any](w world, what string, got, want T) {
	w.T.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.T.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
