package lenient_test

import (
	"testing"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
)

func TestLookup(t *testing.T) {
	for _, test := range []struct {
		entries map[string]string
		want    string
		found   bool
	}{
		{map[string]string{"a.dev/keys": "1"}, "", false},
		{map[string]string{"a.dev/key": ""}, "", true},
		{map[string]string{"A.dev/Key": " \"1\"\n"}, "1", true},
		{map[string]string{"a.dev/key": "'1'", "a.dev/KEY": "2"}, "1", true},
		{map[string]string{"a.dev/Key": "1", "a.dev/KEY": "2", "a.dev/keY": "3"}, "2", true},
	} {
		if got, found := lenient.Lookup(test.entries, "a.dev/key"); got != test.want || found != test.found {
			t.Errorf("%q gives %q, %t; want %q, %t", test.entries, got, found, test.want, test.found)
		}
	}
}
