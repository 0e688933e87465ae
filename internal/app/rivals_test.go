package app

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
)

func TestAFieldThatAnotherWriterKeepsChangingIsRepairedWithBackoffAndOneWarning(t *testing.T) {
	type world struct {
		*cluster
		vm              emulator.VM
		public, private names.LB
	}
	for name, tc := range map[string]struct {
		field string
		// spoil makes the rival's change, and reports whether there was anything to change.
		spoil func(world) bool
	}{
		"a Service's IP": {"status.loadBalancer", func(w world) bool {
			ours := w.service("public").Status.LoadBalancer.Ingress[0].IP != "192.0.2.1"
			if ours {
				service := w.service("public")
				service.Status.LoadBalancer.Ingress[0].IP = "192.0.2.1"
				_, err := w.Kube.CoreV1().Services("default").UpdateStatus(w.T.Context(), service, metav1.UpdateOptions{})
				w.Must(err)
			}
			return ours
		}},
		"a Service's finalizers": {"metadata.finalizers", func(w world) bool {
			ours := len(w.service("public").Finalizers) > 0
			if ours {
				w.editService("public", func(s *corev1.Service) { s.Finalizers = nil })
			}
			return ours
		}},
		"a Node's condition": {"NetworkUnavailable", func(w world) bool {
			ours := nodevm.Condition(w.Node(w.vm.Name), corev1.NodeNetworkUnavailable) != ""
			if ours {
				w.EditNode(w.vm.Name, func(n *corev1.Node) {
					n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
				})
			}
			return ours
		}},
		"the cluster ID": {"ingress-uid", func(w world) bool {
			ours := w.clusterID() != ""
			if ours {
				w.deleteClusterID()
			}
			return ours
		}},
		"a firewall rule's sources": {"firewalls/k8s-fw-", func(w world) bool {
			rule := w.firewall(w.public)
			ours := rule.SourceRanges[0] == "0.0.0.0/0"
			rule.SourceRanges = []string{"192.0.2.0/24"}
			w.Must(w.GCE.Firewalls.Put(rule))
			return ours
		}},
		"a firewall rule's tags": {"the target tags of", func(w world) bool {
			rule := w.firewall(w.public)
			ours := rule.TargetTags[0] == "pool"
			rule.TargetTags = []string{"theirs"}
			w.Must(w.GCE.Firewalls.Put(rule))
			return ours
		}},
		"a forwarding rule": {"forwardingRules/", func(w world) bool { return w.GCE.ForwardingRules.Delete("", string(w.public)) == nil }},
		"a pool's members": {"the members of targetPools/", func(w world) bool {
			inPool, _ := w.members(w.public, w.private)
			w.Must(w.GCE.SetPoolMembers(string(w.public)))
			return inPool > 0
		}},
		"a route": {"the route to 100.96.0.0/24", func(w world) bool {
			return w.GCE.Routes.Delete("", "shop-"+string(w.Node(w.vm.Name).UID)) == nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			runCluster(t, emulator.Config{}, func(c *cluster) {
				c.CacheOptions.Refresh = 2 * time.Second
				vms, public, private := c.serve(2)
				w := world{c, vms[0], public, private}
				repairs := -1
				for range 150 {
					if tc.spoil(w) {
						repairs++
					}
					c.Pass(time.Second)
				}
				if repairs < 4 || repairs > 10 {
					c.T.Errorf("%d repairs in 150 s, want 4 to 10", repairs)
				}
				warned := c.Events(rivals.Reason)
				if len(warned) != 1 || !strings.Contains(warned[0].Message, tc.field) {
					c.T.Errorf("want one Warning about %s, got %v", tc.field, warned)
				}
				expect(c, "Events that say that the IP has changed", len(c.Events("LoadBalancerIPChanged")), 0)

				c.Pass(3 * time.Minute)
				c.expectServed("public", "private")
				expect(c, "repaired once the rival has stopped", tc.spoil(w), true)
			})
		})
	}
}
