package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/inspect/plan"
)

var internal = map[string]string{"networking.gke.io/load-balancer-type": "Internal"}

func (w world) addRoutedNodes(pool string, third int) []emulator.VM {
	vms := w.AddSettledNodes(w.AddVMs(pool, 3)...)
	for i, vm := range vms {
		w.EditNode(vm.Name, func(node *corev1.Node) {
			node.Spec.PodCIDR = fmt.Sprintf("100.65.%d.0/24", third+i)
			node.Spec.PodCIDRs = []string{node.Spec.PodCIDR}
		})
	}
	return vms
}

// expectPrediction plans, lets the controllers run, and compares the resources that they wrote to.
func (w world) expectPrediction() *plan.Plan {
	w.T.Helper()
	made := w.plan()
	w.converge()
	var written []string
	for _, call := range w.GCE.Calls() {
		if kind, _, _ := strings.Cut(call.Method, "."); call.RequestID != "" {
			written = append(written, strings.Replace(kind, "regionBackend", "backend", 1)+"/"+call.Name)
		}
	}
	slices.Sort(written)
	expect(w, "the resources in the plan", changed(made, plan.GCE), slices.Compact(written))
	expect(w, "the next plan", w.text(w.plan()), "No changes: Kubernetes and GCE are in step.\n")
	return made
}

func TestAPlanIsWhatTheControllersThenDo(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentNodes()
		vms := w.addRoutedNodes("pool", 100)
		w.addService("web", corev1.ProtocolTCP, nil)
		w.addService("db", corev1.ProtocolTCP, internal)
		w.expectText(w.expectPrediction(), "for Service default/web", "+ create", "stands for one that GCE will choose")

		w.kill(vms[0])
		w.addRoutedNodes("more", 110)
		w.Must(w.Kube.CoreV1().Services("default").Delete(t.Context(), "db", metav1.DeleteOptions{}))
		made := w.expectPrediction()
		expect(w, "objects", changed(made, plan.Kubernetes), []string{"Node/more-00000", "Node/more-00001", "Node/more-00002", "Node/pool-00000", "Service/db"})
		w.expectText(made, "Node pool-00000\n  - delete: Because the Node", "Stops routing 100.65.100.0/24", "Stops forwarding", "+ "+zoneA+"/more-00000")
		expect(w, "the dead Node", w.Node(vms[0].Name), nil)
	})
}

func TestAdoptionPlansNoWriteToGCE(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentCluster()
		made := w.plan()
		expect(w, "resources", changed(made, plan.GCE), nil)
		expect(w, "leaks", made.Leaks, nil)
	})
}

func TestDriftIsShownFieldByField(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentCluster()
		w.converge()
		rule := w.GCE.Firewalls.Get("", "k8s-0123456789abcdef-node-http-hc")
		rule.SourceRanges = append(rule.SourceRanges, "0.0.0.0/0")
		w.Must(w.GCE.Firewalls.Put(rule))
		w.expectText(w.expectPrediction(), "~ update\n", "sources:\n        - 0.0.0.0/0\n")
	})
}

func TestAWarningIsNoChange(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentNodes()
		w.addService("signals", corev1.ProtocolSCTP, nil)
		w.expectText(w.plan(), "  ! warn ", "SCTP")

		w.CreateNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "odd"}, Spec: corev1.NodeSpec{ProviderID: "gce://odd"}})
		w.converge()
		made := w.plan()
		expect(w, "changes", made.HasChanges(), false)
		w.expectText(made, "Node odd\n  ! warn", "No changes, with ")
	})
}
