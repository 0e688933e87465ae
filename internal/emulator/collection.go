package emulator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Collection edits one project's resources of one kind from outside. Values
// are copied on the way in and out. A location is a zone's or a region's name;
// global kinds ignore it, and for regional kinds "" is the configured region.
type Collection[T any] struct {
	store   *store[T]
	project string
}

// newCollection makes a kind's store and offers it under /emulator/.
func newCollection[T any](e *Emulator, k kind[T]) Collection[T] {
	c := Collection[T]{newStore(e, k), e.cfg.Project}
	exposeCollection(e, c)
	e.loaders = append(e.loaders, c.store)
	return c
}

// In returns the same collection in another project.
func (c Collection[T]) In(project string) Collection[T] {
	c.project = cmp.Or(project, c.project)
	return c
}

// Put creates or overwrites resources, where their Zone or Region field (a
// name or a URL) says. It fills in defaults but, to let tests set any state,
// checks only names and locations. A value with no Id keeps the id of what it
// overwrites; one with another Id replaces it.
func (c Collection[T]) Put(values ...*T) error {
	copies := make([]*T, len(values))
	for i, v := range values {
		copies[i] = clone(v)
	}
	return c.adopt(copies)
}

// adopt stores all the values, without copying them, or none.
func (c Collection[T]) adopt(values []*T) error {
	keys := make([]key, len(values))
	for i, v := range values {
		if v == nil {
			return fmt.Errorf("%s: value %d is nil", c.store.api, i)
		}
		location := ""
		if name := c.store.locationField(); name != "" {
			location = lastSegment(field(v, name).String())
		}
		keys[i] = c.key(location, field(v, "Name").String())
		if err := cmp.Or(c.store.e.cfg.checkPlace(keys[i].place), checkName("name", keys[i].name)); err != nil {
			return err
		}
	}
	defer c.lock()()
	for i, v := range values {
		c.store.put(keys[i], v)
		c.store.e.logOutsideEdit(keys[i], "insert")
	}
	return nil
}

// Get returns a resource, or nil if there is none.
func (c Collection[T]) Get(location, name string) *T {
	defer c.lock()()
	v, _ := c.store.get(c.key(location, name))
	return clone(v)
}

// List returns the resources in a location, or for "" in all, by location and name.
func (c Collection[T]) List(location string) []*T {
	defer c.lock()()
	var values []*T
	byLocation := func(a, b place) int { return cmp.Compare(a.location, b.location) }
	for _, p := range slices.SortedFunc(maps.Keys(c.store.records), byLocation) {
		if p == newPlace(c.project, c.store.scope, cmp.Or(location, p.location)) {
			for _, r := range c.store.records[p] {
				values = append(values, clone(r.value))
			}
		}
	}
	return values
}

// Delete removes resources, in use or not. If one is missing it removes none.
func (c Collection[T]) Delete(location string, names ...string) error {
	defer c.lock()()
	for _, name := range names {
		if _, err := c.store.get(c.key(location, name)); err != nil {
			return err
		}
	}
	for _, name := range names {
		c.store.delete(c.key(location, name))
		c.store.e.logOutsideEdit(c.key(location, name), "delete")
	}
	return nil
}

func (c Collection[T]) key(location, name string) key {
	if c.store.scope == regional {
		location = cmp.Or(location, c.store.e.cfg.Region)
	}
	return newPlace(c.project, c.store.scope, location).key(c.store.collection, name)
}

func (c Collection[T]) lock() (unlock func()) {
	c.store.e.mu.Lock()
	return c.store.e.mu.Unlock
}
