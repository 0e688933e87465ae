// Package kind checks what can be checked of kind's configuration without Docker.
package kind

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/yaml"
)

func TestConfigFitsKindsTypes(t *testing.T) {
	file, err := os.ReadFile("cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var got v1alpha4.Cluster
	if err := yaml.UnmarshalStrict(file, &got); err != nil {
		t.Fatal(err)
	}
	want := v1alpha4.Cluster{
		TypeMeta:   v1alpha4.TypeMeta{Kind: "Cluster", APIVersion: "kind.x-k8s.io/v1alpha4"},
		Networking: v1alpha4.Networking{DisableDefaultCNI: true},
		Nodes:      []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole}, {Role: v1alpha4.WorkerRole}},
		// To kind's types a patch is only text.
		KubeadmConfigPatches: got.KubeadmConfigPatches,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the cluster (-want +got):\n%s", diff)
	}
}
