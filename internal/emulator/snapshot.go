package emulator

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// snapshot is a project's state, by resource path.
type snapshot struct {
	Resources    map[string]json.RawMessage `json:"resources"`
	GroupMembers map[string][]string        `json:"groupMembers"`
}

// loader is a store of any kind.
type loader interface {
	// planLoad returns no effect and no error for a path of another kind.
	planLoad(path string, body []byte) (apply func(), err error)
}

// Load puts what a JSON document holds, or on an error nothing. Its "resources"
// maps paths such as "projects/p/global/firewalls/f" to bodies, and its
// "groupMembers" maps the paths of those groups to the URLs of VMs, which must
// exist already. The document's other keys are ignored.
func (e *Emulator) Load(document []byte) error {
	s, err := parseSnapshot(document)
	if err != nil {
		return err
	}
	return e.load(s)
}

func parseSnapshot(document []byte) (s snapshot, err error) {
	if err := json.Unmarshal(bytes.TrimPrefix(document, []byte("\ufeff")), &s); err != nil {
		return s, fmt.Errorf("reading the document to load: %w", err)
	}
	return s, nil
}

func (e *Emulator) load(s snapshot) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	resources, badResource := planEach(s.Resources, e.planResource)
	members, badMember := planEach(s.GroupMembers, func(path string, vms []string) (func(), error) {
		if s.Resources[path] == nil {
			return nil, notFound(path)
		}
		return e.planMembers(path, vms)
	})
	if err := cmp.Or(badResource, badMember); err != nil {
		return err
	}
	for _, apply := range append(resources, members...) {
		apply()
	}
	return nil
}

func planEach[V any](byPath map[string]V, plan func(string, V) (func(), error)) (effects []func(), err error) {
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		apply, err := plan(path, byPath[path])
		if err != nil {
			return nil, fmt.Errorf("loading %s: %w", path, err)
		}
		effects = append(effects, apply)
	}
	return effects, nil
}

func (e *Emulator) planResource(path string, body json.RawMessage) (func(), error) {
	for _, l := range e.loaders {
		if apply, err := l.planLoad(path, body); apply != nil || err != nil {
			return apply, err
		}
	}
	return nil, invalid("path", path, "Not the path of a resource that the emulator models.")
}

func (s *store[T]) planLoad(path string, body []byte) (apply func(), err error) {
	if k, otherKind := parseReference("path", path, s.e.cfg.Project, s.scope, s.collection); otherKind == nil {
		v, badBody := decode[T](body)
		apply, err = func() { field(v, "Name").SetString(k.name); s.put(k, v) }, cmp.Or(s.e.cfg.checkPlace(k.place), badBody)
	}
	return apply, err
}

func (e *Emulator) planMembers(path string, refs []string) (func(), error) {
	group, err := parseReference("path", path, e.cfg.Project, zonal, "instanceGroups")
	if err != nil {
		return nil, err
	}
	vms, err := e.parseMembers(group, refs)
	members := map[string]bool{}
	for _, vm := range vms {
		_, missing := e.Instances.store.get(vm)
		members[vm.name], err = true, cmp.Or(err, missing)
	}
	return func() { e.storeGroupMembers(group, members) }, err
}

// LoadBalancerResources returns, sorted, the path of every address, forwarding
// rule, target pool, backend service, health check, unmanaged instance group,
// endpoint group and firewall rule in every project.
func (e *Emulator) LoadBalancerResources() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Sorted(slices.Values(slices.Concat(
		e.Addresses.store.paths(), e.ForwardingRules.store.paths(), e.TargetPools.store.paths(), e.BackendServices.store.paths(),
		e.HealthChecks.store.paths(), e.HTTPHealthChecks.store.paths(), e.unmanagedGroupPaths(), e.Firewalls.store.paths(),
		e.RegionHealthChecks.store.paths(), e.EndpointGroups.store.paths())))
}

func (s *store[T]) paths() (paths []string) {
	for p, records := range s.records {
		for _, r := range records {
			paths = append(paths, p.key(s.collection, r.name).path())
		}
	}
	return paths
}
