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
		// To kind's types a patch is only text, so those are checked below.
		KubeadmConfigPatches: got.KubeadmConfigPatches,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the cluster (-want +got):\n%s", diff)
	}

	kubeletArgs := map[string]map[string]string{}
	for _, text := range got.KubeadmConfigPatches {
		// This is the form in v1beta3 of kubeadm's configuration, which this version of kind writes.
		var patch struct {
			Kind             string
			NodeRegistration struct{ KubeletExtraArgs map[string]string }
		}
		if err := yaml.UnmarshalStrict([]byte(text), &patch); err != nil {
			t.Fatal(err)
		}
		kubeletArgs[patch.Kind] = patch.NodeRegistration.KubeletExtraArgs
	}
	args := map[string]string{
		"cloud-provider": "external", "provider-id": "", "register-with-taints": "node.cilium.io/agent-not-ready=true:NoSchedule",
	}
	if diff := cmp.Diff(map[string]map[string]string{"InitConfiguration": args, "JoinConfiguration": args}, kubeletArgs); diff != "" {
		t.Errorf("the kubelets' arguments (-want +got):\n%s", diff)
	}
}
