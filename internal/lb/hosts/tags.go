package hosts

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// TagRule says where firewall target tags come from.
type TagRule struct {
	// Fixed tags are used as they are, and the VMs' own are ignored.
	Fixed []string
	// Fallback lets a VM use a tag that its name does not start with.
	Fallback bool
}

// tagChoice says which target tags a firewall rule needs, and which it may keep.
type tagChoice struct {
	needed []string
	// keepable are all the network tags of the hosts that have no target tag. We add none of
	// them to a rule, but one that is there may be the only way in to such a host.
	keepable sets.Set[string]
	// partial means that some hosts are not known, and nor are their tags.
	partial bool
}

func chooseTags(hosts []Host, fixed []string, partial bool) tagChoice {
	if len(fixed) > 0 {
		return tagChoice{needed: sets.List(sets.New(fixed...))}
	}
	needed, keepable := sets.New[string](), sets.New[string]()
	for _, host := range hosts {
		if host.Tag != "" {
			needed.Insert(host.Tag)
		} else {
			keepable.Insert(host.VM.Tags...)
		}
	}
	return tagChoice{sets.List(needed), keepable, partial}
}

// Tags returns the sorted target tags for a rule that now has these. It never
// takes a rule's last tag, which would open it to every VM in the network.
func (s *Set) Tags(current []string) []string {
	tags := sets.New(s.tags.needed...)
	for _, tag := range current {
		if s.tags.partial || s.tags.keepable.Has(tag) {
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

// Misses reports whether the Node belongs behind load balancers, but has a VM
// that firewall rules with this rule's tags would not reach.
func (r TagRule) Misses(node *corev1.Node, vm *gce.Instance) bool {
	if len(r.Fixed) == 0 {
		return Eligible(node) && targetTag(vm, r.Fallback) == ""
	}
	return Eligible(node) && !slices.ContainsFunc(vm.Tags, func(tag string) bool { return slices.Contains(r.Fixed, tag) })
}
