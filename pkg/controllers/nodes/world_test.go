package nodes_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

const (
	zoneA, zoneB, zoneC = "us-central1-a", "us-central1-b", "us-central1-c"
	// prompt is ample for a few batches of look-ups, and far less than a refresh.
	prompt = 8 * time.Second
)

type world struct{ *testbed.Bed }

func run(t *testing.T, test func(world)) {
	t.Helper()
	testbed.Run(t, emulator.Config{Latency: emulator.Latency{Base: 100 * time.Millisecond}}, func(b *testbed.Bed) { test(world{b}) })
}

// start runs both halves of the controller, and lets it settle.
func (w world) start(opts nodes.Options) (stop func()) {
	opts.Initialize, opts.Lifecycle = true, true
	return w.startOnly(opts)
}

func (w world) startOnly(opts nodes.Options) (stop func()) {
	stop = w.Start(func(env controllers.Env) []testbed.Controller { return []testbed.Controller{nodes.New(env, opts)} })
	w.Pass(prompt)
	return stop
}

// startWith returns the VMs of a converged cluster in zone A, with the counts reset.
func (w world) startWith(count int, opts nodes.Options) []emulator.VM {
	vms := w.AddSettledNodes(w.AddVMs("pool", count, zoneA)...)
	w.start(opts)
	w.ResetCounts()
	return vms
}

func (w world) addVM(name, zone, hostname string) emulator.VM {
	vm := emulator.VM{Name: name, Zone: zone}
	instance := vm.Instance()
	instance.Hostname = hostname
	w.Must(w.GCE.Instances.Put(instance))
	return vm
}

func (w world) deleteVMs(vms ...emulator.VM) {
	for _, vm := range vms {
		w.Must(w.GCE.Instances.Delete(vm.Zone, vm.Name))
	}
}

// join registers a Node as a kubelet does: tainted, NotReady and without a providerID.
func (w world) join(name string, edits ...func(*corev1.Node)) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	node.Spec.Taints = []corev1.Taint{{Key: cloudproviderapi.TaintExternalCloudProvider, Value: "true", Effect: corev1.TaintEffectNoSchedule}}
	readiness(corev1.ConditionFalse)(node)
	for _, edit := range edits {
		edit(node)
	}
	w.CreateNode(node)
}

func readiness(status corev1.ConditionStatus) func(*corev1.Node) {
	return func(node *corev1.Node) {
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}
	}
}

func providerID(id string) func(*corev1.Node) {
	return func(node *corev1.Node) { node.Spec.ProviderID = id }
}

func (w world) turnNotReady(vms ...emulator.VM) {
	for _, vm := range vms {
		w.EditNode(vm.Name, readiness(corev1.ConditionUnknown))
	}
}

func expect[T any](w world, what string, got, want T) {
	w.T.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.T.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// expectOn checks that a Node is initialised, and describes the VM as it is now.
func (w world) expectOn(name string, vm emulator.VM) {
	w.T.Helper()
	node, instance := w.Node(name), w.GCE.Instances.Get(vm.Zone, vm.Name)
	if node == nil || nodevm.Uninitialized(node) || len(node.Status.Addresses) == 0 {
		w.T.Fatalf("Node %s is not initialised: %v", name, node)
	}
	expect(w, "providerID, id and address of "+name,
		[]string{node.Spec.ProviderID, node.Annotations["gce-reconciler.dev/instance-id"], node.Status.Addresses[0].Address},
		[]string{"gce://proj/" + vm.Zone + "/" + vm.Name, strconv.FormatUint(instance.Id, 10), instance.NetworkInterfaces[0].NetworkIP})
}

func (w world) expectTaints(name string, want ...string) {
	w.T.Helper()
	node := w.Node(name)
	if node == nil {
		w.T.Fatalf("Node %s was deleted", name)
	}
	var got []string
	for _, taint := range node.Spec.Taints {
		got = append(got, taint.Key)
	}
	expect(w, "taints of "+name, got, want)
}

func (w world) expectNodes(want int) {
	w.T.Helper()
	list, err := w.Kube.CoreV1().Nodes().List(w.T.Context(), metav1.ListOptions{})
	w.Must(err)
	expect(w, "Nodes", len(list.Items), want)
}

func (w world) expectReadsAtMost(limit int) {
	w.T.Helper()
	if counts := w.GCE.Counts(); counts.Reads > limit {
		w.T.Errorf("%d reads, want at most %d: %v", counts.Reads, limit, counts.ByMethod)
	}
}

func (w world) expectQuietLog() {
	w.T.Helper()
	for _, line := range w.Logs.All() {
		if line.Level >= zap.WarnLevel {
			w.T.Errorf("logged at level %s: %s %v", line.Level, line.Message, line.ContextMap())
		}
	}
}
