package loadbalancers_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

func dropFinalizers(s *corev1.Service) { s.Finalizers = nil }

func TestALoadBalancerGoesAlthoughItsFinalizersWereDropped(t *testing.T) {
	for name, retire := range map[string]func(*world){
		"with its type": func(w *world) { w.edit("web", clusterIP, dropFinalizers) },
		"with its type, while no leader runs": func(w *world) {
			w.stop()
			w.edit("web", clusterIP, dropFinalizers)
			w.launch()
		},
		"just before the Service was deleted": func(w *world) {
			w.StallWatches("services", time.Second)
			w.edit("web", dropFinalizers)
			w.remove("web")
		},
		"while it was being deleted": func(w *world) {
			w.remove("web")
			w.Pass(500 * time.Millisecond)
			w.edit("web", dropFinalizers)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(w *world, kind edit) {
				w.startWithNodes()
				w.create("web", kind)
				retire(w)
				w.Pass(settle)
				w.expectLeft()
			})
		})
	}
}

func TestAChangeOfKindThatDropsTheFinalizersLeavesNothingOfTheOldKind(t *testing.T) {
	for name, kinds := range map[string][2]edit{"to internal": {external, internal}, "to external": {internal, external}} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", restart ", restart), func(t *testing.T) {
				var usual []string
				c := transition{from: []edit{kinds[0]}, to: []edit{kinds[1]}}
				c.begin(t, func(w *world, _ string) {
					w.Pass(settle)
					usual = w.outline()
				})
				c.prepare(t, func(*world) {}, func(w *world, _ string) {
					if restart {
						w.stop()
					}
					w.edit("web", kinds[1], dropFinalizers)
					if restart {
						w.launch()
					}
					w.Pass(settle)
					expect(w, "resources", w.outline(), usual)
				})
			})
		}
	}
}

func TestAnAddressThatTheSpecPinsOutlivesItsService(t *testing.T) {
	run(t, func(w *world) {
		w.startWithNodes()
		lb := w.create("web")
		ip := w.ip("web")
		w.change("web", requestIP(ip))
		w.remove("web")
		w.Pass(settle)
		expect(w, "the Service", w.service("web"), nil)
		w.expectLeft("addresses/" + lb)
		w.ExpectEvent("web", "AddressKept", ip, "gcloud compute addresses delete "+lb)

		w.create("web", requestIP(ip))
		expect(w, "IP", w.expectServed("web"), ip)
	})
}

func TestAnInternalAddressThatServicesShareGoesWithItsLastUser(t *testing.T) {
	for _, order := range [][]string{{"a", "b", "c"}, {"b", "a", "c"}, {"c", "b", "a"}} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(order, ", restart ", restart), func(t *testing.T) {
				run(t, func(w *world) {
					w.startWithNodes()
					for i, name := range []string{"a", "b", "c"} {
						w.create(name, internal, requestIP("10.0.7.7"), ports(tcp(80+int32(i))))
					}
					for i, name := range order {
						for _, left := range order[i:] {
							expect(w, "IP", w.expectServed(left), "10.0.7.7")
						}
						if restart {
							w.stop()
							w.launch()
						}
						w.remove(name)
						w.Pass(settle)
						expect(w, "the Service "+name, w.service(name), nil)
					}
					w.expectLeft()
				})
			})
		}
	}
}

func TestAnInternalAddressGoesWhenAllItsUsersGoAtOnce(t *testing.T) {
	for name, leave := range map[string]func(*world, string){
		"deleted": func(w *world, name string) { w.remove(name) },
		"moved":   func(w *world, name string) { w.edit(name, requestIP(""), external) },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.startWithNodes()
				all := []string{"a", "b", "c"}
				for i, name := range all {
					w.create(name, internal, requestIP("10.0.7.7"), ports(tcp(80+int32(i))))
				}
				for _, name := range all {
					leave(w, name)
				}
				w.Pass(3 * settle)
				for _, address := range w.GCE.Addresses.List("") {
					if address.Address == "10.0.7.7" {
						w.T.Errorf("address %s is left", address.Name)
					}
				}
			})
		})
	}
}

func TestNothingLeaksHoweverLongADeadLeadersOperationTakes(t *testing.T) {
	for name, c := range map[string]struct {
		operation time.Duration
		mayList   bool
	}{
		"half a minute":                          {30 * time.Second, true},
		"twenty minutes":                         {20 * time.Minute, true},
		"four minutes, with no right to list it": {4 * time.Minute, false},
	} {
		t.Run(name, func(t *testing.T) {
			for _, kind := range []edit{external, internal} {
				for n, killed := 1, true; killed && !t.Failed(); n++ {
					transition{to: []edit{kind}}.prepare(t, func(*world) {}, func(w *world, _ string) {
						if !c.mayList {
							w.GCE.Inject(emulator.Fault{Method: "*Operations.list", Status: 403})
						}
						// Only the last writes before the leader's death are slow.
						slow := w.GCE.Inject(emulator.Fault{WritesOnly: true, Skip: n - 1, DelayOperation: c.operation})
						w.become([]edit{kind})
						w.Pass(15 * time.Second)
						if killed = w.GCE.Fired(slow) > 0; !killed {
							return
						}
						w.stop()
						w.GCE.ClearFaults(slow)
						w.become(nil)
						w.launch()
						w.Pass(c.operation + 6*time.Minute)
						w.expectCleanEnd()
					})
				}
			}
		})
	}
}

func TestAnyOnePartLeadsANewLeaderToAServiceThatLostItsTypeAndFinalizers(t *testing.T) {
	for name, refused := range map[string]string{"a firewall rule": "firewalls.delete", "a health check": "*ealthChecks.delete"} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(w *world, kind edit) {
				w.startWithNodes()
				lb := w.create("web", kind, local)
				w.GCE.Inject(emulator.Fault{Method: refused, Status: 400})
				w.change("web", clusterIP)
				w.stop()
				w.edit("web", dropFinalizers)
				w.GCE.ClearFaults()
				w.start()
				for _, resource := range w.GCE.LoadBalancerResources() {
					if strings.Contains(resource, lb) {
						w.T.Errorf("%s is left", resource)
					}
				}
			})
		})
	}
}
