package lbhosts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/writelog"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/node/orphans"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// membership is a pool or a group whose members are being synced.
type membership struct {
	item item
	view *gcecache.View
	// service gets the Events about delayed removals, and about another writer of the members.
	service  *corev1.Service
	resource gce.Ref
	members  *gce.Members
	// diff is asked again after the additions, since the hosts may have changed meanwhile.
	diff        func(*hosts.Set) hosts.Diff
	add, remove memberWrite
	// addAll, if set, makes one batch of additions, by as many calls of add as that takes.
	addAll func(ctx context.Context, add memberWrite, resource gce.Key, vms []gce.Key) error
}

type memberWrite func(ctx context.Context, resource gce.Key, vms []gce.Key) error

// syncMembers adds before it removes, so that the load balancer never has fewer hosts than it needs.
func (c *Controller) syncMembers(ctx context.Context, m membership) error {
	hosts := c.hosts.Current()
	diff := m.diff(hosts)
	if len(diff.Add)+len(diff.Remove) == 0 {
		c.pacedWarnings.Clear(m.item)
		if c.lastRight.get(m.item, m.resource).members != m.members {
			c.lastRight.set(m.item, m.resource, snapshot{members: m.members, since: time.Now()})
		}
		return nil
	}
	diff.Remove = c.removable(m, diff.Remove)
	if len(diff.Add)+len(diff.Remove) == 0 {
		return runner.ErrWaiting // This is no success, which would withdraw the report of a removal that keeps failing.
	}
	// To make the same change again and again means that another writer undoes it. But GCE itself
	// drops a replaced VM from its group, so ReplacedAt makes the change after that count as a new one.
	change := fmt.Sprint(diff.Digest(), hosts.ReplacedAt)
	write := rivals.Write{Object: m.service, Field: membersOf(m.resource), Value: change}
	if delay := c.rivals.Wait(write); delay > 0 {
		c.queue.WakeAfter(m.item, delay)
		return runner.ErrWaiting
	}

	edited, err := c.editedMembers(m, hosts, diff)
	if err != nil {
		return err
	}
	c.lastRight.set(m.item, m.resource, snapshot{})

	add, remove := c.reported(m, m.add, true, edited), c.reported(m, m.remove, false, edited)
	err = inChunks(ctx, m.resource.Key, diff.Add, func(ctx context.Context, resource gce.Key, vms []gce.Key) error {
		if m.addAll != nil {
			return m.addAll(ctx, add, resource, vms)
		}
		return add(ctx, resource, vms)
	})
	hosts = c.hosts.Current()
	// If the additions failed, we remove members only if at least one host would be left.
	if err != nil && hosts.Count(m.members) == 0 {
		return err
	}
	// A VM that has become unwanted during the additions waits for the next sync, which adds its successor first.
	planned := sets.New(diff.Remove...)
	unwanted := slices.DeleteFunc(c.removable(m, m.diff(hosts).Remove), func(vm gce.Key) bool { return !planned.Has(vm) })
	err = errors.Join(err, inChunks(ctx, m.resource.Key, unwanted, remove))
	// An addition that GCE refused is repeated too, but nobody has undone it.
	refused := m.resource.Kind == gce.KindInstanceGroup && slices.ContainsFunc(diff.Add, c.hosts.Exclusions.Remembers)
	if err == nil && !refused {
		c.rivals.Wrote(write)
	}
	return err
}

// removable returns the unwanted members that may be removed now. If many Nodes vanish while
// their VMs still run, that may be an accident, so those VMs are removed a few at a time.
func (c *Controller) removable(m membership, unwanted []gce.Key) []gce.Key {
	allowed, paced := c.orphans.Allow(m.item, unwanted)
	if paced {
		c.pacedWarnings.Set(m.item, m.service, warnings.Warning{Reason: orphans.Reason, Message: fmt.Sprintf(
			"Many Nodes have vanished while their VMs run, so the VMs leave %s in %s only a few at a time. %s",
			m.resource, m.resource.Location(), orphans.Advice)})
	} else if len(allowed) == len(unwanted) {
		c.pacedWarnings.Clear(m.item)
	}
	return allowed
}

// inChunks writes one chunk after another: GCE may refuse two at once on one resource.
func inChunks(ctx context.Context, resource gce.Key, vms []gce.Key, write memberWrite) error {
	for chunk := range slices.Chunk(vms, gce.MaxMembersPerCall) {
		if err := write(ctx, resource, chunk); err != nil {
			return err
		}
	}
	return nil
}

// reported makes a write go into the log, and tell Services if it takes long.
func (c *Controller) reported(m membership, send memberWrite, adds bool, edited sets.Set[gce.Key]) memberWrite {
	return c.logged(m, func(ctx context.Context, key gce.Key, vms []gce.Key) error {
		return c.failures.reportIfSlow(m.item, membersOf(m.resource), func() error { return send(ctx, key, vms) })
	}, adds, edited)
}

func (c *Controller) logged(m membership, send memberWrite, adds bool, edited sets.Set[gce.Key]) memberWrite {
	return func(ctx context.Context, key gce.Key, vms []gce.Key) error {
		change, wrong := gce.FieldChange{Name: "members", From: zonalNames(vms)}, "extra members"
		if adds {
			change, wrong = gce.FieldChange{Name: "members", To: change.From}, "missing members"
		}
		write := writelog.Write{
			Object: m.service, Action: "update", Resource: m.resource, Cause: writelog.CauseHosts, Changes: []gce.FieldChange{change},
		}
		if undone := slices.DeleteFunc(slices.Clone(vms), func(vm gce.Key) bool { return !edited.Has(vm) }); len(undone) > 0 {
			write.Cause, write.Undoes = writelog.CauseDrift, []gce.FieldChange{{Name: wrong, From: zonalNames(undone)}}
		}
		err := send(ctx, key, vms)
		c.writes.Record(write, err)
		return err
	}
}

func zonalNames(vms []gce.Key) (names []string) {
	for _, vm := range vms {
		names = append(names, vm.Zone+"/"+vm.Name)
	}
	return names
}

func membersOf(resource gce.Ref) string {
	return fmt.Sprintf("the members of %s in %s", resource, resource.Location())
}
