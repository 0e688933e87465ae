package volumes

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

const (
	region              = "us-central1"
	zoneA, zoneB, zoneC = region + "-a", region + "-b", region + "-c"
	// prompt is ample for a few batches of look-ups.
	prompt = 8 * time.Second
)

func inTree(disk string) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{}
	pv.Spec.GCEPersistentDisk = &corev1.GCEPersistentDiskVolumeSource{PDName: disk}
	return pv
}

func csi(handle string) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{}
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "pd.csi.storage.gke.io", VolumeHandle: handle}
	return pv
}

func labelled(pv *corev1.PersistentVolume, key, value string) *corev1.PersistentVolume {
	metav1.SetMetaDataLabel(&pv.ObjectMeta, key, value)
	return pv
}

// confined adds an affinity as the CSI provisioner does, with a term for each zone.
func confined(pv *corev1.PersistentVolume, zones ...string) *corev1.PersistentVolume {
	required := &corev1.NodeSelector{}
	for _, zone := range zones {
		required.NodeSelectorTerms = append(required.NodeSelectorTerms, zoneTerm("topology.gke.io/zone", zone))
	}
	pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: required}
	return pv
}

func zoneTerm(key string, zones ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: zones}}}
}

type world struct{ *testbed.Bed }

func run(t *testing.T, test func(world)) {
	t.Helper()
	testbed.Run(t, emulator.Config{Latency: emulator.Latency{Base: 100 * time.Millisecond}}, func(b *testbed.Bed) { test(world{b}) })
}

func (w world) start() (stop func()) {
	stop = w.Start(func(env controllers.Env) []testbed.Controller { return []testbed.Controller{New(env)} })
	w.Pass(prompt)
	return stop
}

func (w world) addDisks(name string, zones ...string) {
	for _, zone := range zones {
		w.Must(w.GCE.Disks.Put(&compute.Disk{Name: name, Zone: zone}))
	}
}

func (w world) addRegionalDisk(name string, zones ...string) {
	w.Must(w.GCE.RegionDisks.Put(&compute.Disk{Name: name, Region: region, ReplicaZones: zones}))
}

func (w world) create(name string, pv *corev1.PersistentVolume) {
	pv.Name = name
	_, err := w.Kube.CoreV1().PersistentVolumes().Create(w.T.Context(), pv, metav1.CreateOptions{})
	w.Must(err)
}

func (w world) volume(name string) *corev1.PersistentVolume {
	pv, err := w.Kube.CoreV1().PersistentVolumes().Get(w.T.Context(), name, metav1.GetOptions{})
	w.Must(err)
	return pv
}

func (w world) label(name, key, value string) {
	_, err := w.Kube.CoreV1().PersistentVolumes().Update(w.T.Context(), labelled(w.volume(name), key, value), metav1.UpdateOptions{})
	w.Must(err)
}

func expect[T any](w world, what string, got, want T) {
	w.T.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.T.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w world) expectLabels(name string, zones ...string) {
	w.T.Helper()
	expect(w, "labels of "+name, w.volume(name).Labels, map[string]string{
		corev1.LabelTopologyZone: strings.Join(zones, "__"), corev1.LabelTopologyRegion: region,
	})
}

// expectPlaced checks the labels, and the affinity that we give a volume that had none.
func (w world) expectPlaced(name string, zones ...string) {
	w.T.Helper()
	w.expectLabels(name, zones...)
	expect(w, "affinity of "+name, w.volume(name).Spec.NodeAffinity, &corev1.VolumeNodeAffinity{
		Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{zoneTerm(corev1.LabelTopologyZone, zones...)}},
	})
}

func (w world) expectReadsAtMost(limit int) {
	w.T.Helper()
	if counts := w.GCE.Counts(); counts.Reads > limit || counts.NotFound > 0 {
		w.T.Errorf("%d reads, want at most %d and no 404: %v", counts.Reads, limit, counts.ByMethod)
	}
}
