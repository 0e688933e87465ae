package emulator

import (
	"cmp"
	"slices"
	"strings"
	"time"

	compute "google.golang.org/api/compute/v1"
)

type action int

const (
	idle action = iota
	creating
	recreating
	deleting
	abandoning
)

var actionNames = [...]string{idle: "NONE", creating: "CREATING", recreating: "RECREATING", deleting: "DELETING", abandoning: "ABANDONING"}

// member is a managed instance: a VM, or the placeholder of one.
type member struct {
	key       key // of its VM
	group     *managedGroup
	vm        *compute.Instance
	due       time.Time // of the first attempt to create the VM
	failure   failure   // of the last attempt
	created   bool      // it has had a VM
	recreated bool      // its VM is not its first
	leaving   bool
	spared    bool                             // it is leaving, and its VM stays
	listed    *record[compute.ManagedInstance] // nil after a change
}

type failure struct{ code, message string }

// memberName is unique: no two groups of a project have a name in common.
type memberName struct{ project, name string }

func (e *Emulator) memberNamed(project, name string) *member {
	return e.members[memberName{project, name}]
}

func (m *member) action() action {
	switch {
	case m.spared:
		return abandoning
	case m.leaving:
		return deleting
	case m.vm != nil && !booting(m.vm):
		return idle
	case m.vm == nil && m.created, m.recreated:
		return recreating
	}
	return creating
}

// addMembers makes placeholders, each in the group's zone that has fewest.
func (e *Emulator) addMembers(g *managedGroup, names []string, due time.Time) (added []*member) {
	zones, load := g.zones(), map[string]int{}
	for _, m := range g.members {
		load[m.key.location]++
	}
	for _, name := range names {
		zone := slices.MinFunc(zones, func(a, b string) int { return cmp.Compare(load[a], load[b]) })
		load[zone]++
		m := &member{key: place{g.key.project, zonal, zone}.key("instances", name), group: g, due: due}
		at, _ := slices.BinarySearchFunc(g.members, name, func(m *member, name string) int { return strings.Compare(m.key.name, name) })
		g.members, added = slices.Insert(g.members, at, m), append(added, m)
		e.members[memberName{g.key.project, name}] = m
	}
	return added
}

func (g *managedGroup) zones() (zones []string) {
	if g.key.scope == zonal {
		return []string{g.key.location}
	}
	for _, z := range g.manager().DistributionPolicy.Zones {
		zones = append(zones, lastSegment(z.Zone))
	}
	return zones
}

// removeMembers deletes members and their VMs at once. It skips any that have gone.
func (e *Emulator) removeMembers(g *managedGroup, members []*member) {
	for _, m := range members {
		if e.memberNamed(m.key.project, m.key.name) != m {
			continue
		}
		delete(e.members, memberName{m.key.project, m.key.name})
		// A placeholder that is deleted takes with it whichever VM has its URL.
		if _, exists := e.Instances.store.search(m.key); exists && !m.spared && (m.vm != nil || m.leaving) {
			e.Instances.store.delete(m.key)
			e.logOutsideEdit(m.key, "delete")
		}
		m.group = nil
	}
	g.members = slices.DeleteFunc(g.members, func(m *member) bool { return m.group == nil })
}

func (e *Emulator) createVM(m *member, boot time.Duration) {
	template := m.group.template
	template.Name, template.Zone = m.key.name, m.key.location
	vm := template.Instance()
	// The member does not follow its VM yet, so a batch refreshes the group once.
	m.recreated, m.created = m.created, false
	e.boot(m.key, vm, boot)
	m.vm, m.created, m.failure, m.listed = vm, true, failure{}, nil
}

// followVM shows an outside edit of a VM in its group, which recreates a deleted one.
func (e *Emulator) followVM(version *compute.Instance) {
	project, _, _ := strings.Cut(strings.TrimPrefix(pathOf(version.SelfLink), "projects/"), "/")
	m := e.memberNamed(project, version.Name)
	if m == nil || !m.created {
		return
	}
	m.vm, _ = e.Instances.store.get(m.key)
	m.listed = nil
	m.group.refresh()
	if m.vm == nil {
		e.retryLater(m.group)
	}
}
