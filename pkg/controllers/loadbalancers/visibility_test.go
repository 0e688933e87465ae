package loadbalancers_test

import (
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

const (
	office = "203.0.113.0/24"
	// nextRefresh is ample for a refresh and the writes that follow it.
	nextRefresh = testbed.Refresh + settle/4
)

func (w *world) editFirewall(name string, change func(*compute.Firewall)) {
	firewall := w.GCE.Firewalls.Get("", name)
	change(firewall)
	w.Must(w.GCE.Firewalls.Put(firewall))
}

// narrow is what somebody does by hand during an incident.
func (w *world) narrow(lb string) {
	w.editFirewall("k8s-fw-"+lb, func(f *compute.Firewall) { f.SourceRanges = []string{office} })
}

func (w *world) expectSources(lb string, want ...string) {
	w.T.Helper()
	expect(w, "the firewall's sources", w.GCE.Firewalls.Get("", "k8s-fw-"+lb).SourceRanges, want)
}

func (w *world) expectWebState(state, reason string) {
	const name = "web"
	w.T.Helper()
	expect(w, "load balancers that are "+state, w.Metric("gce_reconciler_objects", "kind=load_balancer", "state="+state), 1)
	named := w.Metric("gce_reconciler_unhealthy_objects", "namespace=default", "name="+name)
	if reason == "" {
		expect(w, "series for "+name, named, 0)
		return
	}
	expect(w, "series for "+name+", and those with its reason",
		[]float64{named, w.Metric("gce_reconciler_unhealthy_objects", "name="+name, "state="+state, "reason="+reason)}, []float64{1, 1})
}

func TestReadyFollowsAServicesLife(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		w.add("web", kind)
		w.Pass(2 * time.Second)
		w.expectWebReady("False Provisioning")
		w.expectWebState("pending", "")
		w.Pass(settle)
		w.expectWebReady("True Serving", w.ip("web"))
		w.expectWebState("ready", "")

		w.edit("web", ports(tcp(443)))
		w.Pass(500 * time.Millisecond)
		w.expectWebReady("False Updating")
		w.expectWebState("pending", "")
		w.Pass(settle)
		w.expectWebReady("True Serving")

		w.change("web", requestIP("nonsense"))
		w.expectWebReady("False InvalidConfiguration", "nonsense")
		w.expectWebState("failing", "InvalidConfiguration")

		w.edit("web", clusterIP)
		w.Pass(settle)
		w.expectWebReady("")
		expect(w, "the count of load balancers", w.Metric("gce_reconciler_objects")+w.Metric("gce_reconciler_unhealthy_objects"), 0)
		for key := range w.service("web").Annotations {
			expect(w, "whether "+key+" is ours", strings.HasPrefix(key, "gce-reconciler.dev/"), false)
		}
		expect(w, "repairs of drift", w.Events("DriftRepaired"), nil)
	})
}

func TestANewZoneLeavesAServiceReady(t *testing.T) {
	run(t, func(w *world) {
		w.AddSettledNodes(w.AddVMs("pool", 1, "us-central1-a")...)
		w.start()
		w.create("web", internal)
		before := w.webReady()
		w.AddSettledNodes(w.AddVMs("more", 1, "us-central1-b")...)
		w.Pass(settle)
		expect(w, "the condition", w.webReady(), before)
		expect(w, "repairs of drift", w.Events("DriftRepaired"), nil)
	})
}

func TestAServiceNamesItsResources(t *testing.T) {
	eachShape(t, func(w *world, _ string) {
		var all []string
		for _, resource := range w.GCE.LoadBalancerResources() {
			all = append(all, path.Base(path.Dir(resource))+"/"+path.Base(resource))
		}
		slices.Sort(all)
		expect(w, "resources", strings.Split(w.service("web").Annotations["gce-reconciler.dev/resources"], ","), slices.Compact(all))
	})
}

func TestEveryWriteIsLoggedWithItsObjectCauseAndFields(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		lb := w.create("web")
		expect(w, "lines in the log", len(w.LoggedWrites()), w.GCE.Counts().Writes)
		w.Logs.TakeAll()

		w.change("web", sources("192.0.2.0/24"))
		w.AddSettledNodes(w.AddVMs("late", 1, "us-central1-a")...)
		w.Pass(settle)
		w.narrow(lb)
		w.Pass(nextRefresh)
		writes := slices.DeleteFunc(w.LoggedWrites(), func(write string) bool { return strings.Contains(write, "targetTags") })
		expect(w, "writes", writes, []string{
			"service/default/web update firewalls edit [sources: [0.0.0.0/0] -> [192.0.2.0/24]]",
			"service/default/web update targetPools hosts [members: [] -> [us-central1-a/late-00000]]",
			"service/default/web update firewalls drift [sources: [203.0.113.0/24] -> [192.0.2.0/24]]",
		})
	})
}

