package nodevm_test

import (
	"testing"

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
