package attachlimits

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

const (
	// longestJoinWait is how long a Node stays unschedulable for the sake of an exact limit.
	// The driver reads the limit only as it starts, so a cautious one is costly to correct.
	longestJoinWait = 30 * time.Second
	// joinMemory is how long the start of that wait is remembered.
	joinMemory = 5 * time.Minute
)

// Joining returns the labels and annotations that a Node must have before it is
// schedulable. It is not ready while the reads that they need are pending. If GCE fails, or
// is slow for half a minute, it returns a low limit, which a later sync corrects.
func (c *Controller) Joining(view *gcecache.View, node *corev1.Node, vm *gce.Instance) (labels, annotations map[string]string, ready bool) {
	setting, _ := c.setting.For(node)
	limit := int(setting)
	switch setting {
	case attachlimit.None:
		return nil, nil, true
	case attachlimit.Auto:
		// An older list of disks could be that of an earlier VM of this name.
		since := c.startJoin(node).Add(-nodevm.ShortestBoot)
		machine, attached := view.MachineType(vm), view.AttachedDisks(vm.Key, since)
		if (pending(machine) || pending(attached)) && !c.joinWaitExpired(node) {
			return nil, nil, false
		}
		// A joining Node has no volumes yet.
		unmanaged := 1
		if attached.State == gcecache.Present {
			unmanaged = len(attached.Value.Disks)
		}
		disks, _ := maxDisks(machine.Value)
		limit = volumesLeft(disks, unmanaged)
	}
	label, annotation := labelAndAnnotation(limit)
	return map[string]string{attachlimit.OverrideLabel: label}, map[string]string{attachlimit.PublishedAnnotation: annotation}, true
}

// startJoin returns when the Node began to wait for its limit, which may be now.
func (c *Controller) startJoin(node *corev1.Node) time.Time {
	if started, found := c.joinStarted.Get(node.UID); found {
		return started.(time.Time)
	}
	now := time.Now()
	c.joinStarted.Set(node.UID, now, joinMemory)
	return now
}

// joinWaitExpired reports whether the Node has waited longestJoinWait for its limit.
func (c *Controller) joinWaitExpired(node *corev1.Node) bool {
	started, found := c.joinStarted.Get(node.UID)
	return found && time.Since(started.(time.Time)) >= longestJoinWait
}
