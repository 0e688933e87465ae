package trim_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	kubetesting "k8s.io/client-go/testing"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/trim"
)

// listInTwoPages lists as an informer does, from a server that fails its second page with err.
func listInTwoPages(t *testing.T, err error) (*corev1.NodeList, error) {
	client := fake.NewClientset()
	client.PrependReactor("list", "nodes", func(action kubetesting.Action) (bool, runtime.Object, error) {
		options := action.(kubetesting.ListActionImpl).ListOptions
		if options.ResourceVersion != "" || options.Limit == 0 {
			t.Errorf("a server would not page a list with %+v", options)
		}
		page := &corev1.NodeList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}, Items: []corev1.Node{{
			ObjectMeta: metav1.ObjectMeta{Name: options.Continue + "node", ManagedFields: []metav1.ManagedFieldsEntry{{}}},
			Status:     corev1.NodeStatus{Images: []corev1.ContainerImage{{}}},
		}}}
		if options.Continue != "" {
			return true, page, err
		}
		page.Continue = "second-"
		return true, page, nil
	})
	return trim.Pages(client).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
}

func TestNodesAreListedInTrimmedPages(t *testing.T) {
	got, err := listInTwoPages(t, nil)
	want := &corev1.NodeList{
		ListMeta: metav1.ListMeta{ResourceVersion: "7"},
		Items:    []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "node"}}, {ObjectMeta: metav1.ObjectMeta{Name: "second-node"}}},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, list (-want +got):\n%s", err, diff)
	}
}

func TestAFailedPageGivesNoShortList(t *testing.T) {
	expired := errors.New("expired")
	if got, err := listInTwoPages(t, expired); got != nil || !errors.Is(err, expired) {
		t.Errorf("got %v and error %v, want only the page's error", got, err)
	}
}
