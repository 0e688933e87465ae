package emulator

import (
	"maps"
	"reflect"
	"slices"
	"strings"
)

// mask is a parsed fields parameter. A nil mask selects everything.
type mask map[string]mask

func (m mask) selects(name string) (mask, bool) {
	sub, ok := m[name]
	if !ok {
		sub, ok = m["*"]
	}
	return sub, ok || m == nil
}

// String is the same for every spelling of one selection.
func (m mask) String() string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(m)) {
		b.WriteString(name + "(" + m[name].String() + ")")
	}
	return b.String()
}

func (m mask) add(name string, sub mask) {
	old, ok := m[name]
	switch {
	case !ok || sub == nil:
		m[name] = sub
	case old != nil:
		for child, grandchildren := range sub {
			old.add(child, grandchildren)
		}
	}
}

// parseMask reads selections such as "a/b,c(d,e)" from a response of type t.
func parseMask(fields string, t reflect.Type) (mask, error) {
	if fields == "" {
		return nil, nil
	}
	p := maskParser{rest: strings.ReplaceAll(fields, " ", "")}
	m := p.list(t)
	if p.failed || p.rest != "" {
		return nil, badRequest("invalidParameter", "BAD_REQUEST", "Invalid field selection "+fields)
	}
	return m, nil
}

type maskParser struct {
	rest   string
	failed bool
}

func (p *maskParser) accept(s string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, s)
	return ok
}

func (p *maskParser) list(t reflect.Type) mask {
	m, everything := mask{}, false
	for more := true; more && !p.failed; more = p.accept(",") {
		one := p.selection(t)
		everything = everything || one == nil
		for name, sub := range one {
			m.add(name, sub)
		}
	}
	if everything {
		return nil
	}
	return m
}

func (p *maskParser) selection(t reflect.Type) mask {
	// Every key of a map can be selected from, as in "items/*/instances".
	intoMap := t.Kind() == reflect.Map && (strings.HasPrefix(p.rest, "*/") || strings.HasPrefix(p.rest, "*("))
	if !intoMap && p.accept("*") {
		return nil
	}
	end := strings.IndexAny(p.rest+",", ",/()")
	name := p.rest[:end]
	p.rest = p.rest[end:]
	child, ok := childType(t, name)
	var sub mask
	switch {
	case !ok:
		p.failed = true
	case p.accept("/"):
		sub = p.selection(child)
	case p.accept("("):
		sub = p.list(child)
		p.failed = p.failed || !p.accept(")")
	}
	return mask{name: sub}
}

func childType(t reflect.Type, name string) (reflect.Type, bool) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() == reflect.Map {
		return t.Elem(), name != ""
	}
	f, ok := fieldByJSONName(t, name)
	return f.Type, ok
}

func render[T any](v *T, m mask) []byte {
	if m == nil {
		return encode(v)
	}
	return encode(project(reflect.ValueOf(v), m).Interface().(*T))
}
