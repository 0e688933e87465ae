package loadbalancers_test

import (
	"flag"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
)

var stride = flag.Int("stride", 6, "try every nth of the deaths and refusals that each need a run of their own; 1 tries them all")

// transition takes the Service "web" from one state to another. A nil state means that there is no Service.
type transition struct {
	name     string
	from, to []edit
	// newIP means that the change asks for another IP, or for none.
	newIP bool
	// adopted means that the IP is ephemeral, as cloud-provider-gcp leaves it.
	adopted bool
	// backendServices runs it with --lb-backend-services, on a dual-stack subnet.
	backendServices bool
	answers         emulator.Answers
}

func transitionsOf(kind, other edit, reservedIP string, extra ...transition) []transition {
	both := ports(tcp(80), udp(80))
	extra = append(extra,
		transition{name: "ClusterIP", to: []edit{clusterIP}, newIP: true},
		transition{name: "ports", to: []edit{ports(tcp(443))}},
		transition{name: "TCP to UDP", to: []edit{ports(udp(80))}},
		transition{name: "add a protocol", to: []edit{both}},
		transition{name: "affinity", to: []edit{sticky}},
		transition{name: "to Local", to: []edit{local}},
		transition{name: "to Cluster", from: []edit{local}},
		transition{name: "sources", to: []edit{sourceRanges("192.0.2.0/24")}},
		transition{name: "requested IP", to: []edit{requestIP(reservedIP)}, newIP: true},
		transition{name: "other kind", to: []edit{other}, newIP: true},
	)
	var list []transition
	add := func(prefix string, c transition, base ...edit) {
		c.name, c.from, c.to = prefix+c.name, slices.Concat(base, c.from), slices.Concat(base, c.to)
		list = append(list, c)
	}
	for _, c := range extra {
		add("", c, kind)
		if c.newIP || c.name == "affinity" {
			add("two protocols, ", c, kind, both)
		}
		c.adopted = true
		add("adopted, ", c, kind)
	}
	add("", transition{name: "drop the second protocol", from: []edit{both}}, kind)
	add("", transition{name: "drop the first protocol", from: []edit{both}, to: []edit{ports(udp(80))}}, kind)
	add("two protocols, ", transition{name: "ports", from: []edit{both}, to: []edit{ports(tcp(53), udp(53))}}, kind)
	return append(list,
		transition{name: "create", to: []edit{kind}, newIP: true},
		transition{name: "two protocols, create", to: []edit{kind, both, local}, newIP: true},
		transition{name: "delete", from: []edit{kind, local}, newIP: true},
		transition{name: "adopted, delete", from: []edit{kind}, newIP: true, adopted: true},
	)
}

// backendServiceTransitions are fewer, since most of the planner is the same for every kind.
func backendServiceTransitions() []transition {
	type edits = []edit
	both, inner := ports(tcp(80), udp(80)), edits{internal, annotate(anySubnet, "inner"), dualStack}
	strict := emulator.Answers{SetTargetTakesOnlyPools: true, ProtocolFixedUnderRules: true, PromotedIPv6LacksSubnet: true}
	list := []transition{
		{name: "create", to: edits{dualStack, local}, newIP: true},
		{name: "create internal", to: append(edits{both}, inner...), newIP: true},
		{name: "delete", from: edits{dualStack, local}, newIP: true},
		{name: "convert", from: edits{}, to: edits{rbs}, adopted: true},
		{name: "convert two protocols", from: edits{both, local}, to: edits{both, local, rbs}},
		{name: "convert by replacement", from: edits{}, to: edits{rbs}, adopted: true, answers: strict},
		{name: "adopted, ports", from: edits{dualStack}, to: edits{dualStack, ports(tcp(443))}, adopted: true, answers: strict},
		{name: "adopted, internal, TCP to UDP", from: inner, to: append(edits{ports(udp(80))}, inner...), adopted: true},
		{name: "add a protocol", from: edits{dualStack}, to: edits{dualStack, both}},
		{name: "add a fixed protocol", from: edits{internal}, to: edits{internal, both}, answers: strict},
		{name: "add IPv6", from: edits{rbs}, to: edits{rbs, dualStack}, newIP: true},
		{name: "drop IPv6", from: edits{dualStack}, to: edits{rbs}, newIP: true},
		{name: "to Local", from: edits{rbs}, to: edits{rbs, local}},
		{name: "to internal", from: edits{rbs}, to: edits{internal}, newIP: true},
		{name: "internal to a pool", from: edits{internal}, to: edits{}, newIP: true},
		{name: "named address", from: edits{rbs}, to: edits{rbs, annotate(addresses, "theirs")}, newIP: true},
		{name: "all ports", from: edits{rbs}, to: edits{rbs, annotate(allPorts, "true")}},
	}
	for i := range list {
		list[i].backendServices = true
	}
	return list
}

