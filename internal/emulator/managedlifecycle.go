package emulator

import (
	"time"
)

// retryPeriod is how often a group tries again to create the VMs that it lacks.
const retryPeriod = time.Second

// after runs f with the lock held: now, if d is not positive.
func (e *Emulator) after(d time.Duration, f func()) {
	if d <= 0 {
		f()
		return
	}
	time.AfterFunc(d, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		if !e.operations.abandoned {
			f()
		}
	})
}

func (e *Emulator) growGroup(g *managedGroup, names []string) {
	d := e.timing.ofCreate(g.key)
	e.addMembers(g, names, time.Now().Add(d))
	g.refresh()
	e.after(d, func() { e.fillGroup(g) })
}

func (e *Emulator) shrinkGroup(g *managedGroup, members []*member) {
	for _, m := range members {
		m.leaving, m.failure, m.listed = true, failure{}, nil
	}
	g.refresh()
	e.after(e.timing.ofDelete(g.key), func() {
		e.removeMembers(g, members)
		g.refresh()
	})
}

func (e *Emulator) abandonMembers(g *managedGroup, members []*member) {
	for _, m := range members {
		m.spared = true
	}
	e.shrinkGroup(g, members)
}

// fillGroup tries to create each VM that is due, in order of name.
func (e *Emulator) fillGroup(g *managedGroup) {
	before, now := g.countVMs(), time.Now()
	vms := before
	for _, m := range g.members {
		if m.vm != nil || m.leaving || m.due.After(now) {
			continue
		}
		if why := e.obstacle(m, vms); why.code != "" {
			m.failure, m.listed = why, nil
			e.retryLater(g)
		} else {
			e.createVM(m, e.timing.ofBoot(m.key))
			vms++
		}
	}
	if vms != before {
		g.refresh()
	}
}

func (e *Emulator) retryLater(g *managedGroup) {
	if !g.retrying {
		g.retrying = true
		e.after(retryPeriod, func() {
			g.retrying = false
			e.fillGroup(g)
		})
	}
}

func (g *managedGroup) countVMs() (n int) {
	for _, m := range g.members {
		if m.vm != nil {
			n++
		}
	}
	return n
}

// obstacle says why a member's VM cannot be created in a group that has vms.
func (e *Emulator) obstacle(m *member, vms int) failure {
	disk := m.key.key("disks", m.key.name)
	if _, taken := e.Instances.store.search(m.key); taken {
		return m.failed("RESOURCE_ALREADY_EXISTS", alreadyExists(m.key).Error())
	}
	if _, leftOver := e.Disks.store.search(disk); leftOver {
		return m.failed("RESOURCE_ALREADY_EXISTS", alreadyExists(disk).Error())
	}
	if c, ok := e.capacities[m.group.key]; ok && vms >= c.VMs {
		return c.failure(m)
	}
	if c, ok := e.capacities[key{place: m.key.place}]; ok && len(e.Instances.store.records[m.key.place]) >= c.VMs {
		return c.failure(m)
	}
	return failure{}
}

func (m *member) failed(code, why string) failure {
	return failure{code, "Instance '" + m.key.name + "' creation failed: " + why}
}
