package loadbalancers_test

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

const sharedFirewall = "k8s-0123456789abcdef-node-http-hc"

func TestAdoptionWritesNothingToGCE(t *testing.T) {
	run(t, func(w *world) {
		cluster := w.AddIncumbentCluster()
		w.start()
		w.Pass(3 * testbed.Refresh)
		w.ExpectAdoption(cluster)
		expect(w, "Events", w.Events(""), nil)
		for _, service := range cluster.Services {
			expect(w, "IP", w.expectServed(service.Name), service.Status.LoadBalancer.Ingress[0].IP)
		}
	})
}

func TestSharedFirewallIsWidenedAtTheNextRealChange(t *testing.T) {
	run(t, func(w *world) {
		w.AddIncumbentCluster()
		w.start()
		expect(w, "destinations", w.GCE.Firewalls.Get("", sharedFirewall).DestinationRanges, []string{"198.18.200.1"})
		w.change("web", ports(tcp(8080)))
		expect(w, "destinations", w.GCE.Firewalls.Get("", sharedFirewall).DestinationRanges, nil)
		w.expectRest()
	})
}

func TestAdoptedIPsSurviveNewRules(t *testing.T) {
	run(t, func(w *world) {
		cluster := w.AddIncumbentCluster()
		w.start()
		for _, service := range cluster.Services {
			w.edit(service.Name, ports(tcp(9000), udp(9000)))
		}
		w.Pass(settle)
		for _, service := range cluster.Services {
			expect(w, "IP", w.expectServed(service.Name), service.Status.LoadBalancer.Ingress[0].IP)
		}
		for _, service := range cluster.Services {
			w.remove(service.Name)
		}
		w.Pass(settle)
		w.expectLeft("addresses/reserved-by-user")
	})
}

func TestDenyRuleIsKeptUntilItsServiceGoes(t *testing.T) {
	run(t, func(w *world) {
		cluster := w.AddIncumbentCluster()
		lb := names.Of(w.service("web").UID)
		allow := w.GCE.Firewalls.Get("", lb.TrafficFirewall())
		allow.Priority = 999
		w.Must(w.GCE.Firewalls.Put(allow, &compute.Firewall{
			Name: lb.DenyFirewall(), Description: allow.Description, Priority: 1000, TargetTags: allow.TargetTags,
			Denied: []*compute.FirewallDenied{{IPProtocol: "all"}}, SourceRanges: []string{"0.0.0.0/0"}, DestinationRanges: allow.DestinationRanges,
		}))
		w.start()
		w.ExpectAdoption(cluster)

		w.Must(w.GCE.Firewalls.Delete("", lb.TrafficFirewall()))
		w.Pass(testbed.Refresh)
		expect(w, "priority of the new rule", w.GCE.Firewalls.Get("", lb.TrafficFirewall()).Priority, 999)
		w.remove("web")
		w.Pass(settle)
		expect(w, "deny rule", w.GCE.Firewalls.Get("", lb.DenyFirewall()), nil)
	})
}

// Rolling back is safe only if we would have made the very same resources.
func TestWhatWeCreateIsWhatTheIncumbentCreates(t *testing.T) {
	run(t, func(w *world) {
		cluster := w.AddIncumbentNodes()
		w.Must(w.GCE.Addresses.Put(&compute.Address{Name: "reserved-by-user", Address: "198.18.200.1"}))
		for _, service := range cluster.Services {
			service.Finalizers, service.Status = nil, corev1.ServiceStatus{}
			_, err := w.Kube.CoreV1().Services("default").Create(t.Context(), &service, metav1.CreateOptions{})
			w.Must(err)
		}
		w.start()

		var ips []string
		for _, service := range cluster.Services {
			ips = append(ips, service.Status.LoadBalancer.Ingress[0].IP, w.expectServed(service.Name))
			expect(w, "finalizers", slices.Sorted(slices.Values(w.service(service.Name).Finalizers)), service.Finalizers)
		}
		ours := slices.DeleteFunc(w.GCE.LoadBalancerResources(), func(p string) bool { return strings.Contains(p, "/addresses/") })
		theirs := slices.DeleteFunc(slices.Sorted(maps.Keys(cluster.Resources)), func(p string) bool {
			return strings.Contains(p, "/addresses/") || strings.Contains(p, "/routes/")
		})
		expect(w, "resources", ours, theirs)
		for _, resource := range theirs {
			w.expectFields(resource, strings.NewReplacer(ips...).Replace(string(cluster.Resources[resource])))
		}
	})
}

// expectFields checks that a resource has every field of the body, with lists in any order.
func (w *world) expectFields(resource, body string) {
	w.T.Helper()
	var want, got map[string]json.RawMessage
	w.Must(json.Unmarshal([]byte(body), &want))
	reply, err := w.GCE.Client().Get(emulator.Endpoint + resource)
	w.Must(err)
	defer reply.Body.Close()
	w.Must(json.NewDecoder(reply.Body).Decode(&got))
	for field, value := range want {
		if field != "fingerprint" && (field != "destinationRanges" || path.Base(resource) != sharedFirewall) {
			expect(w, resource+" "+field, missingWords(value, got[field]), nil)
		}
	}
}

// missingWords returns the strings and numbers of want that got lacks. GCE adds defaults, so it may have more.
func missingWords(want, got json.RawMessage) []string {
	words := regexp.MustCompile(`"(\\.|[^"])*"|\w+`)
	have := words.FindAllString(string(got), -1)
	return slices.DeleteFunc(words.FindAllString(string(want), -1), func(word string) bool { return slices.Contains(have, word) })
}
