package routes_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

func TestARouteFollowsItsNodeAndIsRepaired(t *testing.T) {
	run(t, func(w *world) {
		stop := w.start()
		vm := w.AddVMs("pool", 1)[0]
		name := w.join(vm)
		w.Pass(settle)
		w.expectUnavailable(statuses{Unset: 1})

		w.EditNode(vm.Name, func(n *corev1.Node) { n.Spec.PodCIDR = first })
		w.Pass(settle)
		w.expectRoutes(via(first, vm))
		made := w.list()[0]
		equal(w, "route", []any{made.Name, made.Description, made.Priority}, []any{name, "k8s-node-route", int64(1000)})
		w.expectUnavailable(statuses{False: 1})

		w.ResetCounts()
		w.Must(w.GCE.Routes.Delete("", name))
		w.Pass(testbed.Refresh)
		w.expectRoutes(via(first, vm))
		equal(w, "writes to Kubernetes", len(w.KubeWrites()), 0)
		w.expectRest(stop)

		w.DeleteNode(vm.Name)
		w.Pass(settle)
		w.expectRoutes()
	})
}

func TestOnASharedVPCARouteFollowsItsVMsAddress(t *testing.T) {
	runOn(t, emulator.Config{NetworkProject: "host"}, func(w *world) {
		vm := w.addNodes(1)[0]
		expectHop := func() {
			t.Helper()
			var hops []string
			for _, route := range w.list() {
				hops = append(hops, route.NextHopIp+route.NextHopInstance)
			}
			equal(w, "next hops", hops, []string{w.GCE.Instances.Get(vm.Zone, vm.Name).NetworkInterfaces[0].NetworkIP})
			w.expectUnavailable(statuses{False: 1})
		}
		w.expectRest(w.start())
		expectHop()
		w.Must(w.GCE.ReplaceVM(vm.Zone, vm.Name))
		w.Pass(testbed.Refresh)
		expectHop()
		w.DeleteNode(vm.Name)
		w.Pass(settle)
		w.expectRoutes()
	})
}

func TestTheIncumbentsRoutesAreAdoptedWithoutAWrite(t *testing.T) {
	run(t, func(w *world) {
		w.AddIncumbentCluster()
		stop := w.start()
		equal(w, "writes to GCE", w.GCE.Counts().Writes, 0)
		w.expectUnavailable(statuses{False: 4})
		w.expectRest(stop)
	})
}

func TestEachFamilyGetsARouteWhateverTheClusterIsCalled(t *testing.T) {
	for cluster, prefix := range map[string]string{strings.Repeat("x", 40): strings.Repeat("x", 26) + "-", "1.K8s.local": "k8s-1-k8s-local-"} {
		run(t, func(w *world) {
			w.opts.ClusterName = cluster
			vm := w.AddVMs("pool", 1)[0]
			name := strings.Replace(w.join(vm, first, six), "ref-", prefix, 1)
			w.expectRest(w.start())
			w.expectRoutes(via(first, vm), via(six, vm))
			equal(w, "the first range", w.GCE.Routes.Get("", name).DestRange, first)
			w.DeleteNode(vm.Name)
			w.Pass(settle)
			w.expectRoutes()
		})
	}
}

func TestTheSecondFamilyKeepsTheOneNameThatTheIncumbentGaveIt(t *testing.T) {
	run(t, func(w *world) {
		vm := w.AddVMs("pool", 1)[0]
		w.Must(w.GCE.Routes.Put(route(w.join(vm, first, six), six, vm)))
		w.start()
		w.expectRoutes(via(first, vm), via(six, vm))
		equal(w, "writes", w.GCE.Counts().Writes, 1)
	})
}

func TestANodeNeedNotBeNamedAfterItsVM(t *testing.T) {
	for _, withProviderID := range []bool{true, false} {
		run(t, func(w *world) {
			vm := emulator.VM{Name: "vm-7f3", Zone: "us-central1-b"}
			instance, node := vm.Instance(), w.SettledNode(vm)
			instance.Hostname, node.Name, node.Spec.PodCIDR = "node1.corp.example", "node1.corp.example", first
			if !withProviderID {
				node.Spec.ProviderID = ""
			}
			w.Must(w.GCE.Instances.Put(instance))
			w.CreateNode(node)
			w.expectRest(w.start())
			w.expectRoutes(via(first, vm))
		})
	}
}

