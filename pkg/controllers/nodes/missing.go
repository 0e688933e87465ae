package nodes

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// readyGrace is how long Kubernetes, by default, leaves a Node Ready after its kubelet
// has stopped. Every Node of a scale-down is Ready without a VM for up to that long.
const readyGrace = 50 * time.Second

// missing is what we remember of a Ready Node whose VM is gone.
type missing struct {
	noticed time.Time
	// searched is when the last finished search of the other zones was due.
	searched time.Time
	// message is the warning, once it has been raised.
	message string
}

// missingVM warns of a Node that is Ready although the VM in its providerID is gone.
// The other zones are searched at most twice, not polled: at once, in case the VM
// has moved, and again if the Node is still Ready after readyGrace.
func (c *Controller) missingVM(view *gcecache.View, node *corev1.Node, match nodevm.Match) []warnings.Warning {
	if match.State == gcecache.Unknown {
		return nil
	}
	var m missing
	if match.State == gcecache.Absent && match.Key != (gce.Key{}) && ready(node) && !nodevm.Uninitialized(node) {
		m = c.explainMissing(view, node, match.Key)
	}
	c.memory.update(node, func(h *nodeMemory) { h.missing = m })
	if m.message == "" {
		return nil
	}
	return []warnings.Warning{{Reason: reasons.VMMissing, Message: m.message}}
}

func (c *Controller) explainMissing(view *gcecache.View, node *corev1.Node, vm gce.Key) missing {
	m := c.memory.update(node, nil).missing
	if m.noticed.IsZero() {
		m.noticed = time.Now()
	}
	due, graceLeft := m.noticed, readyGrace-time.Since(m.noticed)
	if graceLeft > 0 {
		c.queue.WakeAfter(node.Name, graceLeft)
	} else {
		due = m.noticed.Add(readyGrace)
	}
	if m.message != "" || m.searched.Equal(due) {
		return m
	}

	namesakes := view.FindInstance(vm.Project, vm.Name, due)
	gone := fmt.Sprintf("The Node is Ready, but VM %s does not exist, so the Node gets no route and no load balancer traffic.",
		nodevm.ProviderID(vm))
	const fix = "A providerID cannot be changed: drain and delete the Node, then restart its kubelet to register it again."
	switch {
	case len(namesakes.Found) > 0:
		m.message = fmt.Sprintf("%s The VM seems to have moved to %s. %s", gone, nodevm.ProviderID(namesakes.Found[0].Key), fix)
	case namesakes.Pending:
	case graceLeft <= 0:
		m.message = gone + " " + fix
	case namesakes.Complete():
		m.searched = due
	}
	if m.message != "" || m.searched.Equal(due) {
		// The next sync drops the search, which the cache would otherwise repeat.
		c.queue.Wake(node.Name)
	}
	return m
}
