package gcecache

import (
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// maxTerms bounds the names and prefixes that a full list's filter adds to the
// configured prefix, and so its length, whatever the size of the cluster.
const maxTerms = 16

// selectorFor returns a short selector that matches the prefix and all the names. Up to maxTerms names outside the
// prefix are selected exactly, and more than that by the prefixes that they share. If they share none, the
// selector matches everything.
func selectorFor(prefix string, names []string) gce.Selector {
	var selector gce.Selector
	if prefix != "" {
		selector.Prefixes = []string{prefix}
	}
	others := slices.DeleteFunc(slices.Clone(names), selector.Matches)
	slices.Sort(others)
	for _, run := range splitByPrefix(others) {
		if len(run) == 1 {
			selector.Names = append(selector.Names, run[0])
		} else if common := commonPrefix(run); !slices.Contains(selector.Prefixes, common) {
			selector.Prefixes = append(selector.Prefixes, common)
		}
	}
	return selector
}

// splitByPrefix cuts sorted names into at most maxTerms runs, between the neighbours that share the shortest
// prefixes.
func splitByPrefix(names []string) [][]string {
	if len(names) <= maxTerms {
		return slices.Collect(slices.Chunk(names, 1))
	}
	lengths := make([]int, len(names)-1)
	for i := range lengths {
		lengths[i] = commonLength(names[i], names[i+1])
	}
	threshold := slices.Sorted(slices.Values(lengths))[maxTerms-1]
	var runs [][]string
	start := 0
	for i, common := range lengths {
		if common < threshold {
			runs, start = append(runs, names[start:i+1]), i+1
		}
	}
	return append(runs, names[start:])
}

// commonPrefix returns the prefix that sorted names share, cut back to its last dash so that it also matches
// future names: after "pool-a1" and "pool-a2", the next VM may be "pool-b7".
func commonPrefix(names []string) string {
	common := names[0][:commonLength(names[0], names[len(names)-1])]
	if dash := strings.LastIndexByte(common, '-'); dash > 0 {
		return common[:dash+1]
	}
	return common
}

func commonLength(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
