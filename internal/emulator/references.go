package emulator

import (
	"slices"
	"strings"
)

// How resources find those that they refer to, and those that refer to them.

// resolve returns the resource that a field of the resource from refers to.
func (s *store[T]) resolve(field, ref string, from key) (*T, error) {
	k, err := parseReference(field, ref, from.project, s.scope, s.collection)
	if err != nil {
		return nil, err
	}
	return s.getReady(k)
}

// resolveBeside is resolve within the project and region of from.
func (s *store[T]) resolveBeside(field, ref string, from key) (*T, error) {
	k, err := parseReference(field, ref, from.project, s.scope, s.collection)
	if err != nil {
		return nil, err
	}
	if k.project != from.project || k.scope != global && k.region() != from.region() {
		return nil, invalid(field, ref, "Must be in the same project and region.")
	}
	return s.getReady(k)
}

// linked returns the resource with a full link, or nil.
func (s *store[T]) linked(link string) *T {
	v, _ := s.resolve("", link, key{})
	return v
}

// refresh recomputes the output fields of the resource with a full link, if there is one.
func (s *store[T]) refresh(link string) {
	if k, err := parseReference("", link, "", s.scope, s.collection); err == nil {
		_ = s.edit(k, func(*T) {})
	}
}

// where returns the matching resources of every project and location, in no order.
func (s *store[T]) where(matches func(*T) bool) (values []*T) {
	for _, records := range s.records {
		for _, r := range records {
			if matches(r.value) {
				values = append(values, r.value)
			}
		}
	}
	return values
}

// links returns the links of the matching resources, sorted.
func (s *store[T]) links(matches func(*T) bool) (links []string) {
	for _, v := range s.where(matches) {
		links = append(links, field(v, "SelfLink").String())
	}
	slices.Sort(links)
	return links
}

func pathOf(link string) string { return strings.TrimPrefix(link, LinkPrefix) }

// inUseByAny refuses the deletion of k if it has users, given as links.
func inUseByAny(k key, users []string) error {
	if len(users) == 0 {
		return nil
	}
	return inUseBy(k, pathOf(users[0]))
}
