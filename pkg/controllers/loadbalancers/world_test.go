package loadbalancers_test

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"path"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/loadbalancers"
)

// settle is ample for any one change, and less than a refresh.
const settle = 40 * time.Second

func TestMain(m *testing.M) {
	// The runs are small and many, so frequent collections would be much of their cost.
	debug.SetGCPercent(800)
	os.Exit(m.Run())
}

// world runs both load-balancer controllers.
type world struct {
	*testbed.Bed
	opts loadbalancers.Options
	stop func()
}

func run(t *testing.T, test func(*world)) { runIn(t, emulator.Config{}, test) }

func runIn(t *testing.T, config emulator.Config, test func(*world)) {
	t.Helper()
	config.Latency = emulator.Latency{Base: 30 * time.Millisecond, Operation: time.Second}
	testbed.Run(t, config, func(b *testbed.Bed) { test(&world{Bed: b}) })
}

// launch starts a new leader, and returns at once.
func (w *world) launch() {
	w.stop = w.Start(func(env controllers.Env) []testbed.Controller {
		o := w.opts
		hosts := lbhosts.New(env, lbhosts.Options{
			ILBSubsets: o.ILBSubsets, SkipGroups: o.SkipGroups, SkipFirewalls: o.SkipFirewalls, BorrowedGroupPrefix: o.BorrowedGroupPrefix,
			ClusterUID: o.ClusterUID,
		})
		return []testbed.Controller{hosts, loadbalancers.New(env, hosts.Hosts(), o)}
	})
}

func (w *world) start() {
	w.launch()
	w.Pass(settle)
}

// startWithNodes starts on four Nodes, one in each zone.
func (w *world) startWithNodes() []emulator.VM {
	vms := w.AddSettledNodes(w.AddVMs("pool", 4)...)
	w.start()
	return vms
}

type edit = func(*corev1.Service)

func annotate(key, value string) edit {
	return func(s *corev1.Service) { metav1.SetMetaDataAnnotation(&s.ObjectMeta, key, value) }
}

func internal(s *corev1.Service)  { annotate("networking.gke.io/load-balancer-type", "Internal")(s) }
func external(s *corev1.Service)  { delete(s.Annotations, "networking.gke.io/load-balancer-type") }
func sticky(s *corev1.Service)    { s.Spec.SessionAffinity = corev1.ServiceAffinityClientIP }
func clusterIP(s *corev1.Service) { s.Spec.Type = corev1.ServiceTypeClusterIP }

func local(s *corev1.Service) {
	s.Spec.ExternalTrafficPolicy, s.Spec.HealthCheckNodePort = corev1.ServiceExternalTrafficPolicyLocal, 31000
}

func clusterPolicy(s *corev1.Service) {
	s.Spec.ExternalTrafficPolicy, s.Spec.HealthCheckNodePort = corev1.ServiceExternalTrafficPolicyCluster, 0
}

func requestIP(ip string) edit { return func(s *corev1.Service) { s.Spec.LoadBalancerIP = ip } }

func ports(list ...corev1.ServicePort) edit { return func(s *corev1.Service) { s.Spec.Ports = list } }

func tcp(port int32) corev1.ServicePort {
	return corev1.ServicePort{Protocol: corev1.ProtocolTCP, Port: port}
}
func udp(port int32) corev1.ServicePort {
	return corev1.ServicePort{Protocol: corev1.ProtocolUDP, Port: port}
}

// eachKind runs a test for an external and for an internal load balancer.
func eachKind(t *testing.T, test func(w *world, kind edit)) {
	t.Helper()
	for name, kind := range map[string]edit{"external": external, "internal": internal} {
		t.Run(name, func(t *testing.T) { run(t, func(w *world) { test(w, kind) }) })
	}
}

// add creates a Service on TCP port 80, and returns its load balancer's name at once.
func (w *world) add(name string, edits ...edit) string {
	w.T.Helper()
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer}}
	for _, edit := range append([]edit{clusterPolicy, ports(tcp(80))}, edits...) {
		edit(service)
	}
	service, err := w.Kube.CoreV1().Services("default").Create(w.T.Context(), service, metav1.CreateOptions{})
	w.Must(err)
	return string(names.Of(service.UID))
}

// create is add, and waits for the result.
func (w *world) create(name string, edits ...edit) string {
	w.T.Helper()
	defer w.Pass(settle)
	return w.add(name, edits...)
}

