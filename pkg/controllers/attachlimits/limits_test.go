package attachlimits_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/attachlimits"
)

func TestWithNoLimitNothingChanges(t *testing.T) {
	run(t, func(w world) {
		w.join("node", "", zoneA)
		w.start(attachlimits.Options{})
		w.EditNode("node", func(n *corev1.Node) { n.Labels[label] = "20" })
		w.register("node", 127)
		w.ResetCounts()
		w.Pass(testbed.Refresh)
		w.ExpectNoWrites()
		w.expectLabel("node", "20")
	})
}

func TestLabelComesInTheWriteThatLiftsTheTaint(t *testing.T) {
	for limit, want := range map[int]string{39: "39", attachlimits.Auto: "127"} {
		run(t, func(w world) {
			stop := w.start(attachlimits.Options{Limit: limit})
			w.join("node", "n2-standard-4", zoneA)
			w.Pass(settle)
			w.expectLabel("node", want)
			if writes := w.KubeWrites(); !slices.Equal(writes, []string{"patch nodes/status", "patch nodes"}) || len(w.Node("node").Spec.Taints) > 0 {
				t.Errorf("writes %v left the taints %v", writes, w.Node("node").Spec.Taints)
			}
			stop()
			w.ResetCounts()
			w.start(attachlimits.Options{Limit: limit})
			w.ExpectNoWrites()
		})
	}
}

func TestAnnotationBeatsTheFlagAndATypoKeepsTheLimit(t *testing.T) {
	run(t, func(w world) {
		w.join("node", "", zoneA)
		w.start(attachlimits.Options{Limit: 39})
		w.annotate(` "10" `)
		w.expectLabel("node", "10")
		w.annotate("1O")
		w.expectLabel("node", "10")
		w.ExpectEvent("node", "InvalidAttachLimit", "1O")
		w.annotate("")
		w.expectLabel("node", "39")
	})
}

func TestWithdrawnLimitTakesItsLabelAlong(t *testing.T) {
	run(t, func(w world) {
		w.join("node", "", zoneA)
		w.start(attachlimits.Options{})
		w.annotate("Auto")
		w.expectLabel("node", "127")
		w.annotate("")
		w.expectLabel("node", "")
		w.ExpectEvent("node", "CSIDriverRestartNeeded", "withdrawn")
	})
}

func TestAutoGoesByMachineTypeWithOneLookupForEach(t *testing.T) {
	limits := map[string]string{"n4-standard-4": "15", "n4d-standard-16": "31", "e2-small": "15", "n2-standard-8": "127", "q9-standard-4": "15", "zz-gone-2": "15"}
	run(t, func(w world) {
		w.GCE.SetMaxDisks("n4-standard-4", 128)
		w.GCE.SetMaxDisks("q9-standard-4", 128)
		for machineType := range limits {
			for i, zone := range w.GCE.Config().Zones {
				w.join(fmt.Sprint(machineType, "-", i), machineType, zone)
			}
		}
		w.start(attachlimits.Options{Limit: attachlimits.Auto})
		w.Pass(10 * testbed.Refresh)
		for machineType, want := range limits {
			w.expectLabel(machineType+"-3", want)
		}
		if got := w.GCE.Counts().Of("machineTypes.get", ""); got != len(limits) {
			t.Errorf("%d lookups of %d types", got, len(limits))
		}
	})
}

func TestAutoLeavesRoomOnlyForDisksThatAreNoVolumes(t *testing.T) {
	run(t, func(w world) {
		w.join("node", "n4-standard-4", zoneA, "logs")
		w.start(attachlimits.Options{Limit: attachlimits.Auto})
		w.addVolume("node", "data")
		w.Pass(testbed.Refresh)
		w.expectLabel("node", "14")

		// The cache still shows the disk when its volume has gone.
		w.Must(w.GCE.DetachDisks(zoneA, "node", "data"))
		w.Must(w.Kube.CoreV1().PersistentVolumes().Delete(t.Context(), "data", metav1.DeleteOptions{}))
		w.register("node", 14)
		w.ResetCounts()
		w.Pass(settle)
		w.ExpectNoWrites()

		w.Must(w.GCE.AttachDisks(zoneA, "node", "scratch"))
		w.Pass(testbed.Refresh)
		w.expectLabel("node", "13")
	})
}

func TestFailingLookupDoesNotKeepANodeFromJoining(t *testing.T) {
	run(t, func(w world) {
		w.GCE.Inject(emulator.Fault{Method: "machineTypes.get", Status: 503})
		w.join("node", "n2-standard-8", zoneA)
		w.start(attachlimits.Options{Limit: attachlimits.Auto})
		w.expectLabel("node", "15")
		w.GCE.ClearFaults()
		w.Pass(testbed.Refresh)
		w.expectLabel("node", "127")
	})
}

