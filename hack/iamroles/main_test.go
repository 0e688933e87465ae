package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheRoleFilesAreUpToDate(t *testing.T) {
	for _, r := range roles {
		committed, err := os.ReadFile(filepath.Join("../..", r.path))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(r.render(), string(committed)); diff != "" {
			t.Errorf("%s is stale; run make generate (-want +got):\n%s", r.path, diff)
		}
	}
}
