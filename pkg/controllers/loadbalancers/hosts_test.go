package loadbalancers_test

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

const firstZone, secondZone = "us-central1-a", "us-central1-b"

// balanceElsewhere puts VMs of one zone behind somebody else's backend service.
func (w *world) balanceElsewhere(vms ...emulator.VM) {
	w.T.Helper()
	const name = "theirs"
	zone := vms[0].Zone
	var members []string
	for _, vm := range vms {
		members = append(members, vm.Name)
	}
	w.Must(w.GCE.InstanceGroups.Put(&compute.InstanceGroup{Name: name, Zone: zone}))
	w.Must(w.GCE.SetGroupMembers(zone, name, members...))
	w.Must(w.GCE.HealthChecks.Put(&compute.HealthCheck{Name: name, Type: "HTTP", HttpHealthCheck: &compute.HTTPHealthCheck{Port: 80}}))
	w.Must(w.GCE.BackendServices.Put(&compute.BackendService{
		Name: name, LoadBalancingScheme: "INTERNAL", Protocol: "TCP",
		HealthChecks: []string{w.GCE.HealthChecks.Get("", name).SelfLink},
		Backends:     []*compute.Backend{{Group: w.GCE.InstanceGroups.Get(zone, name).SelfLink}},
	}))
}

// expectServedBy is expectServed, and follows the rule to the VMs.
func (w *world) expectServedBy(name string, vms ...emulator.VM) {
	w.T.Helper()
	w.expectServed(name)
	var got, want []string
	for _, vm := range vms {
		want = append(want, vm.Name)
	}
	if rule := w.rule(string(names.Of(w.service(name).UID))); rule.BackendService == "" {
		members, err := w.GCE.PoolMembers(path.Base(rule.Target))
		w.Must(err)
		for _, member := range members {
			got = append(got, path.Base(member))
		}
	} else {
		for _, backend := range w.GCE.BackendServices.Get("", path.Base(rule.BackendService)).Backends {
			members, err := w.GCE.GroupMembers(path.Base(path.Dir(path.Dir(backend.Group))), path.Base(backend.Group))
			w.Must(err)
			got = append(got, members...)
		}
	}
	expect(w, "the VMs behind "+name, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// GCE refuses whichever comes second: the VM's addition to our group, or the group's to a backend service.
func TestVMsBehindAnotherLoadBalancerAreLeftOutInEveryOrder(t *testing.T) {
	type cast struct {
		shape        edit
		free, theirs []emulator.VM
	}
	orders := map[string]struct {
		theirZone string
		play      func(*world, cast)
	}{
		"the Nodes come before the Service": {firstZone, func(w *world, c cast) {
			w.AddSettledNodes(slices.Concat(c.free, c.theirs)...)
			w.create("db", internal, c.shape)
		}},
		"they are the only Nodes of their zone": {secondZone, func(w *world, c cast) {
			w.AddSettledNodes(slices.Concat(c.free, c.theirs)...)
			w.create("db", internal, c.shape)
		}},
		"they join a group that is a backend": {firstZone, func(w *world, c cast) {
			w.AddSettledNodes(c.free[0])
			w.create("db", internal, c.shape)
			w.AddSettledNodes(slices.Concat(c.free[1:], c.theirs)...)
		}},
		"they join in a new zone": {secondZone, func(w *world, c cast) {
			w.AddSettledNodes(c.free...)
			w.create("db", internal, c.shape)
			w.AddSettledNodes(c.theirs...)
		}},
		"the Service was external": {firstZone, func(w *world, c cast) {
			w.AddSettledNodes(slices.Concat(c.free, c.theirs)...)
			w.create("db", c.shape)
			w.change("db", internal)
		}},
		"the leader changes while the group is full and no backend": {firstZone, func(w *world, c cast) {
			w.AddSettledNodes(slices.Concat(c.free, c.theirs)...)
			w.GCE.Inject(emulator.Fault{Method: "regionBackendServices.insert", Status: http.StatusServiceUnavailable})
			w.create("db", internal, c.shape)
			w.expectProblem("db", "GCEError", "regionBackendServices.insert")
			w.stop()
			w.GCE.ClearFaults()
			w.start()
		}},
	}
	shapes := map[string]edit{"own": local, "shared": annotate("cloud.google.com/load-balancer-backend-share", "true")}
	for order, o := range orders {
		for shapeName, shape := range shapes {
			for _, count := range []int{1, 5} {
				t.Run(fmt.Sprintf("%s/%s backend service/%d", order, shapeName, count), func(t *testing.T) {
					run(t, func(w *world) {
						c := cast{shape, w.AddVMs("pool", 3, firstZone), w.AddVMs("master", count, o.theirZone)}
						w.balanceElsewhere(c.theirs...)
						w.start()
						o.play(w, c)
						w.Pass(time.Minute)
						w.expectServedBy("db", c.free...)
						for _, vm := range c.theirs {
							w.ExpectEvent(vm.Name, "NotInInstanceGroup", "at most one load-balanced instance group")
						}

						// They are tried again now and then, which must harm nothing.
						w.Pass(12 * time.Minute)
						w.expectServedBy("db", c.free...)
						expect(w, "Events about another writer", w.Events("ConflictingWriter"), nil)

						w.Must(w.GCE.BackendServices.Delete("", "theirs"))
						w.Pass(11 * time.Minute)
						w.expectServedBy("db", slices.Concat(c.free, c.theirs)...)
					})
				})
			}
		}
	}
}

func TestAServiceIsToldIfEveryVMIsBehindAnotherLoadBalancer(t *testing.T) {
	run(t, func(w *world) {
		free, theirs := w.AddSettledNodes(w.AddVMs("pool", 1, firstZone)...), w.AddVMs("master", 2, firstZone)
		w.balanceElsewhere(theirs...)
		w.start()
		w.create("db", internal)
		w.AddSettledNodes(theirs...)
		w.DeleteNode(free[0].Name)
		w.Pass(time.Minute)
		w.expectProblem("db", "GCEError", "at most one load-balanced instance group")

		w.AddSettledNodes(free...)
		w.Pass(settle)
		w.expectServedBy("db", free...)
	})
}

func TestNewTagsOnReadOnlyFirewallsAreAskedForUntilTheyAreSet(t *testing.T) {
	rules := func(w *world) []*compute.Firewall { return w.GCE.Firewalls.In("host").List("") }
	remedies := map[string]func(*world){
		"the right is granted and the Service edited": func(w *world) {
			w.GCE.ClearFaults()
			w.change("web", annotate("example.com/retry", "1"))
		},
		"the right is granted": func(w *world) {
			w.GCE.ClearFaults()
			w.Pass(time.Hour)
		},
		"the administrator sets them": func(w *world) {
			for _, rule := range rules(w) {
				rule.TargetTags = []string{"gpu", "pool"}
				w.Must(w.GCE.Firewalls.In("host").Put(rule))
			}
			w.Pass(testbed.Refresh)
		},
	}
	for remedyName, remedy := range remedies {
		for kindName, kind := range map[string]edit{"external": external, "internal": internal} {
			for policyName, policy := range map[string]edit{"Cluster": clusterPolicy, "Local": local} {
				t.Run(remedyName+"/"+kindName+"/"+policyName, func(t *testing.T) {
					runIn(t, emulator.Config{NetworkProject: "host"}, func(w *world) {
						vms := w.startWithNodes()
						w.create("web", kind, policy)
						w.GCE.Inject(emulator.Fault{Method: "firewalls.*", WritesOnly: true, Status: http.StatusForbidden})
						vms = append(vms, w.AddSettledNodes(w.AddVMs("gpu", 1, firstZone)...)...)
						w.Pass(settle)
						expectAsked := func() {
							w.T.Helper()
							expect(w, "firewall rules", len(rules(w)), 2)
							for _, rule := range rules(w) {
								w.expectProblem("web", "LoadBalancerManualChange", "update "+rule.Name+" --target-tags=gpu,pool ")
							}
						}
						expectAsked()
						var warned string
						for _, event := range w.Events("LoadBalancerManualChange") {
							expect(w, "the Event's type", event.Type, corev1.EventTypeWarning)
							warned += event.Message
						}
						expect(w, "commands in Events", strings.Count(warned, "--target-tags=gpu,pool "), 2)
						expect(w, "Events about another writer", w.Events("ConflictingWriter"), nil)

						// Neither an edit nor a new leader may lose the request.
						w.change("web", annotate("example.com/retry", "0"))
						expectAsked()
						w.stop()
						w.start()
						expectAsked()

						remedy(w)
						w.expectServedBy("web", vms...)
						for _, rule := range rules(w) {
							expect(w, "the tags of "+rule.Name, rule.TargetTags, []string{"gpu", "pool"})
						}
					})
				})
			}
		}
	}
}

func TestAFailingCallAboutHostsReachesTheConditionWithinAMinute(t *testing.T) {
	calls := []struct {
		method string
		kind   edit
		write  bool
	}{
		{"targetPools.addInstance", external, true},
		{"targetPools.removeInstance", external, true},
		{"instanceGroups.addInstances", internal, true},
		{"instanceGroups.removeInstances", internal, true},
		{"firewalls.patch", external, true},
		{"instances.*", external, false},
		{"instances.*", internal, false},
		{"instanceGroups.listInstances", internal, false},
	}
	faults := map[string]emulator.Fault{
		"503":       {Status: http.StatusServiceUnavailable},
		"403":       {Status: http.StatusForbidden},
		"throttled": {Throttle: true},
	}
	writeFaults := map[string]emulator.Fault{
		"400":       {Status: http.StatusBadRequest},
		"not ready": {Status: http.StatusBadRequest, Reason: "resourceNotReady"},
		"operation": {OperationError: "INTERNAL_ERROR", DelayOperation: 10 * time.Second},
	}
	for _, call := range calls {
		all := maps.Clone(faults)
		if call.write {
			maps.Copy(all, writeFaults)
		}
		for faultName, fault := range all {
			t.Run(call.method+"/"+faultName, func(t *testing.T) {
				run(t, func(w *world) {
					vms := w.AddSettledNodes(w.AddVMs("pool", 2, firstZone)...)
					w.start()
					w.create("api", call.kind)
					w.create("web", call.kind)
					w.Pass(5 * time.Minute) // A new leader is patient with slow reads.

					fault.Method = call.method
					w.GCE.Inject(fault)
					// A VM that has been replaced is the one reason to read a group again at once.
					if call.method == "instanceGroups.listInstances" {
						w.Must(w.GCE.ReplaceVM(firstZone, vms[1].Name))
						w.Pass(testbed.Refresh)
					}
					w.EditNode(vms[0].Name, func(node *corev1.Node) { node.Labels[corev1.LabelNodeExcludeBalancers] = "true" })
					vms = append(vms[1:], w.AddSettledNodes(w.AddVMs("gpu", 1, firstZone)...)...)
					w.Pass(time.Minute)
					reason, named := "GCEError", strings.TrimSuffix(call.method, "*")
					if fault.Throttle {
						reason, named = "Waiting", "GCE"
					}
					w.expectProblem("api", reason, named)
					w.expectProblem("web", reason, named)

					if fault.Throttle {
						w.Pass(3 * time.Minute) // The calls that GCE does not throttle get their share, and end.
					}
					w.ResetCounts()
					w.Pass(3 * time.Minute)
					w.expectProblem("web", reason, named)
					expect(w, "writes to Kubernetes while nothing changes", w.KubeWrites(), nil)

					w.GCE.ClearFaults()
					w.Pass(11 * time.Minute)
					w.expectServedBy("api", vms...)
					w.expectServedBy("web", vms...)
				})
			})
		}
	}
}

func TestANewServiceIsToldThatTheVMsCannotBeListed(t *testing.T) {
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusForbidden} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			eachKind(t, func(w *world, kind edit) {
				w.GCE.Inject(emulator.Fault{Method: "instances.*", Status: status})
				vms := w.startWithNodes()
				w.add("web", kind)
				for _, wait := range []time.Duration{30 * time.Second, 30 * time.Second, 5 * time.Minute} {
					w.Pass(wait)
					w.expectProblem("web", "GCEError", "instances.")
				}

				w.GCE.ClearFaults()
				w.Pass(5 * time.Minute)
				w.expectServedBy("web", vms...)
			})
		})
	}
}

