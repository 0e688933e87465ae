package plan_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/inspect/plan"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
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

func (w world) editWeb(edit func(*corev1.Service)) (lb names.LB) {
	services := w.Kube.CoreV1().Services("default")
	service, err := services.Get(w.T.Context(), "web", metav1.GetOptions{})
	w.Must(err)
	edit(service)
	_, err = services.Update(w.T.Context(), service, metav1.UpdateOptions{})
	w.Must(err)
	return names.Of(service.UID)
}

func TestAPortChangeReadsAsATrialAndAReplacement(t *testing.T) {
	for kind, annotations := range map[string]map[string]string{"external": nil, "internal": internal} {
		t.Run(kind, func(t *testing.T) {
			run(t, func(w world) {
				w.AddIncumbentNodes()
				w.addService("web", corev1.ProtocolTCP, annotations)
				w.converge()
				lb := w.editWeb(func(service *corev1.Service) { service.Spec.Ports[0].Port = 443 })
				made := w.expectPrediction()
				w.expectText(made,
					" until the new rule exists [STOPS TRAFFIC]\n  + create: Replaces the deleted one\n      ports: tcp:80 -> tcp:443\n\n",
					lb.TrialRule()+" (us-central1, for Service default/web)\n  + create: Temporary.", "  - delete: Was temporary")
				expect(w, "times that traffic stops", strings.Count(w.text(made), "Stops forwarding"), 1)
				// The annotation that records the old rule has come and gone.
				expect(w, "objects", changed(made, plan.Kubernetes), nil)
			})
		})
	}
}

func TestABlockedLoadBalancerIsNamedEvenIfItsWarningIsOld(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentNodes()
		w.addService("signals", corev1.ProtocolSCTP, nil)
		w.converge()
		made := w.plan()
		expect(w, "objects", made.Objects, nil)
		w.expectText(made, "Blocked:\n  load-balancers: default/signals: ", "SCTP", "No changes, with 1 blocked load balancer,")
	})
}

// timed is a controller with one item, which it syncs for the first time after a slow start.
type timed struct {
	env  controllers.Env
	sync func(*runner.Runner[string]) error
}

func (c timed) Run(ctx context.Context) error {
	time.Sleep(time.Minute)
	var queue *runner.Runner[string]
	opts := runner.Options{Name: "timed", Workers: 1, FirstRetry: time.Hour, LongestRetry: time.Hour, Log: c.env.Log, Metrics: c.env.QueueMetrics}
	queue = runner.New(opts, func(context.Context, string) error { return c.sync(queue) })
	queue.WakeAfter("item", time.Hour)
	queue.Run(ctx)
	return nil
}

func TestAPlanEndsOnWhatTheControllersAnswer(t *testing.T) {
	blocked := runner.Blocked{Reason: errors.New("no quota")}
	for name, test := range map[string]struct {
		timer                      time.Duration
		err                        error
		unfinished, blocked, notes []string
	}{
		"done":             {},
		"done for now":     {timer: time.Hour, notes: []string{"timed: item would be looked at again in 1h0m0s, which may bring more"}},
		"failing":          {err: errors.New("refused"), unfinished: []string{"timed: item fails: refused"}},
		"blocked":          {err: blocked, blocked: []string{"timed: item: no quota"}},
		"blocked for long": {timer: time.Hour, err: blocked, unfinished: []string{"timed: item would go on in 1h0m0s: no quota"}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w world) {
				var syncs atomic.Int32
				sync := func(queue *runner.Runner[string]) error {
					syncs.Add(1)
					if test.timer > 0 {
						queue.WakeAfter("item", test.timer)
					}
					return test.err
				}
				made, err := w.tryWith(5*time.Minute, func(env controllers.Env) []plan.Controller { return []plan.Controller{timed{env, sync}} })
				w.Must(err)
				expect(w, "syncs", syncs.Load(), 1)
				expect(w, "unfinished", made.Unfinished, test.unfinished)
				expect(w, "blocked", made.Blocked, test.blocked)
				expect(w, "notes", made.Notes, test.notes)
			})
		})
	}
}
