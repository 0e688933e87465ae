package app

import (
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gce-reconciler/gce-reconciler/internal/app/reference"
)

var updateReference = flag.Bool("update", false, "Rewrite docs/reference.md.")

func TestReferenceIsUpToDate(t *testing.T) {
	const path = "../../docs/reference.md"
	want, err := reference.Page(NewCommand(), os.DirFS("../.."))
	if err == nil && *updateReference {
		err = os.WriteFile(path, []byte(want), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("docs/reference.md is out of date; run `go test ./internal/app -run Reference -update` (-code +page):\n%s", diff)
	}
}
