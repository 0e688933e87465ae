package model

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	testZone = "us-central1-a"
	testUID  = types.UID("11111111-2222-3333-4444-555555555555")
)

// testCluster stands in for the controller, with one host and one Service. Its steps take effect at once.
type testCluster struct {
	Cluster
	t         *testing.T
	now       time.Time
	resources parts
	lastIP    int
	// refuse, if set, returns the error of a step that is to fail.
	refuse func(Step) error

	service *corev1.Service
	own     progress
	shared  map[SharedSet]*progress
	status  map[SharedSet]SharedStatus
}

type progress struct {
	memory   Memory
	outcomes []Outcome
	edited   bool
}

func newTestCluster(t *testing.T) *testCluster {
	region, network := gce.Regional("proj", "us-central1"), gce.Global("proj").Key("net")
	vm := &gce.Instance{
		Key: gce.Zonal("proj", testZone).Key("pool-0"), NICs: []gce.NIC{{Network: network, Subnet: region.Key("sub")}},
	}
	c := &testCluster{
		Cluster: Cluster{
			Options: Options{CheckPort: 10256, CheckPath: "/healthz", CheckSources: []netip.Prefix{netip.MustParsePrefix("35.191.0.0/16")}},
			Region:  region, Network: network, NetworkProject: "proj", ID: "ID", HasID: true,
			Hosts:    hosts.NewSet([]hosts.Host{{Node: vm.Name, VM: vm, Tag: "pool"}}, nil),
			Settings: map[settings.Name]settings.Finding{},
		},
		t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), resources: parts{},
		service: &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web", UID: testUID},
			Spec: corev1.ServiceSpec{
				Type: corev1.ServiceTypeLoadBalancer, ExternalTrafficPolicy: corev1.ServiceExternalTrafficPolicyCluster,
				Ports: []corev1.ServicePort{{Port: 80}},
			},
		},
		shared: map[SharedSet]*progress{SharedByTargetPools: {}, SharedByInstanceGroups: {}, SharedByBackendServices: {}},
		status: map[SharedSet]SharedStatus{},
	}
	for _, name := range settings.Names() {
		c.Settings[name] = settings.Finding{State: settings.Confirmed}
	}
	c.own.memory = NewMemory(c.service, c.Options)
	return c
}

// settle plans for half a minute, and returns the Service's own steps, with one line for each pass that had any.
func (c *testCluster) settle(edits ...func(*testCluster)) (passes []string) {
	for _, edit := range edits {
		edit(c)
	}
	for range 30 {
		if steps := c.planService(); len(steps) > 0 {
			passes = append(passes, strings.Join(mapEach(steps, describe), "; "))
		}
		for _, set := range SharedSets() {
			c.planShared(set)
		}
		c.now = c.now.Add(time.Second)
	}
	return passes
}

func describe(s Step) string {
	text := strings.ReplaceAll(s.String(), string(names.Of(testUID)), "LB")
	if len(s.Changes) > 0 {
		text += fmt.Sprint(" ", mapEach(s.Changes, func(change gce.FieldChange) string { return change.Name }))
	}
	return fmt.Sprint(text, " for ", s.Cause)
}

func (c *testCluster) planService() []Step {
	in := Input{State: c.stateFor(&c.own), Service: c.service, Shared: c.status}
	result := Plan(in)
	for c.answer(&in.Observed, result.Reads) {
		result = Plan(in)
	}
	c.service = result.Service
	c.apply(&c.own, result.Actions)
	return result.Steps
}

func (c *testCluster) planShared(set SharedSet) {
	in := SharedInput{State: c.stateFor(c.shared[set]), Set: set, Status: c.status[set], Users: map[gce.Ref][]gce.Ref{}}
	result := PlanShared(in)
	for c.answer(&in.Observed, result.Reads) {
		result = PlanShared(in)
	}
	c.status[set] = result.Status
	c.apply(c.shared[set], result.Actions)
}

func (c *testCluster) stateFor(p *progress) State {
	return State{
		Cluster: c.Cluster, Memory: p.memory, Outcomes: p.outcomes, Edited: p.edited, Now: c.now,
		Peers: map[types.UID]*Peer{testUID: {Service: c.service, Memory: c.own.memory}},
		Observed: Observed{
			Resources: map[gce.Ref]Answer[gce.Resource]{}, Addresses: map[string]Answer[[]*gce.Address]{},
			Zones: map[gce.Scope]Answer[[]string]{c.Region: {Known: true, Value: []string{testZone}}},
		},
	}
}

func (c *testCluster) answer(observed *Observed, reads Reads) (added bool) {
	for ref := range reads.Resources {
		added = added || !observed.Resources[ref].Known
		observed.Resources[ref] = Answer[gce.Resource]{Known: true, Value: c.resources[ref]}
	}
	for ip := range reads.Addresses {
		added = added || !observed.Addresses[ip].Known
		holders := filter(every[*gce.Address](c.resources), func(address *gce.Address) bool { return address.IP == ip })
		observed.Addresses[ip] = Answer[[]*gce.Address]{Known: true, Value: holders}
	}
	return added
}

func (c *testCluster) apply(p *progress, actions Actions) {
	*p = progress{memory: actions.Memory}
	for _, s := range actions.Steps {
		outcome := Outcome{Step: s}
		if c.refuse != nil {
			outcome.Err = c.refuse(s)
		}
		p.outcomes = append(p.outcomes, outcome)
		switch {
		case outcome.Err != nil:
		case s.deletes():
			delete(c.resources, s.Ref())
		case s.Action == Update:
			c.resources.add(gce.AfterUpdate(s.Old, s.Next))
		default:
			c.resources.add(c.completed(s.Next))
		}
	}
}

// completed adds what GCE and lbhosts would add to a new resource.
func (c *testCluster) completed(resource gce.Resource) gce.Resource {
	c.lastIP++
	freeIP := fmt.Sprint("198.51.100.", c.lastIP)
	switch r := resource.(type) {
	case *gce.Address:
		address := *r
		address.IP = cmp.Or(r.IP, freeIP)
		return &address
	case *gce.ForwardingRule:
		rule := *r
		rule.IP = cmp.Or(r.IP, freeIP)
		return &rule
	case *gce.InstanceGroup:
		group := *r
		group.Members = gce.NewMembers(c.Hosts.Hosts[0].VM.Key)
		return &group
	default:
		return resource
	}
}

func (c *testCluster) expectPasses(got, want []string) {
	c.t.Helper()
	if !slices.Equal(got, want) {
		c.t.Errorf("got the passes:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
