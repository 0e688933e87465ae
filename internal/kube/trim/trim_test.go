package trim_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/trim"
)

func TestNodeKeepsOnlyWhatControllersRead(t *testing.T) {
	want := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      map[string]string{corev1.LabelTopologyZone: "us-central1-a"},
			Annotations: map[string]string{"alpha.kubernetes.io/provided-node-ip": "10.0.0.1", "gce-reconciler.dev/instance-id": "7"},
		},
		Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "gpu"}}},
		Status: corev1.NodeStatus{
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: "vm"}},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	node := want.DeepCopy()
	node.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubelet"}}
	node.Labels["role"], node.Annotations["example.com/note"] = "worker", "large"
	node.Status.Images = []corev1.ContainerImage{{SizeBytes: 1}}
	node.Status.Conditions = []corev1.NodeCondition{
		{Type: corev1.NodeDiskPressure}, {Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()},
	}
	got, err := trim.Object(node)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, Node (-want +got):\n%s", err, diff)
	}
}

func TestEndpointSliceKeepsOnlyItsServiceAndNodes(t *testing.T) {
	want := &discoveryv1.EndpointSlice{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{discoveryv1.LabelServiceName: "db"}},
		Endpoints:  []discoveryv1.Endpoint{{NodeName: new("vm")}},
	}
	slice := want.DeepCopy()
	slice.Labels["app"], slice.Ports = "db", []discoveryv1.EndpointPort{{}}
	slice.Endpoints[0].Addresses = []string{"10.0.0.1"}
	got, err := trim.Object(slice)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, EndpointSlice (-want +got):\n%s", err, diff)
	}
}

func TestOtherObjectsKeepTheirAnnotations(t *testing.T) {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"a": "b", corev1.LastAppliedConfigAnnotation: "{}"}}}
	_, err := trim.Object(service)
	if diff := cmp.Diff(map[string]string{"a": "b"}, service.Annotations); diff != "" || err != nil {
		t.Errorf("error %v, annotations (-want +got):\n%s", err, diff)
	}
}

func TestNodeKeepsAKeyThatIsTypedInAnotherCase(t *testing.T) {
	want := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Labels: map[string]string{
			"components.gke.io/GKE-Unmanaged-Node": "true", "node.kubernetes.io/Exclude-From-External-Load-Balancers": "",
		},
		Annotations: map[string]string{"GCE-Reconciler.dev/max-attached-volumes": "7"},
	}}
	got, err := trim.Object(want.DeepCopy())
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("error %v, Node (-want +got):\n%s", err, diff)
	}
}
