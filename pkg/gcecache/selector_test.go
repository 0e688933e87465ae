package gcecache

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// maxFilterBytes is the length past which the client drops a filter.
const maxFilterBytes = 2048

func TestCoverSelectsEveryNameWithAShortFilter(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	name := rapid.StringMatching(`(node-|gke-[a-c]-pool-|[a-z]|x{50})[-a-c0-9]{0,12}[a-z]`)
	rapid.Check(t, func(t *rapid.T) {
		prefix := rapid.SampledFrom([]string{"", "node-", "gke-a-"}).Draw(t, "prefix")
		count := rapid.IntRange(0, 200).Draw(t, "count")
		names := slices.Compact(slices.Sorted(slices.Values(rapid.SliceOfN(name, count, count).Draw(t, "names"))))
		selector := selectorFor(prefix, rapid.Permutation(names).Draw(t, "order"))
		for _, name := range names {
			if !selector.Matches(name) {
				t.Fatalf("%+v misses %s", selector, name)
			}
		}
		if prefix != "" && !selector.Matches(prefix+"new") {
			t.Fatalf("%+v misses the prefix", selector)
		}
		terms := slices.Concat(selector.Names, selector.Prefixes)
		if len(terms) > maxTerms+1 || len(`name eq "(`+strings.Join(terms, ".*|")+`.*)"`) > maxFilterBytes {
			t.Fatalf("%+v is too long", selector)
		}
		if len(names) <= maxTerms && selector.Matches("0") {
			t.Fatalf("a few strays select everything: %+v", selector)
		}
	})
}

func TestANarrowedSelectorKeepsEveryNameAndAvoidsTheForeignOnes(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	name := rapid.StringMatching(`(a|k8s-fw-a|allow-)[a-c0-1]{1,5}(-2)?`)
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfNDistinct(name, 40, 120, rapid.ID).Draw(t, "names")
		names, foreign := all[:len(all)/2], slices.Sorted(slices.Values(all[len(all)/2:]))
		selector := avoiding(selectorFor("", names), names, foreign)
		for _, name := range all {
			if selector.Matches(name) != slices.Contains(names, name) {
				t.Fatalf("%+v is wrong about %s", selector, name)
			}
		}
	})
}
