package nodes

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

func testVM(status string) *gce.Instance {
	return &gce.Instance{Key: gce.Zonal("proj", "us-central1-a").Key("vm"), ID: 7, Status: status, NICs: []gce.NIC{{InternalIPv4: "10.0.0.1"}}}
}

// testNode agrees with testVM, and is not Ready.
func testNode() *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "vm", Annotations: map[string]string{instanceIDAnnotation: "7"}},
		Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "10.0.0.1"}}},
	}
}

func TestPlan(t *testing.T) {
	now := time.Now()
	present := func(status string) nodevm.Match { return nodevm.Match{State: gcecache.Present, VM: testVM(status)} }
	running, absent := present("RUNNING"), nodevm.Match{State: gcecache.Absent}
	shutdown := corev1.Taint{Key: cloudproviderapi.TaintNodeShutdown, Effect: corev1.TaintEffectNoSchedule}
	operators := corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}
	isReady := func(n *corev1.Node) {
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	}
	tainted := func(taints ...corev1.Taint) func(*corev1.Node) {
		return func(n *corev1.Node) { n.Spec.Taints = taints }
	}
	for name, test := range map[string]struct {
		edit  func(*corev1.Node)
		match nodevm.Match
		want  changes
	}{
		"converged":                      {match: running},
		"doubt keeps the Node and taint": {edit: tainted(shutdown)},
		"VM gone":                        {match: absent, want: changes{deletion: "the Node is not ready and its VM no longer exists"}},
		"VM gone but Node Ready":         {edit: isReady, match: absent},
		"already being deleted":          {edit: func(n *corev1.Node) { n.DeletionTimestamp = &metav1.Time{Time: now} }, match: absent},
		"still stopping":                 {match: present("STOPPING")},
		"under repair":                   {match: present("REPAIRING")},
		"stopped but Node Ready":         {edit: isReady, match: present("TERMINATED")},
		"stopped":                        {match: present("STOPPED"), want: changes{taints: &[]corev1.Taint{shutdown}}},
		"starting keeps the taint":       {edit: tainted(shutdown), match: present("STAGING")},
		"Ready lifts it without GCE":     {edit: func(n *corev1.Node) { isReady(n); tainted(shutdown)(n) }, want: changes{taints: &[]corev1.Taint{}}},
		"an operator's taint stays":      {edit: tainted(operators, shutdown), match: running, want: changes{taints: &[]corev1.Taint{operators}}},
		"an empty address is overlooked": {match: running, edit: func(n *corev1.Node) {
			n.Status.Addresses = append(n.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeExternalIP})
		}},
		"a garbled id is no replacement": {
			edit: func(n *corev1.Node) { n.Annotations[instanceIDAnnotation] = "oops" }, match: running,
			want: changes{annotations: map[string]string{instanceIDAnnotation: "7"}},
		},
		"an id in quotes is still that id": {
			edit: func(n *corev1.Node) { n.Annotations[instanceIDAnnotation] = ` "6" ` }, match: running,
			want: changes{deletion: "VM vm was replaced: its id was 6 and is now 7"},
		},
		"a beta label fills a gap and overwrites nothing": {
			edit: func(n *corev1.Node) {
				n.Labels = map[string]string{corev1.LabelInstanceType: "old", corev1.LabelFailureDomainBetaZone: "x", corev1.LabelTopologyZone: "y"}
			},
			match: running, want: changes{labels: map[string]string{corev1.LabelInstanceTypeStable: "old"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			node := testNode()
			if test.edit != nil {
				test.edit(node)
			}
			before := node.DeepCopy()
			got := planChanges(node, test.match, false, Options{Initialize: true, Lifecycle: true, DeleteReplaced: true}, now)
			if diff := cmp.Diff(test.want, got, cmp.AllowUnexported(changes{}), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("changes (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(before, node); diff != "" {
				t.Errorf("the informer's Node was modified:\n%s", diff)
			}
		})
	}
}
