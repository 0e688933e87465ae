package nodegroups

import (
	"strconv"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// If somebody else keeps resizing a group, the rivals package slows down our repairs. But a large resize takes
// several calls, and failed creations are tried again, without any other writer being involved. So a call counts
// as a repair only if the size was right for this generation of the NodeGroup, and has changed since.

// sizeMemory follows a managed group's target size.
type sizeMemory struct {
	// target is the size that was last read, plus our changes since.
	target int
	// reached is the generation of the NodeGroup whose size the group has had. It is zero once a repair has begun.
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
func (s *groupSync) resizedByAnother(o observed) bool {
	if o.managed == nil {
		return false
	}
	size := &s.memory.size
	size.target = o.managed.TargetSize
	if size.target == int(o.Spec.Replicas) {
		size.reached = o.Generation
		return false
	}
	return size.reached != 0 && size.reached == o.Generation
}

func (s *groupSync) sizeRepair() rivals.Write {
	return rivals.Write{
		Object: s.group, Field: "the size of managed instance group " + s.key.Name,
		Value: strconv.FormatInt(s.group.Generation, 10),
	}
}
