package nodevm_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func TestProviderIDNamesOneVMOrIsRefused(t *testing.T) {
	for id, want := range map[string]string{
		"gce://proj/us-central1-a/vm":                 "gce://proj/us-central1-a/vm",
		"gce://proj/us-central1-a/vm.c.proj.internal": "gce://proj/us-central1-a/vm",
		"gce://example.com:proj/us-central1-a/vm":     "gce://example.com:proj/us-central1-a/vm",
		"gce://proj/us-central1-a/":                   "",
		"gce://proj//vm":                              "",
		"gce://proj/us-central1-a/vm/extra":           "",
		"gce://proj/us-central1-a/a|b":                "",
		"proj/us-central1-a/vm":                       "",
	} {
		key, err := nodevm.ParseProviderID(id)
		if (err != nil) != (want == "") || (err == nil && nodevm.ProviderID(key) != want) {
			t.Errorf("%s gives %v, %v; want %q", id, key, err, want)
		}
	}
}

func TestInternalDNSOfADomainScopedProject(t *testing.T) {
	got := nodevm.InternalDNS(gce.Zonal("example.com:proj", "us-central1-a").Key("vm"))
	if want := "vm.us-central1-a.c.proj.example.com.internal"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheOptOutLabelIsReadInAnyCase(t *testing.T) {
	for _, test := range []struct {
		key, value string
		managed    bool
	}{
		{nodevm.OptOutLabel, "True", false},
		{"components.gke.io/GKE-Unmanaged-Node", "true", false},
		{nodevm.OptOutLabel, "False", true},
	} {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{test.key: test.value}}}
		if got := nodevm.Managed(node); got != test.managed {
			t.Errorf("%s=%s: managed is %t, want %t", test.key, test.value, got, test.managed)
		}
	}
}

func TestProvidedIPsLoseTheirSpacesAndQuotes(t *testing.T) {
	annotations := map[string]string{"alpha.kubernetes.io/Provided-Node-IP": ` "10.0.0.1, fd00::1" `}
	got, provided := nodevm.ProvidedIPs(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: annotations}})
	if want := "10.0.0.1,fd00::1"; got != want || !provided {
		t.Errorf("got %q, %t; want %q, true", got, provided, want)
	}
}