func eachTransition(t *testing.T, test func(*testing.T, transition)) {
	shared := []edit{annotate(share, "true")}
	for kind, list := range map[string][]transition{
		"external": transitionsOf(external, internal, "198.18.200.1",
			transition{name: "tier", from: []edit{annotate(tier, "Premium")}, to: []edit{annotate(tier, "Standard")}, newIP: true}),
		"internal": transitionsOf(internal, external, "10.0.7.7",
			transition{name: "global access", to: []edit{annotate(globalAccess, "true")}},
			transition{name: "share", to: shared},
			transition{name: "unshare", from: shared},
			transition{name: "subnet", from: []edit{annotate(subnet, "sub")}, to: []edit{annotate(subnet, "other")}, newIP: true}),
		"backend service": backendServiceTransitions(),
	} {
		for _, c := range list {
			t.Run(kind+"/"+c.name, func(t *testing.T) { t.Parallel(); test(t, c) })
		}
	}
}

// begin runs a test as the change is made, and gives it the IP from before.
func (c transition) begin(t *testing.T, test func(w *world, ip string)) {
	c.prepare(t, func(*world) {}, func(w *world, ip string) {
		w.become(c.to)
		test(w, ip)
	})
}

// prepare runs a test just before the change. configure runs before the first leader starts.
func (c transition) prepare(t *testing.T, configure func(*world), test func(w *world, ip string)) {
	runIn(t, emulator.Config{Zones: []string{zoneA}, Answers: c.answers}, func(w *world) {
		if c.backendServices {
			w.useBackendServices()
			w.setWebPods("pool-00000")
		}
		configure(w)
		w.Must(w.GCE.Subnetworks.Put(&compute.Subnetwork{Name: "other", IpCidrRange: "172.16.0.0/24"}))
		w.Must(w.GCE.Addresses.Put(&compute.Address{Name: "theirs", Address: "198.18.200.1"}))
		id := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "ingress-uid"}, Data: map[string]string{"uid": "0123456789abcdef"}}
		_, err := w.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(t.Context(), id, metav1.CreateOptions{})
		w.Must(err)
		w.AddSettledNodes(w.AddVMs("pool", 1)...)
		w.become(c.from)
		w.start()
		var ip string
		if c.from != nil {
			ip = w.expectServed("web")
		}
		if c.adopted {
			for _, address := range w.GCE.Addresses.List("") {
				if address.Name != "theirs" {
					w.Must(w.GCE.Addresses.Delete("", address.Name))
				}
			}
			w.Pass(max(testbed.Refresh, 2*w.CacheOptions.Refresh))
		}
		test(w, ip)
	})
}

// become gives "web" a state, whatever it had.
func (w *world) become(state []edit) {
	reset := func(s *corev1.Service) {
		s.UID, s.Annotations, s.Spec = "11111111-2222-3333-4444-555555555555", nil, corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer}
	}
	edits := slices.Concat([]edit{reset, clusterPolicy, ports(tcp(80))}, state)
	switch exists := w.service("web") != nil; {
	case state != nil && exists:
		w.edit("web", edits...)
	case state != nil:
		w.add("web", edits...)
	case exists:
		w.remove("web")
	}
}

// killAt stops the leader as its nth write to GCE or Kubernetes is accepted. It reports false if there was none.
func (w *world) killAt(n int) bool {
	var writes atomic.Int32
	reached := make(chan struct{})
	count := func() {
		if int(writes.Add(1)) == n {
			close(reached)
		}
	}
	w.GCE.OnWrite(func(emulator.Write) { count() })
	w.InterceptWrites(func(clienttesting.Action) error { count(); return nil })
	select {
	case <-reached:
		w.stop()
		return true
	case <-time.After(settle):
		return false
	}
}

