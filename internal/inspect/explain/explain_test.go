package explain_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/inspect/explain"
	"github.com/gce-reconciler/gce-reconciler/internal/inspect/plan"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/loadbalancers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// world has three Nodes and the Service default/web, whose controller has stopped.
type world struct {
	*testbed.Bed
	vms            []emulator.VM
	rule, firewall string
	// ownership has a ClusterUID if the load balancer is on endpoint groups.
	ownership names.Ownership
}

func (w world) build(env controllers.Env) (*lbhosts.Controller, *loadbalancers.Controller) {
	uid := string(w.ownership.ClusterUID)
	hosts := lbhosts.New(env, lbhosts.Options{ClusterUID: uid})
	return hosts, loadbalancers.New(env, hosts.Hosts(), loadbalancers.Options{ClusterUID: uid})
}

func eachKind(t *testing.T, test func(world)) {
	for _, kind := range []names.Kind{names.External, names.Internal, names.ExternalOnEndpoints, names.InternalOnEndpoints} {
		t.Run(string(kind), func(t *testing.T) {
			testbed.Run(t, emulator.Config{}, func(b *testbed.Bed) {
				w := world{Bed: b, vms: b.AddSettledNodes(b.AddVMs("pool", 3)...)}
				annotations := map[string]string{"networking.gke.io/load-balancer-type": string(kind.Scheme())}
				if kind.OfIngressGCE() {
					w.ownership.ClusterUID, annotations["cloud.google.com/l4-rbs"] = "kubesystem-uid1", "enabled"
				}
				service, err := b.Kube.CoreV1().Services("default").Create(b.T.Context(), &corev1.Service{
					ObjectMeta: metav1.ObjectMeta{Name: "web", Annotations: annotations},
					Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Protocol: "TCP", Port: 80}}},
				}, metav1.CreateOptions{})
				b.Must(err)
				stop := b.Start(func(env controllers.Env) []testbed.Controller {
					hosts, balancers := w.build(env)
					return []testbed.Controller{hosts, balancers}
				})
				b.Pass(5 * time.Minute)
				stop()
				w.rule, w.firewall = b.GCE.ForwardingRules.List("")[0].Name, names.Of(service.UID).TrafficFirewall()
				if kind.OfIngressGCE() {
					w.firewall = w.ownership.ClusterUID.Of(service).Name()
				}
				test(w)
			})
		})
	}
}

func (w world) expectExplained(typed string, settled bool, pieces ...string) {
	w.T.Helper()
	target, err := explain.ParseTarget(strings.Fields(typed), "default")
	w.Must(err)
	client, err := gce.NewRehearsal(w.T.Context(), gce.Options{HTTPClient: w.GCE.Client(), Endpoint: emulator.Endpoint})
	w.Must(err)
	rehearse := func(ctx context.Context) (*plan.Plan, error) {
		return plan.Make(ctx, plan.Options{
			GCE: client, Kube: w.Kube, Dynamic: w.Dynamic, Cluster: w.Cluster, Log: zap.NewNop(),
			Build: func(env controllers.Env) []plan.Controller {
				hosts, balancers := w.build(env)
				return []plan.Controller{hosts, balancers}
			},
		})
	}
	w.ResetCounts()
	options := explain.Options{GCE: client.Client, Kube: w.Kube, Cluster: w.Cluster, Ownership: w.ownership, Plan: rehearse}
	report, err := explain.Explain(w.T.Context(), options, target)
	w.Must(err)
	w.ExpectNoWrites()
	var text strings.Builder
	w.Must(report.WriteText(&text))
	if report.Settled() != settled {
		w.T.Errorf("settled is %t, want %t:\n%s", report.Settled(), settled, &text)
	}
	for _, piece := range pieces {
		if !strings.Contains(text.String(), piece) {
			w.T.Errorf("the report lacks %q:\n%s", piece, &text)
		}
	}
}

func TestAHealthyServiceIsFollowedToItsVMs(t *testing.T) {
	eachKind(t, func(w world) {
		w.expectExplained("SVC web", true, "forwardingRules/"+w.rule, "firewalls/"+w.firewall, "healthy: ", "ready: True")
		w.expectExplained("node/"+w.vms[0].Name, true, "instances/"+w.vms[0].Name, "status: RUNNING")
	})
}

func TestAMissingRuleIsWrongAndItsRepairIsPending(t *testing.T) {
	eachKind(t, func(w world) {
		w.Must(w.GCE.ForwardingRules.Delete(w.Cluster.Region, w.rule))
		w.expectExplained("service/web", false, "so its traffic is dropped", "Pending:", "+ create")
	})
}

func TestAStoppedVMIsNamed(t *testing.T) {
	eachKind(t, func(w world) {
		vm := w.vms[1]
		w.Must(w.GCE.SetStatus(vm.Zone, vm.Name, "TERMINATED"))
		w.expectExplained("service/web", false, "should pass the health check and fail it: "+vm.Name)
		w.expectExplained("node/"+vm.Name, false, "VM "+vm.Name+" is TERMINATED")
	})
}

func TestWhatCannotBeReadIsNotCalledMissing(t *testing.T) {
	eachKind(t, func(w world) {
		w.GCE.Inject(emulator.Fault{Method: "*.getHealth", Status: 403})
		w.expectExplained("service/web", true, "is not known")
	})
}

func TestATargetNeedsAKindAndAName(t *testing.T) {
	for _, typed := range []string{"", "web", "pod/web", "service/", "node/a,b=c"} {
		if target, err := explain.ParseTarget(strings.Fields(typed), "default"); err == nil {
			t.Errorf("%q is taken for %v", typed, target)
		}
	}
}

func TestAKindThatTheFlagsLeaveOutIsNotCalledBroken(t *testing.T) {
	eachKind(t, func(w world) {
		if w.ownership.ClusterUID == "" {
			w.expectExplained("service/web", true, w.rule)
			return
		}
		w.ownership = names.Ownership{}
		w.expectExplained("service/web", false, "can be followed only with --lb-backend-services")
	})
}
