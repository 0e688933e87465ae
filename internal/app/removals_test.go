package app

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/node/orphans"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

func TestWhenManyNodesVanishTheirRunningVMsLeaveAFewAtATime(t *testing.T) {
	for name, tc := range map[string]struct {
		config  emulator.Config
		restart bool
	}{"under a leader": {}, "between leaders": {restart: true}, "between leaders on a Shared VPC": {sharedVPC, true}} {
		t.Run(name, func(t *testing.T) {
			runCluster(t, tc.config, func(c *cluster) {
				vms, public, private := c.serve(200)
				expectLeft := func(least, most int) {
					t.Helper()
					inPool, inGroups := c.members(public, private)
					routes := len(c.GCE.Routes.In(c.GCE.Config().NetworkProject).List(""))
					if min(inPool, inGroups, routes) < least || max(inPool, inGroups, routes) > most {
						c.T.Errorf("%d pool members, %d group members and %d routes; want %d to %d of each", inPool, inGroups, routes, least, most)
					}
				}
				if tc.restart {
					c.stop()
				}
				// Three of the four zones lose all their Nodes.
				for i, vm := range vms {
					if i%4 > 0 {
						c.DeleteNode(vm.Name)
					}
				}
				if tc.restart {
					c.start()
				} else {
					c.Pass(testbed.Refresh)
				}
				expectLeft(180, 190)
				c.ExpectEvent("public", orphans.Reason, "restart their kubelets")
				warned := slices.DeleteFunc(c.Events(orphans.Reason), func(e testbed.Event) bool { return e.Object != "private" })
				expect(c, "Warnings about the emptying zones", len(warned), 3)
				for _, kind := range []string{"routes", "members"} {
					if paced := c.metric("gce_reconciler_paced_removals", kind); paced < 130 {
						t.Errorf("the metric has %v %s, want at least 130", paced, kind)
					}
				}
				c.Pass(40 * time.Minute)
				expectLeft(50, 50)
				expect(c, "backends", len(c.GCE.BackendServices.Get("", string(private)).Backends), 1)
			})
		})
	}
}

func TestNodesThatComeBackInTimeLoseNothingMore(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		vms, _, _ := c.serve(40)
		for _, vm := range vms[10:] {
			c.DeleteNode(vm.Name)
		}
		c.Pass(30 * time.Second)
		for i, vm := range vms[10:] {
			c.addRangedNode(vm, 10+i)
		}
		c.Pass(30 * time.Minute)
		c.expectRoutes(40)
		expect(c, "routes deleted", c.GCE.Counts().Of("routes.delete", ""), 2)
		expect(c, "paced removals", c.metric("gce_reconciler_paced_removals", "routes")+c.metric("gce_reconciler_paced_removals", "members"), 0)
	})
}

func TestVMsThatAreGoneStoppedOrExcludedLeaveAtOnce(t *testing.T) {
	for name, config := range map[string]emulator.Config{"one project": {}, "a Shared VPC": sharedVPC} {
		t.Run(name, func(t *testing.T) {
			runCluster(t, config, func(c *cluster) {
				vms, public, private := c.serve(40)
				for i, vm := range vms[10:] {
					switch i % 3 {
					case 0:
						c.Must(c.GCE.Instances.Delete(vm.Zone, vm.Name))
						c.DeleteNode(vm.Name)
					case 1:
						c.Must(c.GCE.SetStatus(vm.Zone, vm.Name, "TERMINATED"))
						c.DeleteNode(vm.Name)
					default:
						c.EditNode(vm.Name, func(node *corev1.Node) { node.Labels[corev1.LabelNodeExcludeBalancers] = "true" })
					}
				}
				c.Pass(15 * time.Second)
				inPool, inGroups := c.members(public, private)
				expect(c, "members", [2]int{inPool, inGroups}, [2]int{10, 10})
				c.expectRoutes(20)
				c.expectNoWarnings()
			})
		})
	}
}

func TestATagStaysOnTheRulesUntilItsVMsHaveLeft(t *testing.T) {
	runCluster(t, emulator.Config{}, func(c *cluster) {
		others := c.AddSettledNodes(c.AddVMs("gpu", 6)...)
		_, public, _ := c.serve(4)
		for _, vm := range others {
			c.DeleteNode(vm.Name)
		}
		c.Pass(30 * time.Second)
		expect(c, "tags", fmt.Sprint(c.firewall(public).TargetTags), "[gpu pool]")
		c.Pass(5 * time.Minute)
		expect(c, "tags in the end", fmt.Sprint(c.firewall(public).TargetTags), "[pool]")
	})
}