// outline describes what is in GCE, IPs aside.
func (w *world) outline() []string {
	lines := w.GCE.LoadBalancerResources()
	for i, line := range lines {
		if strings.Contains(line, "/addresses/") {
			lines[i] = strings.TrimSuffix(strings.Replace(line, "-2-ipv6", "-ipv6", 1), "-2")
		}
	}
	say := func(values ...any) { lines = append(lines, fmt.Sprintln(values...)) }
	for _, r := range w.GCE.ForwardingRules.List("") {
		say(r.IPProtocol, r.PortRange, r.Ports, r.Target, r.BackendService, r.NetworkTier, r.Subnetwork, r.AllowGlobalAccess)
	}
	for _, p := range w.GCE.TargetPools.List("") {
		say(p.SessionAffinity, p.HealthChecks, slices.Sorted(slices.Values(p.Instances)))
	}
	for _, b := range w.GCE.BackendServices.List("") {
		say(b.SessionAffinity, b.HealthChecks, b.Protocol, w.hostsBehind(b))
	}
	for _, f := range w.GCE.Firewalls.List("") {
		for _, allowed := range f.Allowed {
			say(allowed.IPProtocol, allowed.Ports, f.SourceRanges, f.TargetTags, len(f.DestinationRanges), f.Disabled, path.Base(f.Network))
		}
	}
	return lines
}

func (c transition) expectIP(w *world, before string) {
	w.T.Helper()
	if s := w.service("web"); s != nil && s.Spec.Type == corev1.ServiceTypeLoadBalancer {
		if ip := w.expectServed("web"); !c.newIP {
			expect(w, "IP", ip, before)
		}
	}
}

func (w *world) expectCleanEnd() {
	w.T.Helper()
	w.become(nil)
	w.Pass(settle)
	expect(w, "the Service", w.service("web"), nil)
	w.expectLeft("addresses/theirs")
}

// Every leader dies at its first write, so one run has a death at each.
func TestChangeSurvivesADeathAtEveryWrite(t *testing.T) {
	eachTransition(t, func(t *testing.T, c transition) {
		var undisturbed []string
		c.begin(t, func(w *world, _ string) {
			w.Pass(settle)
			undisturbed = w.outline()
		})
		for _, downtime := range []time.Duration{0, 5 * time.Second} {
			c.begin(t, func(w *world, ip string) {
				deaths := 0
				for ; w.killAt(1); deaths++ {
					if deaths > 200 {
						w.T.Fatal("the writes never end")
					}
					w.Pass(downtime)
					w.launch()
				}
				expect(w, "there was a death", deaths > 0, true)
				w.GCE.OnWrite(nil)
				w.Pass(testbed.Refresh)
				c.expectIP(w, ip)
				expect(w, fmt.Sprint("resources, with a downtime of ", downtime), w.outline(), undisturbed)
				if downtime == 0 {
					w.expectRest()
				}
				w.expectCleanEnd()
			})
		}
	})
}

// The next leader starts while the last one's operation is still running.
func TestServiceIsRevertedOrDeletedWhileTheLeaderIsDead(t *testing.T) {
	eachTransition(t, func(t *testing.T, c transition) {
		// Each write needs a run of its own, so a change is either reverted or deleted: reverted where the IP is most fragile.
		revert := c.from != nil && c.to != nil && (c.adopted || strings.HasPrefix(c.name, "two"))
		for n, killed := 1+len(c.name)%*stride, true; killed && !t.Failed(); n += *stride {
			c.begin(t, func(w *world, ip string) {
				if killed = w.killAt(n); !killed {
					return
				}
				w.T.Log("killed at write", n)
				if revert {
					w.become(c.from)
					w.start()
					w.Pass(testbed.Refresh)
					c.expectIP(w, ip)
				} else {
					w.become(nil)
					w.launch()
				}
				w.expectCleanEnd()
			})
		}
	})
}

func TestSlowOperationOfADeadLeaderDoesNotLeak(t *testing.T) {
	for _, kind := range []edit{external, internal} {
		for n, killed := 1, true; killed; n++ {
			transition{to: []edit{kind}}.begin(t, func(w *world, _ string) {
				w.GCE.SetLatency(emulator.Latency{Base: 30 * time.Millisecond, Operation: 12 * time.Second})
				if killed = w.killAt(n); killed {
					w.GCE.SetLatency(emulator.Latency{Base: 30 * time.Millisecond, Operation: time.Second})
					w.become(nil)
					w.launch()
					w.expectCleanEnd()
				}
			})
		}
	}
}
