package emulator

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
)

const maxDescription = 2048

// The standard methods. A kind serves those that GCE has for it.

func (s *store[T]) route(method, verb, suffix string) route {
	return route{id: s.api + "." + method, verb: verb, scope: s.scope, collection: s.collection, suffix: suffix}
}

// serveLifecycle serves get, list, insert and delete.
func (s *store[T]) serveLifecycle() {
	s.serveGet()
	s.serveList()
	s.serveInsert()
	s.serveDelete()
}

func (s *store[T]) serveGet() {
	s.e.serve(s.route("get", http.MethodGet, "/{name}").reads(reflect.TypeFor[T]()), func(c *call) ([]byte, error) {
		s.e.mu.Lock()
		r, err := s.visibleRecord(c.key)
		s.e.mu.Unlock()
		if err != nil {
			return nil, err
		}
		return r.render(c.mask, c.mask.String()), nil
	})
}

func (s *store[T]) serveList() {
	s.e.serve(listRoute[T](s.route("list", http.MethodGet, "")), func(c *call) ([]byte, error) {
		query, err := parseListQuery[T](c)
		if err != nil {
			return nil, err
		}
		s.e.mu.Lock()
		records := s.visibleRecords(c.key.place)
		s.e.mu.Unlock()
		return listPage(s.e, c, query, s.listName, records)
	})
}

func (s *store[T]) serveInsert() {
	s.serveWrite(s.route("insert", http.MethodPost, "").takes(s.insertTakes...), func(c *call) (func(), error) {
		v, err := decode[T](c.body)
		if err != nil {
			return nil, err
		}
		if err := checkName("resource.name", c.key.name); err != nil {
			return nil, err
		}
		if _, err := s.visibleRecord(c.key); err == nil {
			return nil, alreadyExists(c.key)
		}
		if c.targetID == 0 {
			c.targetID = s.e.nextID()
		}
		apply, err := s.planPut(c, v, nil)
		c.showUnready = func() func() { return s.showUnready(c.key, v) }
		if err == nil && c.accepted {
			err = s.checkQuota(c.key, v)
		}
		return apply, err
	})
}

func (s *store[T]) serveUpdate() {
	serveAction(s, s.route("update", http.MethodPut, "/{name}"), func(c *call, old, v *T) (func(), error) {
		if err := s.checkFingerprint(v, old); err != nil {
			return nil, err
		}
		return s.planPut(c, v, old)
	})
}

func (s *store[T]) servePatch() {
	serveAction(s, s.route("patch", http.MethodPatch, "/{name}"), func(c *call, old, patch *T) (func(), error) {
		v, err := decode[T](mergePatch(encode(old), c.body))
		if err := cmp.Or(err, s.checkFingerprint(patch, old), s.checkStrictPatch(c, old)); err != nil {
			return nil, err
		}
		return s.planPut(c, v, old)
	})
}

func (s *store[T]) checkStrictPatch(c *call, old *T) error {
	if s.strictPatch == nil || !s.e.answers.StrictPatches {
		return nil
	}
	var sent sentFields
	_ = json.Unmarshal(c.body, &sent) // The body has been decoded once already.
	return s.strictPatch(sent, old)
}

func (s *store[T]) serveDelete() {
	r := s.route("delete", http.MethodDelete, "/{name}").takes(s.deleteTakes...)
	serveAction(s, r, func(c *call, _ *T, _ *struct{}) (func(), error) {
		var err error
		if s.inUse != nil {
			err = s.inUse(c.key)
		}
		return func() { s.delete(c.key) }, err
	})
}

func (s *store[T]) planPut(c *call, v, old *T) (func(), error) {
	if name := field(v, "Name").String(); name != c.key.name {
		return nil, invalid("resource.name", name, "Must be the name in the URL.")
	}
	field(v, "Id").SetUint(c.targetID)
	field(v, "CreationTimestamp").SetZero()
	err := checkSize("resource.description", len(field(v, "Description").String()), maxDescription)
	if s.validate != nil {
		err = cmp.Or(err, s.validate(c.key, v, old))
	}
	if s.policy != nil && (c.accepted || !s.e.policy.InOperation) {
		err = cmp.Or(err, s.policy(c.key, v, old))
	}
	return func() { s.put(c.key, v) }, err
}

func (s *store[T]) serveWrite(r route, p plan) {
	s.e.serve(r.writes(), func(c *call) ([]byte, error) { return s.e.startOperation(c, p) })
}

// action is the route of a custom method, such as addInstance.
func (s *store[T]) action(method string) route {
	return s.route(method, http.MethodPost, "/{name}/"+method)
}

// serveAction serves a write to an existing resource, with a body of type Request.
func serveAction[T, Request any](s *store[T], r route, p func(c *call, old *T, request *Request) (func(), error)) {
	s.serveWrite(r, func(c *call) (func(), error) {
		request, badBody := decode[Request](c.body)
		old, missing := s.getReady(c.key)
		if err := cmp.Or(badBody, missing); err != nil {
			return nil, err
		}
		c.targetID = field(old, "Id").Uint()
		return p(c, old, request)
	})
}

// mergePatch applies a JSON merge patch (RFC 7386).
func mergePatch(target, patch json.RawMessage) json.RawMessage {
	var fields, changes map[string]json.RawMessage
	if json.Unmarshal(patch, &changes) != nil {
		return patch
	}
	if json.Unmarshal(target, &fields) != nil || fields == nil {
		fields = map[string]json.RawMessage{}
	}
	for name, change := range changes {
		if string(change) == "null" {
			delete(fields, name)
		} else {
			fields[name] = mergePatch(fields[name], change)
		}
	}
	return encode(fields)
}