func TestNodesThatAreNotOursAreLeftAlone(t *testing.T) {
	run(t, func(w *world) {
		vms := w.addNodes(2)
		w.EditNode(vms[0].Name, func(n *corev1.Node) { n.Spec.ProviderID = "aws:///eu-west-1a/i-1" })
		w.EditNode(vms[1].Name, func(n *corev1.Node) { n.Labels["components.gke.io/gke-unmanaged-node"] = "true" })
		w.Must(w.GCE.Routes.Put(route(someName(), second, vms[1])))
		w.start()
		w.ExpectNoWrites()
		equal(w, "reads of VMs", w.GCE.Counts().Of("instances.*", ""), 0)
	})
}

func TestTheConditionCanBeLeftToAnotherWriter(t *testing.T) {
	run(t, func(w *world) {
		w.opts.SkipCondition = true
		w.addNodes(2)
		w.GCE.Routes.SetQuota(1)
		w.start()
		equal(w, "routes and Events", []int{len(w.list()), len(w.Events(failed))}, []int{1, 1})
		w.expectUnavailable(statuses{Unset: 2})
	})
}

func TestAConditionWaitsForAllItsOwnRoutesAndNoOthers(t *testing.T) {
	run(t, func(w *world) {
		vms := w.AddVMs("pool", 2)
		w.GCE.Inject(emulator.Fault{Method: "routes.insert", Name: w.join(vms[0], first, six), DelayOperation: time.Minute})
		w.join(vms[1], second)
		w.start()
		w.expectUnavailable(statuses{False: 1, Unset: 1})
		w.Pass(time.Minute)
		w.expectUnavailable(statuses{False: 2})
	})
}

func TestARouteThatWentWithItsVMIsNoDriftIfTheVMIsReadFirst(t *testing.T) {
	runOn(t, emulator.Config{Answers: emulator.Answers{DeletedVMsTakeRoutes: true}}, func(w *world) {
		vm := w.AddVMs("pool", 1)[0]
		w.join(vm, first)
		w.start()
		w.GCE.Inject(emulator.Fault{Method: "routes.list", Status: http.StatusInternalServerError})
		w.Must(w.GCE.ReplaceVM(vm.Zone, vm.Name))
		w.Pass(testbed.Refresh * 3 / 2)
		w.GCE.ClearFaults()
		w.Pass(2 * testbed.Refresh)
		w.expectRoutes(via(first, vm))
		equal(w, "repairs of drift", len(w.Events("DriftRepaired")), 0)
	})
}

func TestADeletedRouteIsDriftUnlessItWentWithItsVM(t *testing.T) {
	runOn(t, emulator.Config{Answers: emulator.Answers{DeletedVMsTakeRoutes: true}}, func(w *world) {
		vm := w.AddVMs("pool", 1)[0]
		name := w.join(vm, first)
		w.start()
		equal(w, "ready routes", w.Metric("gce_reconciler_objects", "kind=route", "state=ready"), 1)
		w.Must(w.GCE.ReplaceVM(vm.Zone, vm.Name))
		w.Pass(2 * testbed.Refresh)
		w.expectRoutes(via(first, vm))
		equal(w, "repairs of drift", len(w.Events("DriftRepaired")), 0)

		w.GCE.Routes.SetQuota(0)
		w.Must(w.GCE.Routes.Delete("", name))
		w.Pass(2 * testbed.Refresh)
		equal(w, "its series", w.Metric("gce_reconciler_unhealthy_objects", "kind=route", "name="+vm.Name, "reason=FailedToCreateRoute"), 1)
		w.GCE.Routes.SetQuota(emulator.NoQuota)
		w.Pass(2 * testbed.Refresh)
		w.ExpectEvent(vm.Name, "DriftRepaired", name)
		equal(w, "series", w.Metric("gce_reconciler_unhealthy_objects"), 0)
	})
}
