package volumes

import (
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"
)

const inZoneA = "projects/proj/zones/" + zoneA + "/disks/d"

func TestVolumeThatSaysWhereItsDiskIsCostsNoCall(t *testing.T) {
	run(t, func(w world) {
		w.start()
		provisioned := confined(csi("projects/proj/regions/"+region+"/disks/d"), zoneB, zoneA)
		w.create("handle", csi(inZoneA))
		w.create("label", labelled(inTree("d"), corev1.LabelTopologyZone, zoneC))
		w.create("affinity", provisioned)
		w.Pass(5 * time.Minute)

		w.expectPlaced("handle", zoneA)
		w.expectPlaced("label", zoneC)
		w.expectLabels("affinity", zoneA, zoneB)
		expect(w, "the provisioner's affinity", w.volume("affinity").Spec, provisioned.Spec)
		expect(w, "writes", len(w.KubeWrites()), 3)
		expect(w, "Events", len(w.Events("")), 0)
		w.expectReadsAtMost(0)
	})
}

func TestOtherVolumesAreLeftAlone(t *testing.T) {
	run(t, func(w world) {
		filestore := csi(inZoneA)
		filestore.Spec.CSI.Driver = "filestore.csi.storage.gke.io"
		w.create("filestore", filestore)
		w.create("placeholder", inTree("placeholder-for-provisioning"))
		w.create("no-disk", &corev1.PersistentVolume{})
		w.start()
		w.Pass(time.Minute)
		w.ExpectNoWrites()
		w.expectReadsAtMost(0)
		expect(w, "Events", len(w.Events("")), 0)
	})
}

func TestConflictIsReportedOnceAndNothingIsOverwritten(t *testing.T) {
	run(t, func(w world) {
		w.create("label", labelled(csi(inZoneA), corev1.LabelTopologyZone, zoneB))
		w.create("affinity", confined(csi(inZoneA), zoneC))
		w.create("garbled", csi("my-disk"))
		w.start()
		w.label("label", corev1.LabelTopologyRegion, region)
		w.Pass(5 * time.Minute)
		w.ExpectEvent("label", "TopologyConflict", corev1.LabelTopologyZone, zoneA, zoneB)
		w.ExpectEvent("affinity", "TopologyConflict", "node affinity", zoneA, zoneC)
		w.ExpectEvent("garbled", "InvalidDiskReference", `"my-disk"`)
		w.ExpectNoWrites()

		w.label("label", corev1.LabelTopologyZone, zoneA)
		w.Pass(prompt)
		w.expectPlaced("label", zoneA)
	})
}

func TestLabelSetDuringOurWriteIsNotOverwritten(t *testing.T) {
	run(t, func(w world) {
		race := sync.OnceFunc(func() { w.label("pv", corev1.LabelTopologyZone, zoneB) })
		w.InterceptWrites(func(clienttesting.Action) error { race(); return nil })
		w.create("pv", csi(inZoneA))
		w.start()
		expect(w, "labels", w.volume("pv").Labels, map[string]string{corev1.LabelTopologyZone: zoneB})
		w.ExpectEvent("pv", "TopologyConflict")
	})
}

func TestRecreatedVolumeGetsItsOwnEvent(t *testing.T) {
	run(t, func(w world) {
		w.create("pv", csi("my-disk"))
		w.start()
		w.ResetCounts()
		w.Must(w.Kube.CoreV1().PersistentVolumes().Delete(w.T.Context(), "pv", metav1.DeleteOptions{}))
		w.create("pv", csi("my-disk"))
		w.Pass(prompt)
		w.ExpectEvent("pv", "InvalidDiskReference")
	})
}

func TestAZoneLabelInAnotherCaseIsReadOrNamed(t *testing.T) {
	run(t, func(w world) {
		w.start()
		w.create("key", labelled(inTree("d"), "topology.kubernetes.io/Zone", zoneC))
		w.create("value", labelled(inTree("d"), corev1.LabelTopologyZone, "US-Central1-C"))
		w.Pass(time.Minute)
		expect(w, "zone", w.volume("key").Labels[corev1.LabelTopologyZone], zoneC)
		w.ExpectEvent("value", "TopologyConflict", "US-Central1-C")
		w.expectReadsAtMost(0)
	})
}
