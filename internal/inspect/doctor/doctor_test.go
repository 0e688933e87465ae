package doctor

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/compute/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func TestAHealthyClusterPassesEveryCheck(t *testing.T) {
	w := newWorld(t)
	w.conf = "node-instance-prefix = pool-"
	w.must(w.gce.AddVMs(emulator.VM{Name: "pool-joining", Zone: zoneA, Tags: []string{"pool"}}))
	w.register("pool-joining.example.com", "")
	w.register("elsewhere", "aws:///i-1")
	w.gce.ForwardingRules.SetQuota(100)
	if report, text := w.examine(); report.Count(OK) != 15 || len(report.Findings) != 15 || !strings.Contains(text, "4 Nodes, each with its VM") {
		t.Errorf("want fifteen checks passed, on four Nodes:\n%s", text)
	}
}

func TestEachFaultIsOneFindingWithAFix(t *testing.T) {
	conf := func(lines string) func(*world) { return func(w *world) { w.conf = lines } }
	refuse := func(method, location string, status int) func(*world) {
		return func(w *world) { w.gce.Inject(emulator.Fault{Method: method, Location: location, Status: status}) }
	}
	for _, test := range []struct {
		finding, says string
		spoil         func(*world)
	}{
		{"problem config", "local-zone", conf("local-zone = Iowa!")},
		{"warning config", "node-tag", conf("node-tag = pool")},
		{"warning config", "--configure-cloud-routes=false", func(w *world) { w.RoutesLackCIDR = true }},
		{"problem credentials", "GOOGLE_APPLICATION_CREDENTIALS", func(w *world) { w.t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", w.t.TempDir()+"/none") }},
		{"problem compute", "no zone in region us-centrol1", conf("local-zone = us-centrol1-a")},
		{"problem compute", "Check project-id", conf("project-id = mistyped")},
		{"problem compute", "grant compute.zones.list", refuse("zones.list", "", http.StatusForbidden)},
		{"problem kubernetes", "--kubeconfig", func(w *world) { w.Connect = func() (Kube, error) { return Kube{}, errors.New("no such file") } }},
		{"problem rbac", `ClusterRole: {apiGroups: [""], resources: [nodes], verbs: [list, delete]}`, func(w *world) { w.denied = []string{"list", "delete"} }},
		{"warning rbac", `Role in kube-system: {apiGroups: ["coordination.k8s.io"], resources: [leases], resourceNames: ["lock"], verbs: [get]}`, func(w *world) { w.denied = []string{"get"} }},
		{"problem iam", "Grant compute.routes.list in project", refuse("routes.list", "", http.StatusForbidden)},
		{"problem iam", "Grant compute.instanceGroups.list", refuse("instanceGroups.list", "", http.StatusForbidden)},
		{"warning iam", "Grant compute.firewalls.list in project host", func(w *world) {
			*w = *newWorldIn(w.t, emulator.Config{NetworkProject: "host"})
			w.conf = "network-project-id = host"
			refuse("firewalls.list", "", http.StatusForbidden)(w)
		}},
		{"warning iam", "Grant compute.regionOperations.list in project proj", refuse("regionOperations.list", "", http.StatusForbidden)},
		{"warning iam", "Grant compute.zoneOperations.list in project proj", refuse("zoneOperations.list", "", http.StatusForbidden)},
		{"warning iam", "Grant compute.globalOperations.list in project host", func(w *world) {
			*w = *newWorldIn(w.t, emulator.Config{NetworkProject: "host"})
			w.conf = "network-project-id = host"
			refuse("globalOperations.list", "", http.StatusForbidden)(w)
		}},
		{"warning iam", "for up to 5 minutes more", refuse("globalOperations.list", "", http.StatusForbidden)},
		{"warning permissions", "lack 1 permission that the controllers need to write in project proj", func(w *world) { w.grantAllBut("compute.routes.create") }},
		{"warning resources", "The quota ROUTES of project proj (global) is nearly spent: 0 of 1", func(w *world) { w.gce.Routes.SetQuota(1) }},
		{"warning resources", "STATIC_ADDRESSES of project proj (us-central1) is nearly spent: 8 of 10", func(w *world) {
			w.gce.SetQuotas(emulator.Quotas{StaticAddresses: 10})
			for i := range 8 {
				w.must(w.gce.Addresses.Put(&compute.Address{Name: fmt.Sprint("ip-", i)}))
			}
		}},
		{"problem zones", "us-central1-b", refuse("instances.list", "us-central1-b", http.StatusServiceUnavailable)},
		{"problem zones", "Grant compute.instances.get", refuse("instances.*", "", http.StatusForbidden)},
		{"warning nodes", "1 Node (pool-1)", func(w *world) { w.must(w.gce.Instances.Delete(zoneA, "pool-1")) }},
		{"problem nodes", "are of one cluster", func(w *world) { w.must(w.gce.Instances.Delete(zoneA, "pool-0", "pool-1", "pool-2")) }},
		{"warning nodes", `1 Node (odd\x1b)`, func(w *world) { w.register("odd\x1b", "gce://pool-0") }},
		{"warning prefix", "node-instance-prefix = pool-\n", conf("node-instance-prefix = node")},
		{"warning prefix", "also selects 501 VMs", func(w *world) {
			w.conf = "node-instance-prefix = p"
			for i := range gce.PageSize + 1 {
				w.must(w.gce.AddVMs(emulator.VM{Name: fmt.Sprint("print-", i), Zone: zoneA}))
			}
		}},
		{"problem settings", "VM pool-0 is in network net of project proj", conf("network-name = other")},
		{"warning settings", "the writes go ahead", func(w *world) { w.conf, w.IgnoreContradictions = "network-name = other", true }},
		{"problem tags", "none of node-tags (workers)", conf("node-tags = workers")},
		{"warning tags", "1 Node (bare)", func(w *world) { w.addNode(emulator.VM{Name: "bare", Zone: zoneA, Tags: []string{"ssh"}}) }},
		{"warning quota", "about 60 calls a minute go to reads", func(w *world) {
			w.Refresh, w.GCE.Budgets = time.Second, map[gce.Bucket]int{gce.BucketReads: 100}
		}},
	} {
		t.Run(test.finding, func(t *testing.T) {
			w := newWorld(t)
			test.spoil(w)
			report, text := w.examine()
			bad := slices.DeleteFunc(report.Findings, func(f Finding) bool { return f.Level == OK || f.Level == Skipped })
			if len(bad) != 1 || string(bad[0].Level)+" "+bad[0].Check != test.finding || bad[0].Fix == "" || !strings.Contains(text, test.says) {
				t.Errorf("want one %s that says %q:\n%s", test.finding, test.says, text)
			}
		})
	}
}

func TestAWrongRegionIsAProblemThatNamesItsEvidence(t *testing.T) {
	w := newWorld(t)
	w.conf = "local-zone = europe-west1-b"
	if report, text := w.examine(); report.Count(Problem) != 1 || !strings.Contains(text, "no Node is in that region: Node pool-0") {
		t.Errorf("want one problem, about the region:\n%s", text)
	}
}

func TestAnUnusableZoneAndOurProjectByNumberAreNoProblem(t *testing.T) {
	w := newWorldIn(t, emulator.Config{UnusableZones: []string{"us-central1-z"}})
	w.must(w.gce.AddVMs(emulator.VM{Name: "pool-3", Zone: zoneA, Tags: []string{"pool"}}))
	w.register("pool-3", fmt.Sprint("gce://", w.gce.Config().ProjectNumber("proj"), "/", zoneA, "/pool-3"))
	report, text := w.examine()
	if report.Count(Problem) > 0 || report.Count(Warning) != 1 || !strings.Contains(text, "4 Nodes, each with its VM") {
		t.Errorf("want only a warning about the zone:\n%s", text)
	}
}

func (w *world) grantAllBut(permission string) {
	role, err := os.ReadFile("../../../deploy/iam-role.yaml")
	w.must(err)
	w.must(w.gce.GrantRole(bytes.Replace(role, []byte("- "+permission), []byte("- none"), 1)))
}

func TestChecksThatNeedANewRightAreSkippedWithoutIt(t *testing.T) {
	w := newWorld(t)
	w.grantAllBut("compute.regions.get")
	w.gce.Inject(emulator.Fault{Method: "projects.testIamPermissions", Status: http.StatusForbidden})
	if report, text := w.examine(); report.Count(Skipped) != 2 || report.Count(Warning)+report.Count(Problem) > 0 {
		t.Errorf("want two skipped checks, and nothing wrong:\n%s", text)
	}
}

func TestUnhealthyServicesAreListed(t *testing.T) {
	w := newWorld(t)
	for name, condition := range map[string]metav1.Condition{
		"full":     {Type: model.DegradedCondition, Status: "True", Reason: model.ReasonQuota, Message: "no quota\nand more"},
		"paused":   {Type: model.ReadyCondition, Status: "False", Reason: model.ReasonPaused, Message: "held"},
		"updating": {Type: model.ReadyCondition, Status: "False", Reason: model.ReasonUpdating},
		"well":     {Type: model.ReadyCondition, Status: "True", Reason: model.ReasonServing},
	} {
		w.must(w.kube.Tracker().Add(&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
			Status:     corev1.ServiceStatus{Conditions: []metav1.Condition{condition}},
		}))
	}
	report, text := w.examine()
	i := slices.IndexFunc(report.Findings, func(f Finding) bool { return f.Level == Warning })
	if i < 0 || report.Count(Warning)+report.Count(Problem) != 1 {
		t.Fatalf("want one warning:\n%s", text)
	}
	if diff := cmp.Diff([]string{"default/full: QuotaExceeded: no quota", "default/paused: Paused: held"}, report.Findings[i].Details); diff != "" {
		t.Errorf("Services (-want +got):\n%s", diff)
	}
}

func TestARunningIngressGCEIsNamedIfWeAreToReplaceIt(t *testing.T) {
	w := newWorld(t)
	w.must(w.kube.Tracker().Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "kube-system", UID: "uid"}}))
	w.must(w.kube.Tracker().Add(&coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "ingress-gce-lock"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("glbc"), RenewTime: new(metav1.NowMicro())},
	}))
	for _, w.BackendServices = range []bool{false, true} {
		if _, text := w.examine(); strings.Contains(text, "ingress-gce is running") != w.BackendServices {
			t.Errorf("with backend services %t, the report is:\n%s", w.BackendServices, text)
		}
	}
}

func TestAServiceThatWaitsForBackendServicesIsListed(t *testing.T) {
	w := newWorld(t)
	w.must(w.kube.Tracker().Add(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "kube-system", UID: "uid"}}))
	w.must(w.kube.Tracker().Add(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web", Annotations: map[string]string{"cloud.google.com/l4-rbs": "enabled"}},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer},
	}))
	for _, w.BackendServices = range []bool{false, true} {
		if _, text := w.examine(); strings.Contains(text, "default/web: NoController") == w.BackendServices {
			t.Errorf("with backend services %t, the report is:\n%s", w.BackendServices, text)
		}
	}
}
