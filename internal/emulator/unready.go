package emulator

import (
	"fmt"
	"slices"
	"strings"
)

// While its insert runs, a resource is unready: gets and lists show it, but
// nothing can change it or refer to it. It is kept apart from the store's
// records, so it holds no IP, and outside edits and reads do not meet it.

func notReady(k key) error {
	return badRequest("resourceNotReady", "RESOURCE_NOT_READY", fmt.Sprintf("The resource '%s' is not ready", k.path()))
}

// showUnready takes ownership of v, and lists it until hide is called.
func (s *store[T]) showUnready(k key, v *T) (hide func()) {
	s.stamp(k, v, nil)
	switch {
	case s.completeUnready != nil:
		s.completeUnready(k, v)
	case s.complete != nil:
		s.complete(k, v, nil)
	}
	s.e.serial++
	s.unready[k] = &record[T]{name: k.name, serial: s.e.serial, value: v}
	return func() { delete(s.unready, k) }
}

// getReady is get for a write to the resource, or one that refers to it.
func (s *store[T]) getReady(k key) (*T, error) {
	v, err := s.get(k)
	if err != nil && s.unready[k] != nil {
		return nil, notReady(k)
	}
	return v, err
}

// visibleRecord is what a get shows.
func (s *store[T]) visibleRecord(k key) (*record[T], error) {
	r, err := s.record(k)
	if err != nil && s.unready[k] != nil {
		return s.unready[k], nil
	}
	return r, err
}

// visibleRecords is what a list shows, sorted by name. The caller may reorder it.
func (s *store[T]) visibleRecords(p place) []*record[T] {
	records := slices.Clone(s.records[p])
	for k, r := range s.unready {
		if _, ready := s.search(k); k.place == p && !ready {
			records = append(records, r)
		}
	}
	if len(records) > len(s.records[p]) {
		slices.SortFunc(records, byName)
	}
	return records
}

func byName[T any](a, b *record[T]) int { return strings.Compare(a.name, b.name) }
