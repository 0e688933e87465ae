package lbhosts

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/node/orphans"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// membership is a pool or an instance group whose members are being synced.
type membership struct {
	item item
	// service hears of removals that wait, and of another writer.
	service  *corev1.Service
	resource gce.Ref
	members  *gce.Members
	// diff is asked again after the additions, since the hosts may have changed meanwhile.
	diff        func(*hosts.Set) hosts.Diff
	add, remove memberWrite
}

type memberWrite func(ctx context.Context, resource gce.Key, vms []gce.Key) error

// syncMembers adds first, which keeps capacity up.
func (c *Controller) syncMembers(ctx context.Context, m membership) error {
	hosts := c.hosts.Current()
	diff := m.diff(hosts)
	diff.Remove = c.removable(m, diff.Remove)
	if len(diff.Add)+len(diff.Remove) == 0 {
		return nil
	}
	// GCE drops a replaced VM from its group, and adding it again is not a repair of a rival's change.
	write := rivals.Write{Object: m.service, Field: "the members of " + m.resource.String(), Value: fmt.Sprint(diff.Digest(), hosts.ReplacedAt)}
	if delay := c.rivals.Wait(write); delay > 0 {
		c.queue.WakeAfter(m.item, delay)
		return runner.ErrWaiting
	}

	err := c.inChunks(ctx, "Added members", m.resource, diff.Add, m.add)
	hosts = c.hosts.Current()
	// If the additions failed, removals go on only where a host stays.
	if err != nil && hosts.Count(m.members) == 0 {
		return err
	}
	err = errors.Join(err, c.inChunks(ctx, "Removed members", m.resource, c.removable(m, m.diff(hosts).Remove), m.remove))
	if err == nil {
		c.rivals.Wrote(write)
	}
	return err
}

// removable returns those of the unwanted members whose turn it is.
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
func (c *Controller) inChunks(ctx context.Context, done string, resource gce.Ref, vms []gce.Key, write memberWrite) error {
	for chunk := range slices.Chunk(vms, gce.MaxMembersPerCall) {
		if err := write(ctx, resource.Key, chunk); err != nil {
			return err
		}
		c.log.Info(done, zap.String("kind", string(resource.Kind)), zap.Stringer("resource", resource.Key), zap.Int("count", len(chunk)))
	}
	return nil
}
