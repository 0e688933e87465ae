package nodegroups

import (
	"slices"
	"strings"
	"testing"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func TestNames(t *testing.T) {
	for _, test := range []struct {
		name, base, member, taken string
		want                      []string
	}{
		{"random names differ from each other", "vm", "", "", []string{"vm-0000", "vm-1111"}},
		{"and from members and strangers", "vm", "vm-0000", "vm-1111", []string{"vm-2222", "vm-3333"}},
		{"a pattern starts at one", "vm-###", "", "", []string{"vm-001", "vm-002"}},
		{"or where it says", "vm-###[100]", "vm-007", "", []string{"vm-100", "vm-101"}},
		{"or after the highest member", "vm-###[100]", "vm-120", "vm-121", []string{"vm-122", "vm-123"}},
		{"and outgrows its digits", "vm-#", "vm-8", "", []string{"vm-9", "vm-10"}},
		{"no room for a suffix", strings.Repeat("v", 59), "", "", nil},
		{"an unknown pattern", "vm-#-x", "", "", nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			draws := -1
			names := namer{
				taken: func(name string) bool { return name == test.taken },
				// Every suffix comes up twice.
				randIntN: func(n int) int { draws++; return draws / (2 * suffixLength) % n },
			}
			got, err := names.pick(&gce.ManagedGroup{BaseInstanceName: test.base, Members: []gce.ManagedInstance{{Key: gce.Key{Name: test.member}}}}, 2)
			if !slices.Equal(got, test.want) || (err != nil) != (test.want == nil) {
				t.Errorf("got %v and %v, want %v", got, err, test.want)
			}
		})
	}
}
