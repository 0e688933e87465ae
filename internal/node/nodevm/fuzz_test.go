package nodevm_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
)

func FuzzProviderID(f *testing.F) {
	for _, id := range []string{
		"gce://proj/us-central1-a/vm", "gce://example.com:proj/us-central1-a/vm.c.proj.internal",
		"gce://proj/us-central1-a/vm?x", "gce://../us-central1-a/vm", "gce://proj/us-central1-a/vm/", "aws:///us-east-1a/i-0", "",
	} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		vm, err := nodevm.ParseProviderID(id)
		if err != nil {
			return
		}
		written := nodevm.ProviderID(vm)
		if id != written && !strings.HasPrefix(id, written+".") {
			t.Errorf("%q was read as %s", id, written)
		}
		if again, err := nodevm.ParseProviderID(written); again != vm {
			t.Errorf("%s was read back as %v, %v", written, again, err)
		}
		for _, part := range []string{vm.Project, vm.Region, vm.Zone, vm.Name} {
			if strings.Trim(part, ".") == "" || url.PathEscape(part) != part {
				t.Errorf("%q has the part %q, which would change a URL", id, part)
			}
		}
	})
}