// service returns nil for one that has gone.
func (w *world) service(name string) *corev1.Service {
	w.T.Helper()
	service, err := w.Kube.CoreV1().Services("default").Get(w.T.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	w.Must(err)
	return service
}

func (w *world) edit(name string, edits ...edit) {
	w.T.Helper()
	service := w.service(name)
	for _, edit := range edits {
		edit(service)
	}
	_, err := w.Kube.CoreV1().Services("default").Update(w.T.Context(), service, metav1.UpdateOptions{})
	w.Must(err)
}

// change is edit, and waits for the result.
func (w *world) change(name string, edits ...edit) {
	w.T.Helper()
	w.edit(name, edits...)
	w.Pass(settle)
}

func (w *world) remove(names ...string) {
	w.T.Helper()
	for _, name := range names {
		w.Must(w.Kube.CoreV1().Services("default").Delete(w.T.Context(), name, metav1.DeleteOptions{}))
	}
}

// ip returns the published IP, or "". Those of a dual-stack Service have a space between them.
func (w *world) ip(name string) string {
	var ips []string
	for _, ingress := range w.service(name).Status.LoadBalancer.Ingress {
		ips = append(ips, ingress.IP)
	}
	return strings.Join(ips, " ")
}

// forwardedIPs returns the IPs of the rules that describe a Service, spelt as by ip.
func (w *world) forwardedIPs(name string) string {
	var ips []netip.Addr
	for _, rule := range w.GCE.ForwardingRules.List("") {
		if strings.Contains(rule.Description, `"default/`+name+`"`) {
			ips = append(ips, addrOf(rule.IPAddress))
		}
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	return cmp.Or(strings.Trim(fmt.Sprint(slices.Compact(ips)), "[]"), "none")
}

func addrOf(ipOrRange string) netip.Addr {
	text, _, _ := strings.Cut(ipOrRange, "/")
	ip, _ := netip.ParseAddr(text)
	return ip
}

func (w *world) rule(name string) *compute.ForwardingRule {
	w.T.Helper()
	rule := w.GCE.ForwardingRules.Get("", name)
	if rule == nil {
		w.T.Fatalf("no forwarding rule %s among %v; Events: %v", name, w.GCE.LoadBalancerResources(), w.Events(""))
	}
	return rule
}

// expectServed checks that the published IP is the rule's and that nothing is amiss, and returns it.
func (w *world) expectServed(name string) string {
	w.T.Helper()
	w.expectProblem(name, "")
	if w.opts.ClusterUID != "" {
		// An adopted Service has its IPv6 address as GCE spells it.
		expect(w, name+"'s published IPs", strings.ReplaceAll(w.ip(name), ":0:0", "::"), w.forwardedIPs(name))
		return w.ip(name)
	}
	ip := w.rule(string(names.Of(w.service(name).UID))).IPAddress
	expect(w, name+"'s published IP", w.ip(name), ip)
	return ip
}

// expectProblem checks the Degraded condition. No reason means no condition.
func (w *world) expectProblem(name, reason string, phrases ...string) {
	w.T.Helper()
	var got metav1.Condition
	if condition := meta.FindStatusCondition(w.service(name).Status.Conditions, "gce-reconciler.dev/Degraded"); condition != nil {
		got = *condition
	}
	if got.Reason != reason || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(got.Message, phrase) }) {
		w.T.Errorf("%s has the problem %q: %q; want %q with %q", name, got.Reason, got.Message, reason, phrases)
	}
}

func (w *world) webReady() metav1.Condition {
	if condition := meta.FindStatusCondition(w.service("web").Status.Conditions, "gce-reconciler.dev/Ready"); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}

// expectWebReady takes the status and the reason, as in "True Serving".
func (w *world) expectWebReady(want string, phrases ...string) {
	w.T.Helper()
	got := w.webReady()
	lacks := func(phrase string) bool { return !strings.Contains(got.Message, phrase) }
	if strings.TrimSpace(string(got.Status)+" "+got.Reason) != want || slices.ContainsFunc(phrases, lacks) {
		w.T.Errorf("web is Ready=%s %s: %q; want %s with %q", got.Status, got.Reason, got.Message, want, phrases)
	}
}

// expectLeft checks that only these resources, each "collection/name", exist.
func (w *world) expectLeft(want ...string) {
	w.T.Helper()
	var got []string
	for _, resource := range w.GCE.LoadBalancerResources() {
		got = append(got, path.Base(path.Dir(resource))+"/"+path.Base(resource))
	}
	expect(w, "resources", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// expectRest checks that neither time nor a restart causes a write.
func (w *world) expectRest() {
	w.T.Helper()
	w.ResetCounts()
	w.Pass(testbed.Refresh)
	w.stop()
	w.start()
	w.ExpectNoWrites()
	expect(w, "Events at rest", w.Events(""), nil)
}

// recordWrites returns a function that gives the methods of the writes to a load balancer's own parts from now on, in order.
func (w *world) recordWrites(lb string) func() []string {
	return w.recordWritesTo(func(path string) bool { return strings.Contains(path, lb) })
}

func (w *world) recordWritesTo(counts func(path string) bool) func() []string {
	var mu sync.Mutex
	var methods []string
	w.GCE.OnWrite(func(write emulator.Write) {
		mu.Lock()
		defer mu.Unlock()
		if counts(write.Path) {
			methods = append(methods, write.Method)
		}
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(methods)
	}
}

func expect[T any](w *world, what string, got, want T) {
	w.T.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.T.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
