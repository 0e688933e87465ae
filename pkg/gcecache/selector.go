package gcecache

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	// maxTerms bounds the names and prefixes that a full list's filter adds to the
	// configured prefix, and so its length, whatever the size of the cluster.
	maxTerms = 16
	// maxNarrowBytes bounds a selector that avoids foreign names. The client splits it into lists of 2 KiB, eight at most.
	maxNarrowBytes = 14 << 10
	// maxForeign bounds the foreign names that a shard remembers.
	maxForeign = 20_000
	// foreignAfter is the time that a listed name has to find a reader, as ours do after a restart.
	foreignAfter = 30 * time.Second
)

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

// avoiding returns a selector for the same names that matches none of the sorted foreign ones. Load balancers
// are named "a" and random digits, so the prefixes that ours share also match those of other clusters, and rules
// named "allow-…". Each prefix is made just as much longer as it takes.
func avoiding(broad gce.Selector, names, foreign []string) gce.Selector {
	if len(foreign) == 0 {
		return broad
	}
	exact, prefixes := sets.New(broad.Names...), sets.New[string]()
	for _, name := range names {
		i := slices.IndexFunc(broad.Prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if i < 0 {
			continue
		}
		length := len(broad.Prefixes[i])
		at, _ := slices.BinarySearch(foreign, name)
		for _, neighbour := range foreign[max(at-1, 0):min(at+1, len(foreign))] {
			length = max(length, commonLength(name, neighbour)+1)
		}
		if length > len(name) {
			exact.Insert(name)
		} else {
			prefixes.Insert(name[:length])
		}
	}
	narrow := gce.Selector{Names: sets.List(exact), Prefixes: sets.List(prefixes)}
	if len(strings.Join(slices.Concat(narrow.Names, narrow.Prefixes), ".*|")) > maxNarrowBytes {
		return broad
	}
	return narrow
}

// noteIfForeign keeps the shard's foreign names up to date. They outlast their entries, because lists no
// longer show them. It needs the lock.
func (s *shard[V]) noteIfForeign(name string, e *entry[V]) {
	switch {
	case !s.avoidsForeign || s.followed(name):
	case len(e.subscriptions) > 0:
		s.foreign.Delete(name)
	case e.state == Present && time.Since(e.firstSeen) > foreignAfter && len(s.foreign) < maxForeign:
		s.foreign.Insert(name)
	}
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