func TestARepairOfDriftIsAWarningWithBothValues(t *testing.T) {
	const reopened = "sources from [203.0.113.0/24] to [0.0.0.0/0]"
	for name, test := range map[string]struct {
		damage func(w *world, lb string)
		says   string
	}{
		"a narrowed rule": {(*world).narrow, reopened},
		"before an unrelated edit": {func(w *world, lb string) {
			w.narrow(lb)
			w.edit("web", annotate("example.com/note", "x"))
		}, reopened},
		"while no leader runs": {func(w *world, lb string) {
			w.stop()
			w.narrow(lb)
			w.launch()
		}, reopened},
		"a deleted rule": {func(w *world, lb string) { w.Must(w.GCE.ForwardingRules.Delete("", lb)) }, "was missing from GCE"},
		"a shared rule": {func(w *world, _ string) {
			w.editFirewall(w.sharedFirewall(), func(f *compute.Firewall) { f.Priority = 5 })
		}, "priority from [5] to [1000]"},
		"target tags": {func(w *world, lb string) {
			w.editFirewall("k8s-fw-"+lb, func(f *compute.Firewall) { f.TargetTags = []string{"other"} })
		}, "targetTags from [other] to [pool]"},
		"a member": {func(w *world, lb string) {
			members, err := w.GCE.PoolMembers(lb)
			w.Must(err)
			w.Must(w.GCE.SetPoolMembers(lb, members[1:]...))
		}, "missing members from [us-central1-a/pool-00000] to []"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.startWithNodes()
				test.damage(w, w.create("web"))
				w.Pass(nextRefresh)
				w.ExpectEvent("web", "DriftRepaired", test.says)
				expect(w, "repairs counted", w.Metric("gce_reconciler_drift_repairs_total"), 1)
				w.expectWebReady("True Serving")
			})
		})
	}
}

func (w *world) sharedFirewall() string {
	return w.GCE.HTTPHealthChecks.List("")[0].Name + "-http-hc"
}

func TestAReplacedSpotVMIsNoDrift(t *testing.T) {
	runIn(t, emulator.Config{Answers: emulator.Answers{DeletedVMsLeavePools: true}}, func(w *world) {
		vms := w.startWithNodes()
		w.create("web")
		w.create("db", internal)
		for _, vm := range vms {
			w.Must(w.GCE.ReplaceVM(vm.Zone, vm.Name))
			w.Pass(nextRefresh)
		}
		w.expectServed("web")
		expect(w, "repairs of drift", w.Events("DriftRepaired"), nil)
	})
}

func TestAStepThatStopsTrafficSaysSoFirst(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		w.startWithNodes()
		lb := w.create("web", kind)
		w.edit("web", ports(tcp(443)))
		w.awaitWrite("forwardingRules.delete", lb)
		w.ExpectEvent("web", "StoppingTraffic", w.ip("web"), "ports from [tcp:80] to [tcp:443]")
		expect(w, "lines in the log", w.Logs.FilterMessage("The next write to GCE stops traffic").Len(), 1)
		w.Pass(settle)
		w.ExpectEvent("web", "StoppingTraffic")
	})
}

func TestALoadBalancerThatCarriesNoTrafficIsDown(t *testing.T) {
	for reason, damage := range map[string]func(w *world, lb string, vms []emulator.VM){
		"NoForwardingRule": func(w *world, lb string, _ []emulator.VM) {
			w.GCE.ForwardingRules.SetQuota(0)
			w.Must(w.GCE.ForwardingRules.Delete("", lb))
		},
		"WrongPorts": func(w *world, _ string, _ []emulator.VM) {
			w.GCE.ForwardingRules.SetQuota(1)
			w.edit("web", ports(tcp(443)))
		},
		"NoFirewallRule": func(w *world, lb string, _ []emulator.VM) {
			w.GCE.Firewalls.SetQuota(0)
			w.Must(w.GCE.Firewalls.Delete("", "k8s-fw-"+lb))
		},
		"UnAvailableLoadBalancer": func(w *world, _ string, vms []emulator.VM) {
			for _, vm := range vms {
				w.Must(w.GCE.Instances.Delete(vm.Zone, vm.Name))
				w.DeleteNode(vm.Name)
			}
		},
	} {
		t.Run(reason, func(t *testing.T) {
			eachKind(t, func(w *world, kind edit) {
				vms := w.startWithNodes()
				damage(w, w.create("web", kind), vms)
				w.Pass(nextRefresh)
				w.expectWebState("down", reason)
				expect(w, "Ready", w.webReady().Status, "False")
			})
		})
	}
}