func TestAServiceIsToldThatTheGroupOfAZoneWithoutNodesCannotBeRead(t *testing.T) {
	run(t, func(w *world) {
		vms := w.startWithNodes()
		w.create("db", internal)
		w.stop()
		w.DeleteNode(vms[0].Name)
		w.GCE.Inject(emulator.Fault{Method: "instanceGroups.*", Location: vms[0].Zone, Status: http.StatusServiceUnavailable})
		w.start()
		w.expectProblem("db", "GCEError", "instanceGroups.")

		w.GCE.ClearFaults()
		w.Pass(5 * time.Minute)
		w.expectServedBy("db", vms[1:]...)
	})
}

func TestABriefFailureAboutHostsLeavesTheConditionAlone(t *testing.T) {
	eachKind(t, func(w *world, kind edit) {
		vms := w.startWithNodes()
		w.create("web", kind)
		w.ResetCounts()
		w.GCE.Inject(emulator.Fault{Method: "*.addInstance*", Count: 2, Status: http.StatusServiceUnavailable})
		vms = append(vms, w.AddSettledNodes(w.AddVMs("late", 1, firstZone)...)...)
		w.Pass(2 * time.Minute)
		w.expectServedBy("web", vms...)
		expect(w, "attempts", w.GCE.Counts().Of("*.addInstance*", ""), 3)
		expect(w, "writes to Kubernetes", w.KubeWrites(), nil)
	})
}

func TestAServiceIsNotToldThatThereAreNoNodesWhileTheFirstOnesVMIsRead(t *testing.T) {
	run(t, func(w *world) {
		w.create("earlier")
		w.start()
		w.ResetCounts()
		w.GCE.Inject(emulator.Fault{Method: "instances.*", Delay: 1900 * time.Millisecond})
		w.AddSettledNodes(w.AddVMs("pool", 1)...)
		w.create("web")
		w.expectServed("web")
		for _, event := range w.Events("UnAvailableLoadBalancer") {
			t.Errorf("a false Warning: %v", event)
		}
	})
}
