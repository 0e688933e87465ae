package nodes

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// lastVM is what we last saw of a Node's VM. The zero value means that this leader has seen none.
type lastVM struct {
	id        uint64
	spot, off bool
}

func newStopCounter(registry prometheus.Registerer) *prometheus.CounterVec {
	stops := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "gce_reconciler_vm_stops_total",
		Help: "Nodes' VMs that went off, by the reason of their Event: VMStopped or VMPreempted.",
	}, []string{"reason"})
	stops.WithLabelValues(reasons.VMStopped)
	stops.WithLabelValues(reasons.VMPreempted)
	return stops
}

// reportStop raises one Event each time that a Node's VM goes off.
func (c *Controller) reportStop(node *corev1.Node, match nodevm.Match) {
	if match.State == gcecache.Unknown {
		return
	}
	var reason, message string
	c.memory.update(node, func(m *nodeMemory) {
		now := lastVM{id: m.vm.id, spot: m.vm.spot, off: true}
		if vm := match.VM; vm != nil {
			now = lastVM{id: vm.ID, spot: vm.Spot, off: isOff(vm)}
		}
		// The taint shows that an earlier leader has seen this stop.
		wasOff := m.vm.off || (m.vm == lastVM{} && nodevm.HasTaint(node, cloudproviderapi.TaintNodeShutdown))
		if !wasOff {
			reason, message = describeStop(node, m.vm, match)
		}
		m.vm = now
	})
	if reason != "" {
		c.env.Events.Event(node, corev1.EventTypeWarning, reason, message)
		c.stops.WithLabelValues(reason).Inc()
	}
}

func isOff(vm *gce.Instance) bool { return vm.Stopped() || vm.Suspended() }

// describeStop returns no reason if the VM, which was last seen on, has not gone off.
// A preempted VM is stopped or deleted, and its managed group may make it again before we look.
func describeStop(node *corev1.Node, last lastVM, match nodevm.Match) (reason, message string) {
	const preempted = "Spot VM %s %s, most likely because GCE preempted it"
	inUse := !node.Spec.Unschedulable && !nodevm.HasTaint(node, nodevm.AutoscalerTaint)
	switch vm := match.VM; {
	case vm != nil && vm.Stopped() && vm.Spot && inUse:
		return reasons.VMPreempted, fmt.Sprintf(preempted, vm.Name, "has stopped")
	case vm != nil && isOff(vm):
		return reasons.VMStopped, fmt.Sprintf("VM %s is %s", vm.Name, vm.Status)
	case !last.spot || !inUse:
		return "", ""
	case vm == nil:
		return reasons.VMPreempted, fmt.Sprintf(preempted, nodevm.ShortName(node.Name), "has gone")
	case vm.ID != last.id:
		return reasons.VMPreempted, fmt.Sprintf(preempted, vm.Name, "has been made again")
	default:
		return "", ""
	}
}