func TestLimitAboveTheMaximumAppliesWithOneWarning(t *testing.T) {
	run(t, func(w world) {
		w.join("a", "n4-standard-4", zoneA)
		w.start(attachlimits.Options{Limit: 200})
		w.join("b", "n4-standard-4", zoneA)
		w.register("b", 127)
		w.Pass(settle)
		w.expectLabel("b", "127")
		w.ExpectEvent("a", "AttachLimitTooHigh", "more than 15 disks", "127 at most")
		csiNode, err := w.Kube.StorageV1().CSINodes().Get(t.Context(), "b", metav1.GetOptions{})
		w.Must(err)
		if count := *csiNode.Spec.Drivers[1].Allocatable.Count; count != 200 || len(w.Events("")) != 1 {
			t.Errorf("the CSINode says %d, with the Events %v", count, w.Events(""))
		}
	})
}

func TestImmutableCSINodeCallsForADriverRestart(t *testing.T) {
	run(t, func(w world) {
		w.InterceptWrites(func(action clienttesting.Action) error {
			if action.GetResource().Resource == "csinodes" {
				return apierrors.NewInvalid(schema.GroupKind{Kind: "CSINode"}, "node", field.ErrorList{field.Invalid(field.NewPath("CSINodeDriver"), nil, "field is immutable")})
			}
			return nil
		})
		w.start(attachlimits.Options{Limit: 10})
		for node, machineType := range map[string]string{"stale": "", "small": "e2-small"} {
			w.join(node, machineType, zoneA)
			w.Pass(settle)
			w.register(node, 15)
		}
		w.join("fresh", "", zoneA)
		w.register("fresh", 10)
		w.Pass(testbed.Refresh)
		w.ExpectEvent("stale", "CSIDriverRestartNeeded", "allows 15 volumes here, not 10")
		w.ExpectEvent("small", "AttachLimitIgnored", "e2-small")
		if tries := strings.Count(fmt.Sprint(w.KubeWrites()), "csinodes"); tries != 1 || len(w.Events("")) != 2 {
			t.Errorf("%d attempts, want one; Events: %v", tries, w.Events(""))
		}
	})
}

func TestPatchThatRacesADriverRestartIsRetried(t *testing.T) {
	run(t, func(w world) {
		var raced atomic.Bool
		w.InterceptWrites(func(action clienttesting.Action) error {
			if action.GetResource().Resource == "csinodes" && !raced.Swap(true) {
				return apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", "missing path", 0, false)
			}
			return nil
		})
		w.join("node", "", zoneA)
		w.register("node", 127)
		w.start(attachlimits.Options{Limit: 10})
		csiNode, err := w.Kube.StorageV1().CSINodes().Get(t.Context(), "node", metav1.GetOptions{})
		w.Must(err)
		if count := *csiNode.Spec.Drivers[1].Allocatable.Count; count != 10 || len(w.Events("")) != 0 {
			t.Errorf("the CSINode says %d, with the Events %v", count, w.Events(""))
		}
	})
}

func TestMetricsHaveNoSeriesPerNodeUnlessAsked(t *testing.T) {
	for perNode, want := range map[bool]int{false: 0, true: 2} {
		run(t, func(w world) {
			w.join("full", "", zoneA)
			w.join("empty", "", zoneA)
			w.addVolume("full", "a")
			w.addVolume("full", "b")
			w.start(attachlimits.Options{Limit: 2, NodeMetrics: perNode})
			w.Must(testutil.GatherAndCompare(w.Metrics, strings.NewReader(`
# HELP gce_reconciler_attach_limit_full_nodes Nodes that have reached or passed this attach limit.
# TYPE gce_reconciler_attach_limit_full_nodes gauge
gce_reconciler_attach_limit_full_nodes{limit="2"} 1
# HELP gce_reconciler_attach_limit_nodes Nodes that have this attach limit.
# TYPE gce_reconciler_attach_limit_nodes gauge
gce_reconciler_attach_limit_nodes{limit="2"} 2
`), "gce_reconciler_attach_limit_full_nodes", "gce_reconciler_attach_limit_nodes"))
			if got, _ := testutil.GatherAndCount(w.Metrics, "gce_reconciler_node_attachments"); got != want {
				t.Errorf("%d series for Nodes, want %d", got, want)
			}
		})
	}
}

func TestTheAnnotationIsReadInAnyCase(t *testing.T) {
	run(t, func(w world) {
		w.join("node", "", zoneA)
		w.EditNode("node", func(n *corev1.Node) {
			metav1.SetMetaDataAnnotation(&n.ObjectMeta, "GCE-Reconciler.dev/Max-Attached-Volumes", "10")
		})
		w.start(attachlimits.Options{Limit: 39})
		w.expectLabel("node", "10")
	})
}
