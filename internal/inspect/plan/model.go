package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Plan is what the controllers would do. Its JSON form is documented.
type Plan struct {
	Complete bool     `json:"complete"`
	Objects  []Object `json:"objects"`
	Leaks    []Leak   `json:"leaks"`
	// Unfinished says why the plan is not complete.
	Unfinished []string `json:"unfinished,omitempty"`
	// Blocked names the load balancers that cannot go on until something else changes, and says why.
	Blocked []string `json:"blocked,omitempty"`
	// Refused names the Services of the manifests that ask for something which cannot be built.
	Refused []string `json:"refused,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// HasChanges reports whether any object would change. Warnings and leaks do not count.
func (p *Plan) HasChanges() bool { return slices.ContainsFunc(p.Objects, Object.changed) }

// Disrupted returns the Services whose traffic would stop, and those whose IP would change.
func (p *Plan) Disrupted() (stopped, moved []string) {
	stops, moves := sets.New[string](), sets.New[string]()
	for _, object := range p.Objects {
		service := cmp.Or(object.Service, path.Join(object.Namespace, object.Name))
		for _, change := range object.Changes {
			if change.StopsTraffic {
				stops.Insert(service)
			}
			if change.ChangesIP {
				moves.Insert(service)
			}
		}
	}
	return sets.List(stops), sets.List(moves)
}

// ID names a Kubernetes object or a GCE resource.
type ID struct {
	// API is "kubernetes" or "gce".
	API       string `json:"api"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Project   string `json:"project,omitempty"`
	Location  string `json:"location,omitempty"`
	Name      string `json:"name"`
}

// The APIs.
const (
	Kubernetes = "kubernetes"
	GCE        = "gce"
)

// Object holds the changes to one object, in order.
type Object struct {
	ID
	// Service is the one that a GCE resource belongs to, if any.
	Service string   `json:"service,omitempty"`
	Changes []Change `json:"changes"`
}

func (o Object) changed() bool { return o.Changes[0].Action != Warn }

// Action is a kind of change.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	Delete Action = "delete"
	Evict  Action = "evict"
	Warn   Action = "warn"
)

// Change is one write to GCE, the sum of the writes to a Kubernetes object, or a Warning Event.
type Change struct {
	Action  Action  `json:"action"`
	Reason  string  `json:"reason,omitempty"`
	Message string  `json:"message,omitempty"`
	Fields  []Field `json:"fields,omitempty"`
	// StopsTraffic marks the loss of a forwarding rule or port in use. ChangesIP marks a change or loss of a Service's IP.
	StopsTraffic bool `json:"stopsTraffic,omitempty"`
	ChangesIP    bool `json:"changesIP,omitempty"`
}

// Field is a changed value, or what a list gains and loses.
type Field struct {
	Path    string   `json:"path"`
	From    string   `json:"from,omitempty"`
	To      string   `json:"to,omitempty"`
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
}

// Leak is a resource that seems to have outlived its Service or Node, and that no controller would delete.
type Leak struct {
	ID
	Reason  string `json:"reason"`
	Command string `json:"command"`
}

// flat is an object's fields, by path.
type flat struct {
	values map[string]string
	lists  map[string][]string
}

func (before flat) diff(after flat) (fields []Field) {
	for _, path := range paths(before.values, after.values) {
		if from, to := before.values[path], after.values[path]; from != to {
			fields = append(fields, Field{Path: path, From: from, To: to})
		}
	}
	for _, path := range paths(before.lists, after.lists) {
		if from, to := before.lists[path], after.lists[path]; !slices.Equal(from, to) {
			fields = append(fields, diffList(path, from, to))
		}
	}
	return fields
}

func diffList(path string, from, to []string) Field {
	had, has := sets.New(from...), sets.New(to...)
	if had.Equal(has) { // Only the order has changed.
		return Field{Path: path, From: strings.Join(from, ", "), To: strings.Join(to, ", ")}
	}
	return Field{Path: path, Added: sets.List(has.Difference(had)), Removed: sets.List(had.Difference(has))}
}

func paths[V any](a, b map[string]V) []string { return sets.List(sets.KeySet(a).Union(sets.KeySet(b))) }
