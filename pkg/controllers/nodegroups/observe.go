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

// memberListLag is how long a read of a group may go on missingPrerequisite members whose operation has ended.
const memberListLag = time.Minute

// observed is all that a plan is made from.
type observed struct {
	*v1alpha1.NodeGroup
	memory memory
	// managed is nil if there is no such group. asOf is when the read of it began.
	managed   *gce.ManagedGroup
	asOf, now time.Time
	// writing means that an operation which nobody awaits, such as an earlier leader's, is running on the group.
	// maybeWriting means that one could be, and that the cache cannot find out.
	writing, maybeWriting bool
	// members leaves out those that are leaving or on standby.
	members []member
	// otherClaims names the other NodeGroups that point at the same managed group.
	otherClaims []string
	// sizeContested means that somebody else keeps resizing the group, and that our next repair is not yet due.
	sizeContested bool
}

type member struct {
	gce.ManagedInstance
	node *corev1.Node
}

// failedPlaceholder reports whether the member is a new one whose VM GCE could not create.
// A member with a Node does not count: it has had a VM, and GCE is repairing it.
func (m member) failedPlaceholder() bool {
	return m.Creating && !m.Exists && m.Failure.Code != "" && m.node == nil
}

func (c *Controller) target(group *v1alpha1.NodeGroup) gce.Key {
	if group.Spec.Zone != "" {
		return gce.Zonal(c.env.Cluster.Project, group.Spec.Zone).Key(group.Spec.InstanceGroupManager)
	}
	return gce.Regional(c.env.Cluster.Project, group.Spec.Region).Key(group.Spec.InstanceGroupManager)
}

func (s *groupSync) observe(answer gcecache.Answer[*gce.ManagedGroup]) observed {
	claimants, _ := s.groups.GetIndexer().IndexKeys(byTarget, s.key.String()) // The index exists.
	slices.Sort(claimants)
	o := observed{
		NodeGroup: s.group, memory: *s.memory, managed: answer.Value, asOf: answer.AsOf, now: time.Now(),
		writing: answer.Writing, maybeWriting: !answer.UnseenWrite.IsZero(),
		otherClaims: slices.DeleteFunc(claimants, func(name string) bool { return name == s.group.Name }),
	}
	if o.managed != nil {
		o.members = s.membersOf(o.managed)
	}
	return o
}

func (s *groupSync) membersOf(group *gce.ManagedGroup) []member {
	members := make([]member, 0, len(group.Members))
	for _, instance := range group.Members {
		switch {
		case instance.Leaving || instance.Standby:
		case instance.Failure.NameTaken():
			// A Node of this name is the other VM's.
			members = append(members, member{instance, nil})
		default:
			members = append(members, member{instance, s.nodeOf(instance.Key)})
		}
	}
	return members
}

// The target size and the members are read by separate calls, and may disagree.
// shortfall and surplus each use whichever leads to the smaller change.

func (o observed) shortfall() int {
	return max(int(o.Spec.Replicas)-max(o.managed.TargetSize, len(o.members)), 0)
}

func (o observed) surplus() int {
	return max(min(o.managed.TargetSize, len(o.members))-int(o.Spec.Replicas), 0)
}

// createApplied reports whether a call for status.creating has taken effect.
// A call adds all of its names or none, so one member among them is enough.
func (o observed) createApplied() bool {
	recorded := sets.New(o.Status.Creating...)
	return slices.ContainsFunc(o.managed.Members, func(m gce.ManagedInstance) bool { return recorded.Has(m.Name) })
}

// createMayApply reports whether a call for status.creating may have added, or may yet add, members that the
// read does not show.
func (o observed) createMayApply() bool {
	last := o.memory.lastCreate
	return !last.IsZero() && (o.writing || o.maybeWriting || o.asOf.Before(last.Add(memberListLag)))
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
