package nodes_test

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/nodes"
)

func TestFieldThatARivalRewritesIsRepairedWithBackoff(t *testing.T) {
	taint := func(key string) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} }
	}
	for name, test := range map[string]struct {
		field   string
		rewrite func(*corev1.Node)
	}{
		"addresses":           {"status.addresses", guessedIP("192.0.2.1")},
		"label":               {"labels", func(n *corev1.Node) { delete(n.Labels, corev1.LabelTopologyZone) }},
		"annotation":          {"instance-id", func(n *corev1.Node) { n.Annotations = nil }},
		"shutdown taint":      {"spec.taints", taint(shutdown)},
		"uninitialized taint": {"spec.taints", taint(uninitialized)},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				vm := w.addVM("worker", zoneA, "")
				w.join(vm.Name, readiness(corev1.ConditionTrue))
				w.start(nodes.Options{})
				want := w.Node(vm.Name)
				w.ResetCounts()
				for range 60 {
					w.EditNode(vm.Name, test.rewrite)
					w.Pass(time.Second)
				}
				if writes := len(w.KubeWrites()); writes < 4 || writes > 8 {
					t.Errorf("%d repairs in a minute, want 4 to 8", writes)
				}
				w.ExpectEvent(vm.Name, rivals.Reason, test.field)

				w.Pass(2 * time.Minute)
				got := w.Node(vm.Name)
				got.ResourceVersion = want.ResourceVersion
				expect(w, "the Node once the rival has stopped", got, want)
			})
		})
	}
}

func TestContestedAddressesHoldUpNoOtherField(t *testing.T) {
	run(t, func(w world) {
		vm := w.startWith(1, nodes.Options{})[0]
		for range 60 {
			w.EditNode(vm.Name, guessedIP("192.0.2.1"))
			w.Pass(time.Second)
		}
		w.Must(w.GCE.SetStatus(vm.Zone, vm.Name, "TERMINATED"))
		w.turnNotReady(vm)
		w.Pass(2 * time.Second)
		w.expectTaints(vm.Name, shutdown)
	})
}

func TestRefusedWriteIsReportedOnTheNodeOnce(t *testing.T) {
	run(t, func(w world) {
		w.join(w.addVM("worker", zoneA, "").Name)
		w.InterceptWrites(func(clienttesting.Action) error { return errors.New("a webhook said no") })
		w.start(nodes.Options{})
		w.Pass(2 * testbed.Refresh)
		w.ExpectEvent("worker", "NodeUpdateFailed", "a webhook said no")
	})
}
