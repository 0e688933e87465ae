package hosts

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// tagChoice says which target tags a firewall rule needs, and which it may keep.
type tagChoice struct {
	needed []string
	// spare are the tags of hosts for which we could choose none. A rule that
	// reaches such a host through one of them must go on doing so.
	spare sets.Set[string]
	// partial means that some hosts are not known, and nor are their tags.
	partial bool
}

func chooseTags(hosts []Host, fixed []string, partial bool) tagChoice {
	if len(fixed) > 0 {
		return tagChoice{needed: sets.List(sets.New(fixed...))}
	}
	needed, spare := sets.New[string](), sets.New[string]()
	for _, host := range hosts {
		if host.Tag != "" {
			needed.Insert(host.Tag)
		} else {
			spare.Insert(host.VM.Tags...)
		}
	}
	return tagChoice{sets.List(needed), spare, partial}
}

// Tags returns the sorted target tags for a rule that now has these. It never
// takes a rule's last tag, which would open it to every VM in the network.
func (s *Set) Tags(current []string) []string {
	tags := sets.New(s.tags.needed...)
	for _, tag := range current {
		if s.tags.partial || s.tags.spare.Has(tag) {
			tags.Insert(tag)
		}
	}
	if len(tags) == 0 {
		return current
	}
	return sets.List(tags)
}

// targetTag returns the VM's longest network tag that its name starts with.
// With fallback, a VM that has none gives its longest tag of all.
func targetTag(vm *gce.Instance, fallback bool) string {
	candidates := slices.DeleteFunc(slices.Clone(vm.Tags), func(tag string) bool { return !strings.HasPrefix(vm.Name, tag) })
	if len(candidates) == 0 && fallback {
		candidates = slices.Sorted(slices.Values(vm.Tags))
	}
	if len(candidates) == 0 {
		return ""
	}
	return slices.MaxFunc(candidates, func(a, b string) int { return len(a) - len(b) })
}
