package nodegroups

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// observed is all that a plan is made from.
type observed struct {
	*v1alpha1.NodeGroup
	memory memory
	// managed is nil if there is no such group. asOf is when the read of it began.
	managed   *gce.ManagedGroup
	asOf, now time.Time
	// members leaves out those that are leaving or on standby.
	members []member
	// rivals are the other NodeGroups that claim the group.
	rivals []string
	// sizeContested means that somebody else keeps resizing the group, and that our next repair is not yet due.
	sizeContested bool
}

type member struct {
	gce.ManagedInstance
	node *corev1.Node
}

// stillborn reports a placeholder that failed. One with a Node has had a VM, and GCE is repairing it.
func (m member) stillborn() bool {
	return m.Creating && !m.Exists && m.Failure.Code != "" && m.node == nil
}

func (c *Controller) target(group *v1alpha1.NodeGroup) gce.Key {
	if group.Spec.Zone != "" {
		return gce.Zonal(c.env.Cluster.Project, group.Spec.Zone).Key(group.Spec.InstanceGroupManager)
	}
	return gce.Regional(c.env.Cluster.Project, group.Spec.Region).Key(group.Spec.InstanceGroupManager)
}

func (j *job) observe(answer gcecache.Answer[*gce.ManagedGroup]) observed {
	claimants, _ := j.groups.GetIndexer().IndexKeys(byTarget, j.key.String()) // The index exists.
	slices.Sort(claimants)
	o := observed{
		NodeGroup: j.group, memory: *j.memory, managed: answer.Value, asOf: answer.AsOf, now: time.Now(),
		rivals: slices.DeleteFunc(claimants, func(name string) bool { return name == j.group.Name }),
	}
	if o.managed != nil {
		o.members = j.membersOf(o.managed)
	}
	return o
}

func (j *job) membersOf(group *gce.ManagedGroup) []member {
	members := make([]member, 0, len(group.Members))
	for _, instance := range group.Members {
		switch {
		case instance.Leaving || instance.Standby:
		case instance.Failure.NameTaken():
			// A Node of this name is the other VM's.
			members = append(members, member{instance, nil})
		default:
			members = append(members, member{instance, j.nodeOf(instance.Key)})
		}
	}
	return members
}

// The target size and the members come from separate calls, so each change goes by the one that asks less of it.

func (o observed) shortfall() int {
	return max(int(o.Spec.Replicas)-max(o.managed.TargetSize, len(o.members)), 0)
}

func (o observed) surplus() int {
	return max(min(o.managed.TargetSize, len(o.members))-int(o.Spec.Replicas), 0)
}

// landed reports whether the recorded names are beyond any further call. A call
// adds all of its names or none, so one member among them is enough.
func (o observed) landed() bool {
	recorded := sets.New(o.Status.Creating...)
	return slices.ContainsFunc(o.managed.Members, func(m gce.ManagedInstance) bool { return recorded.Has(m.Name) })
}

func (o observed) leaving() bool {
	return slices.ContainsFunc(o.managed.Members, func(m gce.ManagedInstance) bool { return m.Leaving })
}

func (o observed) where(keep func(member) bool) (members []member) {
	for _, m := range o.members {
		if keep(m) {
			members = append(members, m)
		}
	}
	return members
}

func namesOf(members []member) (names []string) {
	for _, m := range members {
		names = append(names, m.Name)
	}
	return names
}

func keysOf(members []member) (keys []gce.Key) {
	for _, m := range members {
		keys = append(keys, m.Key)
	}
	return keys
}
