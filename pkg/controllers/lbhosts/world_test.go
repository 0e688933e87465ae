package lbhosts_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers/lbhosts"
)

const (
	zoneA, zoneB = "us-central1-a", "us-central1-b"
	groupName    = "k8s-ig--c1d"
	// settle is ample for a burst to end and its writes to finish, and far less than a refresh.
	settle = 20 * time.Second
)

// world holds load balancers as cloud-provider-gcp would have made them.
type world struct{ *testbed.Bed }

func run(t *testing.T, test func(world)) {
	t.Helper()
	runIn(t, emulator.Config{}, test)
}

func runIn(t *testing.T, config emulator.Config, test func(world)) {
	t.Helper()
	config.Latency = emulator.Latency{Base: 30 * time.Millisecond, Operation: time.Second}
	testbed.Run(t, config, func(b *testbed.Bed) {
		id := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "ingress-uid"}, Data: map[string]string{"uid": "other", "provider-uid": "c1d"}}
		_, err := b.Kube.CoreV1().ConfigMaps("kube-system").Create(b.T.Context(), id, metav1.CreateOptions{})
		b.Must(err)
		test(world{b})
	})
}

func (w world) start(opts lbhosts.Options) (stop func()) {
	stop = w.Start(func(env controllers.Env) []testbed.Controller { return []testbed.Controller{lbhosts.New(env, opts)} })
	w.Pass(settle)
	return stop
}

// retire deletes VMs and then their Nodes, as a scale-down does.
func (w world) retire(vms ...emulator.VM) {
	for _, vm := range vms {
		w.Must(w.GCE.Instances.Delete(vm.Zone, vm.Name))
		w.DeleteNode(vm.Name)
	}
}

func (w world) addService(name string, edits ...func(*corev1.Service)) names.LB {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer}}
	for _, edit := range edits {
		edit(service)
	}
	service, err := w.Kube.CoreV1().Services("default").Create(w.T.Context(), service, metav1.CreateOptions{})
	w.Must(err)
	return names.Of(service.UID)
}

func (w world) addExternal(name string, edits ...func(*corev1.Service)) names.LB {
	lb := w.addService(name, edits...)
	description := fmt.Sprintf(`{"kubernetes.io/service-name":"default/%s"}`, name)
	w.Must(w.GCE.TargetPools.Put(&compute.TargetPool{Name: string(lb), Description: description}))
	w.putFirewall(lb.TrafficFirewall(), description, "pool")
	return lb
}

func internal(s *corev1.Service) {
	s.Annotations = map[string]string{"networking.gke.io/load-balancer-type": "Internal"}
}

// putGroup makes somebody else's group.
func (w world) putGroup(name string, members ...emulator.VM) {
	w.Must(w.GCE.InstanceGroups.Put(&compute.InstanceGroup{Name: name, Zone: zoneA}))
	w.Must(w.GCE.SetGroupMembers(zoneA, name, namesOf(members)...))
}

// balance makes a group the backend of a load balancer.
func (w world) balance(group string) {
	w.Must(w.GCE.HealthChecks.Put(&compute.HealthCheck{Name: group, Type: "HTTP", HttpHealthCheck: &compute.HTTPHealthCheck{Port: 80}}))
	w.Must(w.GCE.BackendServices.Put(&compute.BackendService{
		Name: group, LoadBalancingScheme: "INTERNAL", Protocol: "TCP", HealthChecks: []string{w.GCE.HealthChecks.Get("", group).SelfLink},
		Backends: []*compute.Backend{{Group: w.GCE.InstanceGroups.Get(zoneA, group).SelfLink}},
	}))
}

func (w world) moveToOtherSubnet(vms ...emulator.VM) {
	for _, vm := range vms {
		instance := w.GCE.Instances.Get(vm.Zone, vm.Name)
		instance.NetworkInterfaces[0].Subnetwork += "-b"
		w.Must(w.GCE.Instances.Put(instance))
	}
}

func (w world) addInternal(name string, zones ...string) {
	w.addService(name, internal)
	for _, zone := range zones {
		w.Must(w.GCE.InstanceGroups.Put(&compute.InstanceGroup{Name: groupName, Zone: zone}))
	}
}

func (w world) putFirewall(name, description string, tags ...string) {
	w.Must(w.GCE.Firewalls.In(w.Cluster.NetworkProject).Put(&compute.Firewall{
		Name: name, Description: description, TargetTags: tags, SourceRanges: []string{"192.0.2.0/24"},
		Allowed: []*compute.FirewallAllowed{{IPProtocol: "tcp", Ports: []string{"80"}}},
	}))
}

func poolEntries(vms []emulator.VM) []string {
	var entries []string
	for _, vm := range vms {
		entries = append(entries, vm.Zone+"/"+vm.Name)
	}
	slices.Sort(entries)
	return entries
}

func (w world) expectPool(lb names.LB, vms ...emulator.VM) {
	w.T.Helper()
	got, err := w.GCE.PoolMembers(string(lb))
	w.Must(err)
	w.expectSame("pool members", poolEntries(vms), got)
}

func (w world) expectGroup(zone string, vms ...emulator.VM) {
	w.T.Helper()
	got, err := w.GCE.GroupMembers(zone, groupName)
	w.Must(err)
	w.expectSame("group members", namesOf(vms), got)
}

func namesOf(vms []emulator.VM) []string {
	var names []string
	for _, vm := range vms {
		names = append(names, vm.Name)
	}
	return names
}

func (w world) expectEvents(count int) {
	w.T.Helper()
	if events := w.Events(""); len(events) != count {
		w.T.Errorf("want %d Events, got %v", count, events)
	}
}

func (w world) expectTags(firewall string, tags ...string) {
	w.T.Helper()
	w.expectSame("tags of "+firewall, tags, w.GCE.Firewalls.In(w.Cluster.NetworkProject).Get("", firewall).TargetTags)
}

func (w world) expectSame(what string, want, got []string) {
	w.T.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		w.T.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w world) expectAtMost(limit int, method string) {
	w.T.Helper()
	if got := w.GCE.Counts().Of(method, ""); got > limit {
		w.T.Errorf("%d calls of %s, want at most %d", got, method, limit)
	}
}
