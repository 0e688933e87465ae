package volumes

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"go.uber.org/zap"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

func TestHandMadeVolumesGetLabelsAndAffinity(t *testing.T) {
	run(t, func(w world) {
		w.addDisks("zonal", zoneB)
		w.addRegionalDisk("regional", zoneC, zoneA)
		w.create("in-tree", inTree("zonal"))
		w.create("in-tree-regional", inTree("regional"))
		w.create("csi-regional", csi("projects/proj/regions/"+region+"/disks/regional"))
		w.start()
		w.expectPlaced("in-tree", zoneB)
		w.expectPlaced("in-tree-regional", zoneA, zoneC)
		w.expectPlaced("csi-regional", zoneA, zoneC)
		expect(w, "Events", len(w.Events("")), 0)
	})
}

func TestUnspecifiedPartsOfAHandleAreLookedUp(t *testing.T) {
	run(t, func(w world) {
		w.addDisks("d", zoneB)
		w.addRegionalDisk("d", zoneC, zoneA)
		w.create("zonal", csi("projects/UNSPECIFIED/zones/UNSPECIFIED/disks/d"))
		w.create("regional", csi("projects/UNSPECIFIED/regions/UNSPECIFIED/disks/d"))
		w.start()
		w.expectPlaced("zonal", zoneB)
		w.expectPlaced("regional", zoneA, zoneC)
	})
}

func TestMultiZoneVolumeSpansItsLabelledCopies(t *testing.T) {
	run(t, func(w world) {
		for _, zone := range []string{zoneC, zoneA} {
			w.Must(w.GCE.Disks.Put(&compute.Disk{Name: "model", Zone: zone, Labels: map[string]string{"goog-gke-multi-zone": "true"}}))
		}
		w.addDisks("model", zoneB)
		w.addDisks("plain", zoneB)
		w.create("model", csi("projects/proj/zones/multi-zone/disks/model"))
		w.create("plain", csi("projects/proj/zones/multi-zone/disks/plain"))
		w.start()
		w.expectPlaced("model", zoneA, zoneC)
		w.ExpectEvent("plain", "DiskNotFound", "goog-gke-multi-zone")
	})
}

func TestOneNameInTwoZonesGetsAnEventAndNoGuess(t *testing.T) {
	run(t, func(w world) {
		w.addDisks("twin", zoneA, zoneB)
		w.create("in-tree", inTree("twin"))
		w.create("csi", csi("projects/proj/zones/UNSPECIFIED/disks/twin"))
		w.start()
		w.Pass(5 * time.Minute)
		w.ExpectEvent("in-tree", "AmbiguousDisk", zoneA, zoneB, corev1.LabelTopologyZone)
		w.ExpectEvent("csi", "AmbiguousDisk")
		w.ExpectNoWrites()

		w.label("in-tree", corev1.LabelTopologyZone, zoneB)
		w.Pass(prompt)
		w.expectPlaced("in-tree", zoneB)
	})
}

func TestLateDiskIsAwaitedWithBackoff(t *testing.T) {
	run(t, func(w world) {
		w.create("pv", inTree("late"))
		w.start()
		expect(w, "early Events", len(w.Events("")), 0)
		w.Pass(10 * time.Minute)
		w.ExpectEvent("pv", "DiskNotFound", "late")
		w.expectReadsAtMost(100)
		expect(w, "its series", w.Metric("gce_reconciler_unhealthy_objects", "kind=volume", "name=pv", "reason=DiskNotFound"), 1)

		w.addDisks("late", zoneC)
		w.Pass(3 * time.Minute)
		w.expectPlaced("pv", zoneC)
		expect(w, "series", w.Metric("gce_reconciler_unhealthy_objects"), 0)
		expect(w, "ready volumes", w.Metric("gce_reconciler_objects", "state=ready"), 1)
		expect(w, "warnings and errors logged", w.Logs.FilterLevelExact(zap.WarnLevel).Len()+w.Logs.FilterLevelExact(zap.ErrorLevel).Len(), 0)
	})
}

func TestTroubleInGCEDelaysOnlyLookUpsAndCausesNoGuess(t *testing.T) {
	for name, fault := range map[string]emulator.Fault{
		"throttled":    {Throttle: true},
		"failing zone": {Location: zoneC, Status: http.StatusServiceUnavailable},
		"partial list": {Location: zoneC, Partial: true},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				w.GCE.Inject(fault)
				w.addDisks("d", zoneB)
				for i := range 20 {
					w.create(fmt.Sprint("waiting-", i), inTree("d"))
				}
				w.start()
				w.create("declared", csi(inZoneA))
				w.Pass(0)
				w.expectPlaced("declared", zoneA)
				w.Pass(2 * time.Minute)
				expect(w, "writes", len(w.KubeWrites()), 1)
				expect(w, "the delay was reported", len(w.Events("DiskLookupDelayed")) >= 20, true)

				w.GCE.ClearFaults()
				w.Pass(3 * time.Minute)
				w.expectPlaced("waiting-0", zoneB)
			})
		})
	}
}

func TestBackfillSharesCallsAndARestartRepeatsNothing(t *testing.T) {
	run(t, func(w world) {
		const count = 300
		name := func(i int) string { return fmt.Sprintf("pvc-%04d", i) }
		for i := range count {
			w.addRegionalDisk(name(i), zoneB, zoneA)
			w.create(name(i), inTree(name(i)))
		}
		stop := w.start()
		for i := range count {
			w.expectPlaced(name(i), zoneA, zoneB)
		}
		w.expectReadsAtMost(count / 10)
		expect(w, "writes", len(w.KubeWrites()), count)

		w.ResetCounts()
		w.Pass(5 * time.Minute)
		stop()
		w.start()
		w.expectReadsAtMost(0)
		w.ExpectNoWrites()
	})
}
