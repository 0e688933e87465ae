package nodes

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

const (
	// earlyStopTime is how long a VM that has gone off outweighs its Node's Ready condition. A Node that is still
	// Ready after that has a running kubelet, perhaps on a copy of the VM, and must stay schedulable.
	earlyStopTime = 2 * readyGrace
	// earlyStopRecheck spaces the reads in that time. A VM can be back before its Node has turned NotReady.
	earlyStopRecheck = 10 * time.Second
)

// confirmStop reports whether a Node that is still Ready has just lost its VM. It returns the match to act on,
// because the stop counts only when a second read, begun after the first had ended, shows it too.
// It must run before reportStop, which overwrites what was last seen.
func (c *Controller) confirmStop(view *gcecache.View, node *corev1.Node, match nodevm.Match) (_ nodevm.Match, justStopped bool) {
	readAgain := false
	m := c.memory.update(node, func(m *nodeMemory) {
		unseen, tainted := m.vm == lastVM{}, nodevm.HasTaint(node, cloudproviderapi.TaintNodeShutdown)
		// Any VM is deleted in a scale-down, but a Spot VM is also deleted without warning.
		off := (match.VM != nil && isOff(match.VM)) || (match.State == gcecache.Absent && (m.vm.spot || tainted))
		switch {
		case !ready(node) || (match.State != gcecache.Unknown && !off):
			m.wentOff = time.Time{}
		case !m.wentOff.IsZero():
			readAgain = time.Since(m.wentOff) < earlyStopTime && min(time.Since(m.since), time.Since(m.wentOff)) >= earlyStopRecheck
		case unseen && tainted:
			m.wentOff = time.Now() // An earlier leader saw it.
		case off && !unseen && !m.vm.off:
			m.wentOff, readAgain = time.Now(), true
		}
	})
	if time.Since(m.wentOff) >= earlyStopTime {
		return match, false
	}
	if readAgain {
		c.memory.requireFreshRead(node)
		match = c.observe(view, node)
	}
	c.queue.WakeAfter(node.Name, earlyStopRecheck)
	// An earlier leader's taint may be from before the Node came back. If GCE cannot say, the kubelet is believed.
	return match, m.vm != lastVM{} || !gcecache.Failed(match.Err)
}
