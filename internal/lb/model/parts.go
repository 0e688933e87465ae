package model

import (
	"cmp"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// parts is a set of GCE resources: those that exist, or those that should.
type parts map[gce.Ref]gce.Resource

func partsOf(rules []*gce.ForwardingRule) parts {
	all := parts{}
	for _, rule := range rules {
		all.add(rule)
	}
	return all
}

func (p parts) add(resource gce.Resource) { p[resource.Ref()] = resource }

func (p parts) has(ref gce.Ref) bool { return p[ref] != nil }

// part returns the named part, or nil.
func part[R gce.Resource](p parts, ref gce.Ref) R {
	resource, _ := p[ref].(R)
	return resource
}

// every returns the parts of one type, in a stable order.
func every[R gce.Resource](p parts) (found []R) {
	for _, resource := range p {
		if typed, ok := resource.(R); ok {
			found = append(found, typed)
		}
	}
	slices.SortFunc(found, func(a, b R) int {
		return cmp.Or(cmp.Compare(a.Ref().Kind, b.Ref().Kind), a.Ref().Compare(b.Ref().Key))
	})
	return found
}

// uses reports whether one of the parts refers to a resource, or has its IP from it.
func (p parts) uses(resource gce.Resource) bool {
	if address, ok := resource.(*gce.Address); ok {
		return slices.Contains(ipsOf(every[*gce.ForwardingRule](p)), address.IP)
	}
	for _, user := range p {
		if slices.Contains(gce.References(user), resource.Ref()) {
			return true
		}
	}
	return false
}

func forwardingTo(rules []*gce.ForwardingRule, target gce.Ref) []*gce.ForwardingRule {
	return filter(rules, func(rule *gce.ForwardingRule) bool { return rule.Target == target })
}

func ipsOf(rules []*gce.ForwardingRule) []string {
	return mapEach(rules, func(rule *gce.ForwardingRule) string { return rule.IP })
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

func mapEach[T, U any](all []T, convert func(T) U) (converted []U) {
	for _, item := range all {
		converted = append(converted, convert(item))
	}
	return converted
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
