package attachlimits_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/attachlimits"
)

func TestSlowLookupIsAwaitedSoThatTheDriverNeverSeesACautiousLimit(t *testing.T) {
	run(t, func(w world) {
		w.GCE.Inject(emulator.Fault{Method: "machineTypes.get", Delay: 20 * time.Second})
		w.join("node", "n2-standard-8", zoneA)
		w.start(attachlimits.Options{Limit: attachlimits.Auto})
		w.expectLabel("node", "")
		w.Pass(settle)
		w.expectLabel("node", "127")
	})
}

func TestNodeJoinsAndIsToldWhenItsMachineTypeCannotBeRead(t *testing.T) {
	for name, fault := range map[string]emulator.Fault{
		"forbidden": {Method: "machineTypes.get", Status: http.StatusForbidden},
		"hanging":   {Method: "machineTypes.get", Hang: true},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				w.GCE.Inject(fault)
				w.join("node", "n2-standard-8", zoneA)
				w.start(attachlimits.Options{Limit: attachlimits.Auto})
				w.Pass(2 * settle)
				if nodevm.Uninitialized(w.Node("node")) {
					t.Error("the Node is still uninitialised")
				}
				w.expectLabel("node", "15")
				w.ExpectEvent("node", "AttachLimitUnknown", "n2-standard-8", "15")
			})
		})
	}
}

func TestLimitAtJoinIsNotTakenFromAPredecessorsDisks(t *testing.T) {
	run(t, func(w world) {
		w.CacheOptions.InstancePrefix = "node"
		w.Must(w.GCE.AddVMs(emulator.VM{Name: "node", Zone: zoneA}))
		w.Must(w.GCE.AttachDisks(zoneA, "node", "scratch"))
		w.join("node-other", "", zoneA)
		w.start(attachlimits.Options{Limit: attachlimits.Auto})
		w.Must(w.GCE.Instances.Delete(zoneA, "node"))
		w.join("node", "", zoneA)
		w.Pass(settle)
		w.expectLabel("node", "127")
	})
}

func TestCSINodeThatWeMayNotPatchGetsAdviceOnWhatTheLabelNeeds(t *testing.T) {
	run(t, func(w world) {
		w.InterceptWrites(func(action clienttesting.Action) error {
			if action.GetResource().Resource == "csinodes" {
				return apierrors.NewForbidden(action.GetResource().GroupResource(), "node", errors.New("no rule allows it"))
			}
			return nil
		})
		w.join("node", "", zoneA)
		w.register("node", 127)
		w.start(attachlimits.Options{Limit: 10})
		w.ExpectEvent("node", "CSIDriverRestartNeeded", "v1.17.14", "v1.18.1", "v1.19.0", "get on nodes")
	})
}

func TestLimitThatARivalRewritesIsRepairedWithBackoff(t *testing.T) {
	for field, rewrite := range map[string]func(world){
		"label": func(w world) { w.EditNode("node", func(n *corev1.Node) { n.Labels[label] = "99" }) },
		"CSINode": func(w world) {
			csiNode, err := w.Kube.StorageV1().CSINodes().Get(w.T.Context(), "node", metav1.GetOptions{})
			w.Must(err)
			csiNode.Spec.Drivers[1].Allocatable.Count = new(int32(99))
			_, err = w.Kube.StorageV1().CSINodes().Update(w.T.Context(), csiNode, metav1.UpdateOptions{})
			w.Must(err)
		},
	} {
		t.Run(field, func(t *testing.T) {
			run(t, func(w world) {
				w.join("node", "", zoneA)
				w.register("node", 10)
				w.start(attachlimits.Options{Limit: 10})
				w.ResetCounts()
				for range 60 {
					rewrite(w)
					w.Pass(time.Second)
				}
				w.ExpectEvent("node", rivals.Reason, field)
				during := len(w.KubeWrites())
				w.Pass(testbed.Refresh)
				if after := len(w.KubeWrites()) - during; during > 8 || after != 1 {
					t.Errorf("%d repairs in a minute and %d after the rival had stopped, want at most 8 and then 1", during, after)
				}
			})
		})
	}
}
