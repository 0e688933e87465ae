package lbhosts_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
)

func local(s *corev1.Service) {
	s.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal
}

func (w world) addEndpoint(service string, vm emulator.VM) {
	_, err := w.Kube.DiscoveryV1().EndpointSlices("default").Create(w.T.Context(), &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Name: vm.Name, Labels: map[string]string{discoveryv1.LabelServiceName: service}},
		Endpoints:  []discoveryv1.Endpoint{{NodeName: &vm.Name}, {}},
	}, metav1.CreateOptions{})
	w.Must(err)
}

func TestAFullGroupMakesRoomForNodesWithLocalEndpoints(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddSettledNodes(w.AddVMs("pool", 1200, zoneA)...)
		w.addInternal("cluster-policy", zoneA)
		w.addService("db", internal, local)
		w.addService("external", local)
		w.addEndpoint("db", vms[1199])
		w.addEndpoint("cluster-policy", vms[1100])
		w.addEndpoint("external", vms[1101])
		stop := w.start(lbhosts.Options{})
		w.expectGroup(zoneA, slices.Concat(vms[:999], vms[1199:])...)

		w.addEndpoint("db", vms[1198])
		w.Pass(settle)
		w.expectGroup(zoneA, slices.Concat(vms[:998], vms[1198:])...)
		w.expectEvents(1)

		w.ResetCounts()
		w.Must(w.Kube.DiscoveryV1().EndpointSlices("default").Delete(t.Context(), vms[1198].Name, metav1.DeleteOptions{}))
		w.Pass(settle)
		stop()
		w.start(lbhosts.Options{})
		w.ExpectNoWrites()
	})
}

func TestEndpointSlicesAreAskedForOnlyPastTheCapAndMayBeRefused(t *testing.T) {
	run(t, func(w world) {
		vms := w.AddVMs("pool", 1001, zoneA)
		w.AddSettledNodes(vms[:999]...)
		w.addInternal("cache", zoneA)
		w.addService("db", internal, local)
		var asked atomic.Bool
		w.Start(func(env controllers.Env) []testbed.Controller {
			env.Kube.(*fake.Clientset).PrependReactor("list", "endpointslices", func(clienttesting.Action) (bool, runtime.Object, error) {
				asked.Store(true)
				return true, nil, apierrors.NewForbidden(discoveryv1.Resource("endpointslices"), "", errors.New("no role"))
			})
			return []testbed.Controller{lbhosts.New(env, lbhosts.Options{})}
		})
		w.Pass(settle)
		if asked.Load() {
			t.Error("EndpointSlices were listed below the cap")
		}

		w.AddSettledNodes(vms[999:]...)
		w.Pass(settle)
		w.expectGroup(zoneA, vms[:1000]...)
		if !asked.Load() {
			t.Error("EndpointSlices were not listed past the cap")
		}
	})
}
