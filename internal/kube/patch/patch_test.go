package patch_test

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/memkube"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/patch"
)

type send func(ctx context.Context, client patch.Client[*corev1.Node], before, after *corev1.Node) (*corev1.Node, error)

func strategic(require patch.Precondition) send {
	return func(ctx context.Context, client patch.Client[*corev1.Node], before, after *corev1.Node) (*corev1.Node, error) {
		return patch.Strategic(ctx, client, require, before, after)
	}
}

var ways = map[string]send{
	"Apply": func(ctx context.Context, client patch.Client[*corev1.Node], before, after *corev1.Node) (*corev1.Node, error) {
		return patch.Apply(ctx, client, before, after)
	},
	"SameVersion":    strategic(patch.SameVersion),
	"SameUID":        strategic(patch.SameUID),
	"CompareAndSwap": patch.CompareAndSwap[*corev1.Node],
}

// store returns a client, and a Node that it has stored.
func store(t *testing.T) (typedcore.NodeInterface, *corev1.Node) {
	client := &fake.Clientset{}
	client.AddReactor("*", "*", memkube.NewStore().Serve)
	both := map[string]string{"a.dev/ours": "1", "theirs": "2"}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node", Labels: both, Annotations: both}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeDiskPressure}, {Type: corev1.NodeReady, Reason: "Up"}}
	node, err := client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	must(t, err)
	return client.CoreV1().Nodes(), node
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestEachPatchSetsAndRemovesFieldsAndLeavesItsArgumentsAlone(t *testing.T) {
	for name, send := range ways {
		client, before := store(t)
		after := before.DeepCopy()
		after.Spec.PodCIDRs, after.Labels["a.dev/ours"] = []string{"10.0.0.0/24"}, "3"
		delete(after.Annotations, "a.dev/ours")
		arguments := []*corev1.Node{before.DeepCopy(), after.DeepCopy()}
		got, err := send(t.Context(), client, before, after)
		must(t, err)
		expect(t, name+": arguments", []*corev1.Node{before, after}, arguments)
		after.ResourceVersion, after.CreationTimestamp = got.ResourceVersion, got.CreationTimestamp
		expect(t, name+": stored Node", got, after)
	}
}

func TestWhichWritesOfOthersFailAPatch(t *testing.T) {
	for race, test := range map[string]struct {
		edit     func(*corev1.Node)
		accepted map[string]bool
	}{
		"another field":  {func(n *corev1.Node) { n.Spec.Unschedulable = true }, map[string]bool{"SameUID": true, "CompareAndSwap": true}},
		"the same field": {func(n *corev1.Node) { n.Spec.PodCIDR = "10.0.7.0/24" }, map[string]bool{"SameUID": true}},
		"a new Node":     {func(n *corev1.Node) { n.UID = "successor" }, nil},
	} {
		for name, send := range ways {
			client, before := store(t)
			changed, after := before.DeepCopy(), before.DeepCopy()
			test.edit(changed)
			must(t, client.Delete(t.Context(), before.Name, metav1.DeleteOptions{}))
			_, err := client.Create(t.Context(), changed, metav1.CreateOptions{})
			must(t, err)
			after.Spec.PodCIDR = "10.0.0.0/24"
			if _, err := send(t.Context(), client, before, after); (err == nil) != test.accepted[name] {
				t.Errorf("%s after %s: error %v, want accepted = %t", name, race, err, test.accepted[name])
			}
		}
	}
}

func TestRemovingTheLastKeyOfATrimmedMapErasesNoOther(t *testing.T) {
	for name, send := range ways {
		client, before := store(t)
		before.Labels, before.Annotations = map[string]string{"a.dev/ours": "1"}, map[string]string{"a.dev/ours": "1"}
		after := before.DeepCopy()
		after.Labels, after.Annotations = nil, nil
		want := map[string]string{"theirs": "2"}
		_, err := send(t.Context(), client, before, after)
		if name == "CompareAndSwap" {
			// It compares the whole map, and so refuses.
			want["a.dev/ours"] = "1"
		} else {
			must(t, err)
		}
		got, err := client.Get(t.Context(), before.Name, metav1.GetOptions{})
		must(t, err)
		expect(t, name+": labels", got.Labels, want)
		expect(t, name+": annotations", got.Annotations, want)
	}
}

func TestAStrategicPatchKeepsTheItemsAndFieldsThatWereTrimmed(t *testing.T) {
	client, before := store(t)
	before.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady}}
	after := before.DeepCopy()
	after.Status.Conditions[0].Status = corev1.ConditionTrue
	got, err := patch.Strategic(t.Context(), client, patch.SameUID, before, after, "status")
	must(t, err)
	expect(t, "conditions", got.Status.Conditions, []corev1.NodeCondition{
		{Type: corev1.NodeDiskPressure}, {Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Up"},
	})
}
