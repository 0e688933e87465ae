package attachlimits

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// maxDiskListAge is the age up to which a list of a VM's disks may lower its limit.
// An older one may still hold a volume that has been detached and deleted since.
const maxDiskListAge = 10 * time.Second

// observedLimit is what we know of a Node's limit.
type observedLimit struct {
	// limit is zero for none. It holds only if known.
	limit int
	known bool
	// machineType may be empty, and maxVolumes zero, while they are not known.
	machineType string
	maxVolumes  int
	// readErr is why GCE has not said what an automatic limit needs.
	readErr error
}

func (c *Controller) observe(view *gcecache.View, storage *storage, node *corev1.Node, setting attachlimit.Setting) observedLimit {
	f := observedLimit{limit: int(setting), known: setting != attachlimit.Auto}
	if setting == attachlimit.None {
		return f
	}
	vm := nodevm.Find(view, c.env.Cluster.Project, node, time.Time{}).VM
	if vm == nil {
		return f
	}
	machine := view.MachineType(vm)
	if !f.known && (!pending(machine) || c.joinWaitExpired(node)) {
		f.machineType, f.readErr = vm.MachineType, machine.Err
	}
	if pending(machine) {
		return f
	}
	disks, sure := maxDisks(machine.Value)
	if f.machineType = vm.MachineType; sure {
		f.maxVolumes = disks - 1
	}
	published := int(attachlimit.Published(node))
	if f.known || (machine.State == gcecache.Unknown && published != 0) {
		return f
	}
	if !storage.synced() {
		c.queue.WakeAfter(node.Name, time.Second)
		return f
	}
	left := func(since time.Time) (int, bool) {
		attached := view.AttachedDisks(vm.Key, since)
		if attached.State != gcecache.Present {
			if attached.Err != nil && !pending(attached) {
				f.readErr = attached.Err
			}
			return 0, false
		}
		return volumesLeft(disks, storage.unmanaged(attached.Value.Disks)), true
	}
	if f.limit, f.known = left(time.Time{}); f.known && f.limit < published {
		f.limit, f.known = left(time.Now().Add(-maxDiskListAge))
	}
	return f
}

// volumesLeft is at least 1, the least that the driver's label can say.
func volumesLeft(maxDisks, unmanaged int) int { return max(maxDisks-unmanaged, 1) }

// pending reports whether an answer is on its way. A slow read has not failed.
func pending[V any](answer gcecache.Answer[V]) bool {
	return answer.State == gcecache.Unknown && !gcecache.Failed(answer.Err)
}
