package ipam_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
)

func TestRangeIsNotCopiedFromACachedVMThatNeverHadANode(t *testing.T) {
	run(t, func(w world) {
		w.CacheOptions.InstancePrefix = "pool-"
		w.putVM("pool-spot", nic("nic0", "", "10.4.1.0/24"))
		w.AddSettledNodes(w.putVM("pool-other", nic("nic0", "", "10.4.0.0/24")))
		w.startCloud("")
		vm := w.replaceVM("pool-spot", "10.4.2.0/24")
		w.Pass(25 * time.Second)
		w.AddSettledNodes(vm)
		w.Pass(prompt)
		w.expectRanges(vm.Name, "10.4.2.0/24")
	})
}

func TestVMThatWasReadWhileStartingIsReadAgainSoon(t *testing.T) {
	run(t, func(w world) {
		vm := w.putVM("a", nic("nic0", "", "10.4.0.0/24"))
		w.Must(w.GCE.SetStatus(zone, vm.Name, "STAGING"))
		w.AddSettledNodes(vm)
		w.startCloud("")
		w.expectRanges(vm.Name, "")
		w.Must(w.GCE.SetStatus(zone, vm.Name, "RUNNING"))
		w.Pass(2 * prompt)
		w.expectRanges(vm.Name, "10.4.0.0/24")
	})
}

func TestConditionThatARivalRewritesIsRepairedWithBackoff(t *testing.T) {
	run(t, func(w world) {
		w.AddSettledNodes(w.putVM("a", nic("nic0", "", "10.4.0.0/24")))
		w.startCloud("")
		w.ResetCounts()
		for range 60 {
			w.EditNode("a", func(n *corev1.Node) {
				n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeNetworkUnavailable, Status: corev1.ConditionTrue}}
			})
			w.Pass(time.Second)
		}
		if writes := len(w.KubeWrites()); writes > 8 {
			t.Errorf("%d repairs in a minute, want at most 8", writes)
		}
		w.ExpectEvent("a", rivals.Reason, "NetworkUnavailable")
		w.Pass(time.Minute)
		w.expectUnavailable(corev1.ConditionFalse)
	})
}
