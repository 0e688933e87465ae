package lbhosts

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// lastRight remembers each resource as it was when it last needed no write. That tells an outside
// edit from a change of hosts. A new leader starts without it, and takes every difference for the latter.
type lastRight struct {
	mu     sync.Mutex
	byItem map[item]map[gce.Ref]snapshot
}

type snapshot struct {
	members *gce.Members
	// endpoints are those from which members was made, for an endpoint group.
	endpoints []gce.Endpoint
	tags      []string
	// since is when these members were first found right. noticed is when one was first found missing.
	since, noticed time.Time
}

func (l *lastRight) get(it item, resource gce.Ref) snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byItem[it][resource]
}

func (l *lastRight) set(it item, resource gce.Ref, s snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byItem[it] == nil {
		l.byItem[it] = map[gce.Ref]snapshot{}
	}
	l.byItem[it][resource] = s
}

// forget forgets all of an item's resources but the given ones, since one that is made again starts with other members.
func (l *lastRight) forget(it item, except ...gce.Ref) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.byItem[it], func(resource gce.Ref, _ snapshot) bool { return !slices.Contains(except, resource) })
	if len(l.byItem[it]) == 0 {
		delete(l.byItem, it)
	}
}

// editedMembers returns those VMs of a diff that somebody else has taken out or put in.
func (c *Controller) editedMembers(m membership, current *hosts.Set, diff hosts.Diff) (sets.Set[gce.Key], error) {
	last, edited := c.lastRight.get(m.item, m.resource), sets.New[gce.Key]()
	if last.members == nil {
		return edited, nil
	}
	edited.Insert(slices.DeleteFunc(slices.Clone(diff.Remove), last.members.Has)...)
	if !slices.ContainsFunc(diff.Add, last.members.Has) {
		return edited, nil
	}
	if last.noticed.IsZero() {
		last.noticed = time.Now()
		c.lastRight.set(m.item, m.resource, last)
	}
	var waiting error
	for _, host := range current.Hosts {
		// GCE itself drops a VM that is deleted or replaced, and we may hear of either first.
		if key := host.VM.Key; last.members.Has(key) && !m.members.Has(key) && !host.Since.After(last.since) {
			// A read that is slow or fails must not keep the VM out.
			switch vm := m.view.FormerInstance(key, last.noticed); {
			case vm.State == gcecache.Unknown && vm.Err == nil:
				waiting = runner.ErrWaiting
			case vm.State == gcecache.Present && vm.Value.ID == host.VM.ID:
				edited.Insert(key)
			}
		}
	}
	return edited, waiting
}
