package emulator

import (
	"cmp"
	"slices"
	"strings"
)

// kind describes one resource type. Its hooks are optional, and run with the
// emulator's lock held; old is nil for a new resource.
type kind[T any] struct {
	api        string // what its method ids begin with, such as "regionDisks"
	collection string // its path segment, such as "disks"; the default is api
	name       string // its kind field, such as "compute#disk"
	listName   string // the kind field of its lists; the default is name + "List"
	scope      scope
	// fingerprinted kinds need the current fingerprint in a patch or update.
	fingerprinted bool
	// insertTakes and deleteTakes are query parameters that GCE has for those methods. They have no effect here.
	insertTakes, deleteTakes []string

	// validate refuses what the API would. Outside edits skip it.
	validate func(k key, v, old *T) error
	// policy refuses what the organisation policy forbids.
	policy func(k key, v, old *T) error
	// quota refuses a new resource that exceeds a quota of its own kind.
	quota func(k key, v *T) error
	// complete fills in defaults and output fields.
	complete func(k key, v, old *T)
	// completeUnready replaces complete for a resource whose insert still runs.
	completeUnready func(k key, v *T)
	// strictPatch refuses a patch under [Answers.StrictPatches].
	strictPatch func(sent sentFields, old *T) error
	// inUse refuses the deletion of a resource that another refers to.
	inUse func(k key) error
	// removed runs when a resource is deleted, or replaced by one with another id.
	removed func(k key)
	// changed runs after a put or a delete, for the version that went and for
	// the one that came, so that what either refers to can be refreshed.
	changed func(v *T)
}

// store holds the resources of one kind. Callers hold the emulator's lock.
type store[T any] struct {
	kind[T]
	e       *Emulator
	records map[place][]*record[T] // sorted by name
	unready map[key]*record[T]
	quotas  map[string]int // by project
}

func newStore[T any](e *Emulator, k kind[T]) *store[T] {
	k.collection = cmp.Or(k.collection, k.api)
	k.listName = cmp.Or(k.listName, k.name+"List")
	return &store[T]{
		kind: k, e: e, records: map[place][]*record[T]{}, unready: map[key]*record[T]{}, quotas: map[string]int{},
	}
}

func (s *store[T]) search(k key) (int, bool) {
	return slices.BinarySearchFunc(s.records[k.place], k.name, func(r *record[T], name string) int {
		return strings.Compare(r.name, name)
	})
}

func (s *store[T]) record(k key) (*record[T], error) {
	i, ok := s.search(k)
	if !ok {
		return nil, notFound(k.path())
	}
	return s.records[k.place][i], nil
}

// get returns the stored value, which must not be changed.
func (s *store[T]) get(k key) (*T, error) {
	r, err := s.record(k)
	if err != nil {
		return nil, err
	}
	return r.value, nil
}

// put takes ownership of v. Without an id, v is an edit of whatever is there.
func (s *store[T]) put(k key, v *T) {
	old, _ := s.get(k)
	if id := field(v, "Id").Uint(); old != nil && id != 0 && id != field(old, "Id").Uint() {
		s.delete(k)
		old = nil
	}
	s.stamp(k, v, old)
	if s.complete != nil {
		s.complete(k, v, old)
	}
	if s.fingerprinted {
		setFingerprint(v)
	}
	s.insert(k, v)
	s.announce(old, v)
}

func (s *store[T]) announce(versions ...*T) {
	for _, v := range versions {
		if v != nil && s.changed != nil {
			s.changed(v)
		}
	}
}

func (s *store[T]) insert(k key, v *T) {
	r := &record[T]{name: k.name, value: v}
	if i, ok := s.search(k); ok {
		r.serial = s.records[k.place][i].serial
		s.records[k.place][i] = r
	} else {
		s.e.serial++
		r.serial = s.e.serial
		s.records[k.place] = slices.Insert(s.records[k.place], i, r)
	}
}

// edit stores a changed copy of a resource.
func (s *store[T]) edit(k key, change func(*T)) error {
	old, err := s.get(k)
	if err != nil {
		return err
	}
	v := clone(old)
	change(v)
	s.put(k, v)
	return nil
}

func (s *store[T]) delete(k key) {
	if i, ok := s.search(k); ok {
		old := s.records[k.place][i].value
		s.records[k.place] = slices.Delete(s.records[k.place], i, i+1)
		s.announce(old)
		if s.removed != nil {
			s.removed(k)
		}
	}
}

// stamp sets the output fields that every kind has.
func (s *store[T]) stamp(k key, v, old *T) {
	field(v, "Kind").SetString(s.name)
	field(v, "SelfLink").SetString(k.link())
	if name := s.locationField(); name != "" {
		field(v, name).SetString(k.place.link())
	}
	id, created := field(v, "Id"), field(v, "CreationTimestamp")
	if old != nil {
		id.Set(field(old, "Id"))
		created.Set(field(old, "CreationTimestamp"))
	}
	if id.IsZero() {
		id.SetUint(s.e.nextID())
	}
	if created.IsZero() {
		created.SetString(timestamp())
	}
}

func (s *store[T]) locationField() string {
	switch s.scope {
	case zonal:
		return "Zone"
	case regional:
		return "Region"
	}
	return ""
}
