package volumes

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

func TestAffinityIsNotTakenFromACachedDiskThatHasMoved(t *testing.T) {
	run(t, func(w world) {
		w.addDisks("data", zoneA)
		w.create("before", inTree("data"))
		w.start()
		w.Must(w.GCE.Disks.Delete(zoneA, "data"))
		w.addDisks("data", zoneB)
		w.create("restored", inTree("data"))
		w.Pass(prompt)
		w.expectPlaced("restored", zoneB)
	})
}

func TestDiskInAnAIZoneIsPlacedDespiteAnUnusableZone(t *testing.T) {
	const aiZone = region + "-ai1a"
	config := emulator.Config{Zones: []string{zoneA, aiZone}, UnusableZones: []string{region + "-z"}}
	testbed.Run(t, config, func(b *testbed.Bed) {
		w := world{b}
		w.addDisks("data", aiZone)
		w.create("by-name", inTree("data"))
		w.create("by-handle", csi("projects/proj/zones/"+aiZone+"/disks/data"))
		w.start()
		w.Pass(prompt)
		w.expectPlaced("by-name", aiZone)
		w.expectPlaced("by-handle", aiZone)
	})
}

func TestProjectNumberInAHandleIsNotTakenForOurs(t *testing.T) {
	testbed.Run(t, emulator.Config{OtherProjects: []string{"other"}}, func(b *testbed.Bed) {
		w := world{b}
		w.addDisks("data", zoneA)
		w.Must(w.GCE.Disks.In("other").Put(&compute.Disk{Name: "data", Zone: zoneB}))
		w.create("ours", csi("projects/123456789012/zones/UNSPECIFIED/disks/data"))
		w.create("theirs", csi("projects/123456789013/zones/UNSPECIFIED/disks/data"))
		w.start()
		w.expectPlaced("ours", zoneA)
		w.expectPlaced("theirs", zoneB)
	})
}

func TestStreamOfVolumesSharesItsFreshReads(t *testing.T) {
	run(t, func(w world) {
		w.start()
		const count = 250
		for i := range count {
			name := fmt.Sprint("disk-", i)
			w.addDisks(name, zoneA)
			w.create(name, inTree(name))
			w.Pass(20 * time.Second / count)
		}
		w.Pass(prompt)
		w.expectPlaced(fmt.Sprint("disk-", count-1), zoneA)
		expect(w, "writes", len(w.KubeWrites()), count)
		w.expectReadsAtMost(125)
	})
}

func TestLabelsThatARivalRemovesAreRepairedWithBackoff(t *testing.T) {
	run(t, func(w world) {
		w.create("pv", csi("projects/proj/zones/"+zoneA+"/disks/data"))
		w.start()
		w.ResetCounts()
		for range 60 {
			pv := w.volume("pv")
			pv.Labels = nil
			_, err := w.Kube.CoreV1().PersistentVolumes().Update(t.Context(), pv, metav1.UpdateOptions{})
			w.Must(err)
			w.Pass(time.Second)
		}
		if writes := len(w.KubeWrites()); writes > 8 {
			t.Errorf("%d repairs in a minute, want at most 8", writes)
		}
		w.ExpectEvent("pv", rivals.Reason, "labels")
		w.Pass(time.Minute)
		w.expectLabels("pv", zoneA)
	})
}
