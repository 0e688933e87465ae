package nodegroups

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

func (w world) countWrites(kind string) (count int) {
	for _, write := range w.KubeWrites() {
		if write == kind {
			count++
		}
	}
	return count
}

func TestCordonThatARivalLiftsIsRepairedWithBackoff(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 1)
		w.start()
		w.addGuardedNodes()
		w.scale(serial.Name, 0)
		node := w.names(serial)[0]
		w.ResetCounts()
		for range 60 {
			w.EditNode(node, func(n *corev1.Node) { n.Spec.Unschedulable = false })
			w.Pass(time.Second)
		}
		if writes := w.countWrites("patch nodes"); writes > 8 {
			t.Errorf("%d cordons in a minute, want at most 8", writes)
		}
		w.ExpectEvent(node, rivals.Reason, "spec.unschedulable")
		w.Pass(time.Minute)
		expect(w, "cordon", w.Node(node).Spec.Unschedulable, true)
	})
}

func TestStatusThatARivalRewritesIsRepairedWithBackoff(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 1)
		w.start()
		w.ResetCounts()
		for range 60 {
			group := w.group(serial.Name)
			group.Status.Replicas = 99
			_, err := w.nodeGroups().UpdateStatus(t.Context(), w.encode(group), metav1.UpdateOptions{})
			w.Must(err)
			w.Pass(time.Second)
		}
		if writes := len(w.KubeWrites()); writes > 8 {
			t.Errorf("%d repairs in a minute, want at most 8", writes)
		}
		w.ExpectEvent(serial.Name, rivals.Reason, "status")
		w.Pass(time.Minute)
		w.expectStatus(serial.Name, 1, 0, "WaitingForNodes")
	})
}

func TestSizeThatARivalResetsIsRepairedWithBackoff(t *testing.T) {
	run(t, func(w world) {
		w.add(serial, 1)
		w.start()
		w.ResetCounts()
		for range 30 * 6 {
			w.Must(w.GCE.SetManagedInstances(serial.Location, serial.Name))
			w.Pass(10 * time.Second)
		}
		if calls := w.GCE.Counts().Of(creations, ""); calls > 15 {
			t.Errorf("%d repairs in half an hour, want at most 15", calls)
		}
		w.ExpectEvent(serial.Name, rivals.Reason, "size")

		w.scale(serial.Name, 2)
		w.expectSize(serial, 2)
	})
}

func TestNodeIsMatchedToAMemberOnlyIfItsProjectNumberIsOurs(t *testing.T) {
	for number, wantReady := range map[string]int32{"123456789012": 1, "123456789013": 0} {
		t.Run(number, func(t *testing.T) {
			testbed.Run(t, emulator.Config{OtherProjects: []string{"other"}}, func(b *testbed.Bed) {
				w := world{Bed: b}
				w.add(serial, 1)
				w.start()
				vm := w.vms(serial)[0]
				node := w.SettledNode(vm)
				node.Spec.ProviderID = "gce://" + number + "/" + vm.Zone + "/" + vm.Name
				w.CreateNode(node)
				w.Pass(prompt)
				expect(w, "Ready members", w.group(serial.Name).Status.ReadyReplicas, wantReady)
			})
		})
	}
}
