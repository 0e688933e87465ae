package loadbalancers_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

// chapter is one change in the life of the Service "web".
type chapter struct {
	name string
	act  func(*world)
	// newIP means that the change asks for another IP.
	newIP bool
}

func editing(name string, edits ...edit) chapter {
	return chapter{name: name, act: func(w *world) { w.edit("web", edits...) }}
}

func moving(name string, edits ...edit) chapter {
	c := editing(name, edits...)
	c.newIP = true
	return c
}

// lifeOf goes through every kind of change, and ends as the other kind of load balancer.
func lifeOf(kind, other edit, reservedIP string, particular ...chapter) []chapter {
	return slices.Concat([]chapter{
		{name: "create", act: func(w *world) { w.become([]edit{kind}) }, newIP: true},
		editing("another port", ports(tcp(443))),
		editing("TCP to UDP", ports(udp(443))),
		editing("add a protocol", ports(tcp(443), udp(443))),
		editing("other ports of both", ports(tcp(53), udp(53))),
		editing("drop the first protocol", ports(tcp(53))),
		editing("affinity, policy and sources", sticky, local, sourceRanges("192.0.2.0/24")),
		{name: "outside edits", act: (*world).tamper},
		{name: "Nodes come and go", act: (*world).churnNodes},
		editing("back to the Cluster policy", clusterPolicy),
	}, particular, []chapter{
		moving("a requested IP", requestIP(reservedIP)),
		moving("the other kind", requestIP(""), other),
	})
}

// tamper makes the edits whose repair has to take something out of a resource.
func (w *world) tamper() {
	for _, rule := range w.GCE.Firewalls.List("") {
		rule.Disabled, rule.TargetTags, rule.TargetServiceAccounts = true, nil, []string{"other@example.com"}
		w.Must(w.GCE.Firewalls.Put(rule))
	}
	for _, check := range w.GCE.HealthChecks.List("") {
		check.Type, check.HttpHealthCheck, check.TcpHealthCheck = "TCP", nil, &compute.TCPHealthCheck{}
		w.Must(w.GCE.HealthChecks.Put(check))
	}
	w.Pass(testbed.Refresh)
}

// churnNodes replaces the only VM of one zone, deletes that of another, and adds one in a third.
func (w *world) churnNodes() {
	vms := w.GCE.Instances.List("")
	w.Must(w.GCE.ReplaceVM(zoneA, vms[0].Name))
	w.Must(w.GCE.Instances.Delete("us-central1-b", vms[1].Name))
	w.DeleteNode(vms[1].Name)
	w.AddSettledNodes(w.AddVMs("later", 1, "us-central1-c")...)
	w.Pass(testbed.Refresh)
}

// forgetAddress leaves the IP ephemeral, as cloud-provider-gcp does. Two rules cannot share such an IP.
func (w *world) forgetAddress() {
	if len(w.GCE.ForwardingRules.List("")) != 1 {
		return
	}
	for _, address := range w.GCE.Addresses.List("") {
		if address.Name != "theirs" {
			w.Must(w.GCE.Addresses.Delete("", address.Name))
		}
	}
	w.Pass(testbed.Refresh)
}

// runUnder is runIn with the configuration's own timing, and only the permissions of our role.
func runUnder(t *testing.T, config emulator.Config, test func(*world)) {
	t.Helper()
	role, err := os.ReadFile("../../../deploy/iam-role.yaml")
	if err != nil {
		t.Fatal(err)
	}
	testbed.Run(t, config, func(b *testbed.Bed) {
		b.Must(b.GCE.GrantRole(role))
		test(&world{Bed: b})
	})
}

// timeForAChange is ample for any one change under a configuration.
func timeForAChange(config emulator.Config) time.Duration {
	if config.Latency.Realistic {
		return 10 * time.Minute
	}
	return settle
}

