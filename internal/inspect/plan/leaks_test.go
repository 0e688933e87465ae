package plan_test

import (
	"slices"
	"testing"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/inspect/plan"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

func leaked(made *plan.Plan) (names []string) {
	for _, leak := range made.Leaks {
		names = append(names, leak.Kind+"/"+leak.Name)
	}
	return names
}

// forceOut removes a Service behind its finalizer's back, and returns its load balancer's name.
func (w world) forceOut(name string) string {
	services := w.Kube.CoreV1().Services("default")
	w.Must(services.Delete(w.T.Context(), name, metav1.DeleteOptions{}))
	service, err := services.Get(w.T.Context(), name, metav1.GetOptions{})
	w.Must(err)
	service.Finalizers = nil
	_, err = services.Update(w.T.Context(), service, metav1.UpdateOptions{})
	w.Must(err)
	_, err = services.Get(w.T.Context(), name, metav1.GetOptions{})
	expect(w, "the Service has gone", apierrors.IsNotFound(err), true)
	return string(names.Of(service.UID))
}

func TestAServiceThatWasForcedOutLeavesLeaks(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentCluster()
		w.addService("gone", corev1.ProtocolTCP, nil)
		w.converge()
		lb := w.forceOut("gone")
		lookalike := names.Of("00000000-0000-0000-0000-000000000000")
		w.Must(w.GCE.Addresses.Put(&compute.Address{Name: string(lookalike), Address: "198.18.200.9", Description: "the office's"}))

		made := w.plan()
		expect(w, "leaks", leaked(made), []string{"forwardingRules/" + lb, "targetPools/" + lb, "addresses/" + lb, "firewalls/k8s-fw-" + lb})
		expect(w, "changes", made.HasChanges(), false)
		w.expectText(made, "Made for Service default/gone", "gcloud compute target-pools delete "+lb+" --region", "4 possible leaks.")
	})
}

func TestAnAddressThatAServiceAsksForIsNoLeak(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentCluster()
		w.addService("shop", corev1.ProtocolTCP, nil)
		w.converge()
		lb := w.forceOut("shop")
		_, err := w.Kube.CoreV1().Services("default").Create(t.Context(), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: "shop"},
			Spec: corev1.ServiceSpec{
				Type: corev1.ServiceTypeLoadBalancer, LoadBalancerIP: w.GCE.Addresses.Get(w.Cluster.Region, lb).Address,
				Ports: []corev1.ServicePort{{Protocol: corev1.ProtocolTCP, Port: 443}},
			},
		}, metav1.CreateOptions{})
		w.Must(err)
		expect(w, "leaks", leaked(w.plan()), []string{"forwardingRules/" + lb, "targetPools/" + lb, "firewalls/k8s-fw-" + lb})
	})
}

func TestALoadBalancerThatNamesAnotherClusterIsNoLeak(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentNodes()
		w.addService("web", corev1.ProtocolTCP, nil)
		w.addService("db", corev1.ProtocolTCP, internal)
		w.converge()
		w.forceOut("web")
		w.forceOut("db")
		w.expectText(w.plan(), "Made for Service default/web", "Made for Service default/db")

		other := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "ingress-uid"}, Data: map[string]string{"uid": "fedcba9876543210"}}
		_, err := w.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Update(t.Context(), other, metav1.UpdateOptions{})
		w.Must(err)
		expect(w, "leaks seen from another cluster", leaked(w.plan()), nil)
	})
}

func TestADescriptionCannotAddToTheCommands(t *testing.T) {
	run(t, func(w world) {
		name := string(names.Of("00000000-0000-0000-0000-000000000000"))
		w.Must(w.GCE.Addresses.Put(&compute.Address{Name: name, Address: "198.18.200.9", Description: `{"kubernetes.io/service-name":"default/web; date"}`}))
		expect(w, "leaks", leaked(w.plan()), nil)
	})
}

func TestARouteIsALeakOnlyIfTheControllerWouldLeaveIt(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentCluster()
		const uid = "-11111111-2222-3333-4444-555555555555"
		for name, destination := range map[string]string{"ref": "100.66.1.0/24", "renamed": "100.66.2.0/24", "neighbour": "172.16.0.0/24"} {
			route := *w.GCE.Routes.List("")[0]
			route.Name, route.DestRange, route.SelfLink, route.Id = name+uid, destination, "", 0
			w.Must(w.GCE.Routes.Put(&route))
		}
		made := w.plan()
		expect(w, "leaks", leaked(made), []string{"routes/renamed" + uid})
		expect(w, "ours is deleted", slices.Contains(changed(made, plan.GCE), "routes/ref"+uid), true)
	})
}

func TestAnAddressThatSomethingElseUsesIsNoLeak(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentCluster()
		w.addService("gone", corev1.ProtocolTCP, nil)
		w.converge()
		lb := w.forceOut("gone")
		theirs := *w.GCE.ForwardingRules.Get(w.Cluster.Region, lb)
		theirs.Name, theirs.Description, theirs.IPProtocol, theirs.SelfLink, theirs.Id = "dns", "", "UDP", "", 0
		w.Must(w.GCE.ForwardingRules.Put(&theirs))
		expect(w, "the address is a leak", slices.Contains(leaked(w.plan()), "addresses/"+lb), false)
	})
}

func TestTheTemporaryPartsOfAReplacementCanLeakToo(t *testing.T) {
	run(t, func(w world) {
		w.AddIncumbentCluster()
		w.addService("gone", corev1.ProtocolTCP, nil)
		w.converge()
		lb := w.forceOut("gone")
		trial, next := *w.GCE.ForwardingRules.Get(w.Cluster.Region, lb), *w.GCE.Firewalls.Get("", "k8s-fw-"+lb)
		trial.Name, trial.IPAddress, trial.SelfLink, trial.Id = lb+"-trial", "", "", 0
		next.Name, next.SelfLink, next.Id = next.Name+"-next", "", 0
		w.Must(w.GCE.ForwardingRules.Put(&trial))
		w.Must(w.GCE.Firewalls.Put(&next))
		expect(w, "leaks", leaked(w.plan()), []string{
			"forwardingRules/" + lb, "forwardingRules/" + trial.Name, "targetPools/" + lb, "addresses/" + lb,
			"firewalls/k8s-fw-" + lb, "firewalls/" + next.Name,
		})
	})
}

func TestALoadBalancerWithRunningVMsOfAnotherClusterIsNoLeak(t *testing.T) {
	for kind, annotations := range map[string]map[string]string{"external": nil, "internal": internal} {
		t.Run(kind, func(t *testing.T) {
			run(t, func(w world) {
				w.AddIncumbentNodes()
				w.addService("ingress", corev1.ProtocolTCP, annotations)
				w.converge()
				// Staging was restored from production, so it has the same cluster ID, and other Nodes.
				lb := w.forceOut("ingress")
				production, err := w.Kube.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
				w.Must(err)
				for _, node := range production.Items {
					w.DeleteNode(node.Name)
				}
				w.AddSettledNodes(w.AddVMs("staging", 1)...)
				made := w.plan()
				expect(w, "leaks", leaked(made), nil)
				w.expectText(made, "Not listed as leaks: 1 load balancer")

				for _, node := range production.Items {
					w.Must(w.GCE.SetStatus(node.Labels[corev1.LabelTopologyZone], node.Name, "TERMINATED"))
				}
				expect(w, "it is a leak once its VMs are off", slices.Contains(leaked(w.plan()), "forwardingRules/"+lb), true)
			})
		})
	}
}
