package gce

import (
	"fmt"
	"slices"
)

// Field is one setting of a resource, as text.
type Field struct {
	Name string
	// Values has one element unless IsList. A default is the empty text.
	Values []string
	IsList bool
	Update UpdateRule
}

// UpdateRule says what it takes to change a field.
type UpdateRule int

// The rules.
const (
	// InPlace fields are written by Update.
	InPlace UpdateRule = iota
	// ByReplacement fields are fixed when the resource is inserted.
	ByReplacement
	// NotCompared fields are written by an insert, and a later difference calls for no Update.
	NotCompared
)

// FieldChange is a field that differs between two versions of a resource.
type FieldChange struct {
	Name     string
	From, To []string
	// Replaces means that GCE cannot make the change in place.
	Replaces bool
}

func (c FieldChange) String() string { return fmt.Sprintf("%s: %v -> %v", c.Name, c.From, c.To) }

// Diff returns what must change for old to mean the same as next, which is of the same kind.
func Diff(old, next Resource) (changes []FieldChange) {
	before := old.fields()
	for i, after := range next.fields() {
		if after.Update != NotCompared && !slices.Equal(before[i].Values, after.Values) {
			replaces := before[i].Update == ByReplacement || after.Update == ByReplacement
			changes = append(changes, FieldChange{after.Name, before[i].Values, after.Values, replaces})
		}
	}
	return changes
}

func textField(name, value string, rule UpdateRule) Field {
	return Field{Name: name, Values: []string{value}, Update: rule}
}

func listField(name string, values []string, rule UpdateRule) Field {
	return Field{Name: name, Values: values, IsList: true, Update: rule}
}

func boolField(name string, set bool, rule UpdateRule) Field {
	if set {
		return textField(name, "true", rule)
	}
	return textField(name, "", rule)
}

func refField(name string, ref Ref, rule UpdateRule) Field {
	if ref.Name == "" {
		return textField(name, "", rule)
	}
	return textField(name, ref.String(), rule)
}

func portsField(name string, ports []PortRange, rule UpdateRule) Field {
	return listField(name, mapEach(ports, func(p PortRange) string { return p.Protocol + ":" + p.Span() }), rule)
}

// zonalName tells apart the VMs, or the groups, that have the same name in several zones.
func zonalName(key Key) string { return key.Zone + "/" + key.Name }