// live returns what was in GCE after each chapter. With ephemeral, each chapter
// starts from an IP that is not reserved.
func live(t *testing.T, config emulator.Config, life []chapter, ephemeral bool) (outlines [][]string) {
	config.Zones = []string{zoneA, "us-central1-b", "us-central1-c"}
	runUnder(t, config, func(w *world) {
		w.Must(w.GCE.Subnetworks.Put(&compute.Subnetwork{Name: "other", IpCidrRange: "172.16.0.0/24"}))
		w.Must(w.GCE.Addresses.Put(&compute.Address{Name: "theirs", Address: "198.18.200.1"}))
		id := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "ingress-uid"}, Data: map[string]string{"uid": "0123456789abcdef"},
		}
		_, err := w.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(t.Context(), id, metav1.CreateOptions{})
		w.Must(err)
		w.AddSettledNodes(w.AddVMs("pool", 2, zoneA, "us-central1-b")...)
		w.start()
		var ip string
		for _, c := range life {
			w.T.Log("chapter:", c.name)
			if ephemeral {
				w.forgetAddress()
			}
			c.act(w)
			w.Pass(timeForAChange(config))
			before := ip
			ip = w.expectServed("web")
			expect(w, "whether the IP changed", ip != before, c.newIP)
			outlines = append(outlines, w.outline())
			if w.T.Failed() {
				w.T.FailNow()
			}
		}
		w.expectRest()
		w.remove("web")
		w.Pass(timeForAChange(config))
		expect(w, "the Service", w.service("web"), nil)
		w.expectLeft("addresses/theirs")
	})
	return outlines
}

var quick = emulator.Latency{Base: 30 * time.Millisecond, Operation: time.Second}

// underEachAnswer runs a test with each switch flipped alone, and then with the
// realistic timing: once with no switch, once with all, and with random ones.
func underEachAnswer(t *testing.T, test func(*testing.T, emulator.Config)) {
	parse := func(names ...string) emulator.Answers {
		answers, err := emulator.ParseAnswers(names...)
		if err != nil {
			t.Fatal(err)
		}
		return answers
	}
	configs := map[string]emulator.Config{
		"realistic":     {Latency: emulator.RealisticLatency(1)},
		"realistic-all": {Latency: emulator.RealisticLatency(2), Answers: parse(emulator.AnswerNames()...)},
	}
	for seed := range uint64(2) {
		answers := emulator.RandomAnswers(rand.New(rand.NewPCG(seed, 0)))
		configs[fmt.Sprint("realistic-random-", seed)] = emulator.Config{Latency: emulator.RealisticLatency(3 + seed), Answers: answers}
	}
	for _, name := range emulator.AnswerNames() {
		configs[name] = emulator.Config{Latency: quick, Answers: parse(name)}
	}
	for name, config := range configs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, config)
		})
	}
}

func TestEveryChangeEndsTheSameWhateverGCEAnswers(t *testing.T) {
	externalLife := lifeOf(external, internal, "198.18.200.1",
		moving("another tier", annotate(tier, "Standard")),
		moving("the first tier", annotate(tier, "Premium")))
	internalLife := lifeOf(internal, external, "172.16.0.77",
		editing("global access", annotate(globalAccess, "true")),
		editing("a shared backend service", annotate(share, "true")),
		editing("its own again", annotate(share, "false")),
		moving("another subnet", annotate(subnet, "other")))
	// An external IP is the same once promoted as if it had been reserved. An internal one is not.
	for name, c := range map[string]struct {
		life      []chapter
		ephemeral bool
	}{
		"external-ephemeral": {externalLife, true},
		"internal-ephemeral": {internalLife, true},
		"internal-reserved":  {internalLife, false},
	} {
		t.Run(name, func(t *testing.T) {
			usual := live(t, emulator.Config{Latency: quick}, c.life, c.ephemeral)
			underEachAnswer(t, func(t *testing.T, config emulator.Config) {
				for i, outline := range live(t, config, c.life, c.ephemeral) {
					if diff := cmp.Diff(usual[i], outline); diff != "" {
						t.Fatalf("GCE after %q (-usual +got):\n%s", c.life[i].name, diff)
					}
				}
			})
		})
	}
}

func TestAdoptionWritesNothingAndKeepsIPsWhateverGCEAnswers(t *testing.T) {
	underEachAnswer(t, func(t *testing.T, config emulator.Config) {
		runUnder(t, config, func(w *world) {
			cluster := w.AddIncumbentCluster()
			w.start()
			w.Pass(testbed.Refresh)
			w.ExpectAdoption(cluster)
			for _, service := range cluster.Services {
				w.edit(service.Name, ports(tcp(9000), udp(9000)))
			}
			w.Pass(timeForAChange(config))
			for _, service := range cluster.Services {
				expect(w, "IP", w.expectServed(service.Name), service.Status.LoadBalancer.Ingress[0].IP)
			}
			for _, service := range cluster.Services {
				w.remove(service.Name)
			}
			w.Pass(timeForAChange(config))
			w.expectLeft("addresses/reserved-by-user")
		})
	})
}
