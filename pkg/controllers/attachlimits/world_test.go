package attachlimits_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/attachlimits"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

const (
	zoneA      = "us-central1-a"
	driver     = "pd.csi.storage.gke.io"
	label      = "node-restriction.kubernetes.io/gke-volume-attach-limit-override"
	annotation = "gce-reconciler.dev/max-attached-volumes"
	settle     = 15 * time.Second
)

type world struct{ *testbed.Bed }

func run(t *testing.T, test func(world)) {
	t.Helper()
	testbed.Run(t, emulator.Config{Latency: emulator.Latency{Base: 30 * time.Millisecond}}, func(b *testbed.Bed) { test(world{b}) })
}

// start runs the node controller too, as the process does.
func (w world) start(opts attachlimits.Options) (stop func()) {
	defer w.Pass(settle)
	opts.AfterJoining = true
	return w.Start(func(env controllers.Env) []testbed.Controller {
		limits := attachlimits.New(env, opts)
		return []testbed.Controller{limits, nodes.New(env, nodes.Options{Initialize: true, Joining: limits.Joining})}
	})
}

// join adds a VM and its uninitialised Node.
func (w world) join(name, machineType, zone string, disks ...string) {
	vm := emulator.VM{Name: name, Zone: zone, MachineType: machineType}
	w.Must(w.GCE.AddVMs(vm))
	w.Must(w.GCE.AttachDisks(zone, name, disks...))
	node := w.SettledNode(vm)
	node.Spec.Taints = []corev1.Taint{{Key: "node.cloudprovider.kubernetes.io/uninitialized", Effect: corev1.TaintEffectNoSchedule}}
	w.CreateNode(node)
}

func (w world) annotate(value string) {
	w.EditNode("node", func(n *corev1.Node) { metav1.SetMetaDataAnnotation(&n.ObjectMeta, annotation, value) })
	w.Pass(settle)
}

func (w world) expectLabel(node, want string) {
	w.T.Helper()
	if got := w.Node(node).Labels[label]; got != want {
		w.T.Errorf("%s has the limit %q, want %q", node, got, want)
	}
}

// register does what the kubelet does as the driver starts.
func (w world) register(node string, count int32) {
	drivers := []storagev1.CSINodeDriver{{Name: "other.example.com"}, {Name: driver, Allocatable: &storagev1.VolumeNodeResources{Count: &count}}}
	csiNode := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node}, Spec: storagev1.CSINodeSpec{Drivers: drivers}}
	_, err := w.Kube.StorageV1().CSINodes().Create(w.T.Context(), csiNode, metav1.CreateOptions{})
	w.Must(err)
}

// addVolume makes a disk a PersistentVolume that is attached to a Node.
func (w world) addVolume(node, disk string) {
	source := corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: "projects/proj/zones/" + zoneA + "/disks/" + disk}}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: disk}, Spec: corev1.PersistentVolumeSpec{PersistentVolumeSource: source}}
	_, err := w.Kube.CoreV1().PersistentVolumes().Create(w.T.Context(), volume, metav1.CreateOptions{})
	w.Must(err)
	attachment := &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: disk}, Spec: storagev1.VolumeAttachmentSpec{Attacher: driver, NodeName: node}}
	_, err = w.Kube.StorageV1().VolumeAttachments().Create(w.T.Context(), attachment, metav1.CreateOptions{})
	w.Must(err)
	w.Must(w.GCE.AttachDisks(zoneA, node, disk))
}
