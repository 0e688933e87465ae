package nodegroups

import (
	"strconv"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// A resize takes several calls, and failed creations are tried again. Neither is the
// work of a rival. A repair is only the first step away from a size that was right.

// sizeMemory follows a managed group's target size.
type sizeMemory struct {
	// target is the size that was last read, plus our changes since.
	target int
	// reached is the NodeGroup's generation if the size has been as it asks, and no repair has begun since.
	reached int64
}

// resized records a call of ours that changed the target size.
func (m *memory) resized(group *v1alpha1.NodeGroup, by int) {
	m.size.target += by
	m.size.reached = 0
	if m.size.target == int(group.Spec.Replicas) {
		m.size.reached = group.Generation
	}
}

// resizedByAnother notes the size that was read, and reports whether somebody else has changed it.
func (j *job) resizedByAnother(o observed) bool {
	if o.managed == nil {
		return false
	}
	size := &j.memory.size
	size.target = o.managed.TargetSize
	if size.target == int(o.Spec.Replicas) {
		size.reached = o.Generation
		return false
	}
	return size.reached != 0 && size.reached == o.Generation
}

func (j *job) sizeRepair() rivals.Write {
	return rivals.Write{
		Object: j.object, Field: "the size of managed instance group " + j.key.Name,
		Value: strconv.FormatInt(j.group.Generation, 10),
	}
}
