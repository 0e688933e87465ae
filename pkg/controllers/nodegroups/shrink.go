package nodegroups

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// shrink deletes the failed placeholders, and takes each surplus VM a step further: cordon, drain, delete.
func (p *plan) shrink(o observed, failed []member) {
	count, removable := max(o.surplus()-len(failed), 0), o.removable()
	toRemove := removable[:min(count, len(removable))]
	p.unremovable = count - len(toRemove)
	p.status.Removing = slices.Sorted(slices.Values(namesOf(toRemove)))
	toDelete := slices.Clone(failed)
	for _, m := range toRemove {
		switch {
		case m.node != nil && !m.node.Spec.Unschedulable:
			p.cordon = append(p.cordon, m.node)
		case m.node != nil && !o.memory.drains[m.Name].isDrained(m.node, o.now):
			p.drain = append(p.drain, m)
		default:
			toDelete = append(toDelete, m)
		}
	}
	p.delete = firstBatch(toDelete)
}

// removable returns the members in the order in which they would go: first those in
// status.removing, then the empty ones. Next, the less useful and those with fewer Pods go first.
func (o observed) removable() []member {
	if o.surplus() == 0 {
		return nil
	}
	recorded := sets.New(o.Status.Removing...)
	rank := func(m member) int {
		switch pods := o.podsOn(m); {
		case recorded.Has(m.Name):
			return 0
		case pods == 0:
			return 1
		case pods == podsUnknown:
			return 2
		default:
			return 3
		}
	}
	candidates := o.where(func(m member) bool { return !m.failedPlaceholder() && o.whyKept(m) == "" })
	slices.SortFunc(candidates, func(a, b member) int {
		return cmp.Or(rank(a)-rank(b), a.usefulness()-b.usefulness(), o.podsOn(a)-o.podsOn(b), b.Compare(a.Key))
	})
	return candidates
}

// How useful a member is, from least to most.
const (
	isPlaceholder = iota
	hasNoNode
	isNotReady
	isCordoned
	isReady
)

func (m member) usefulness() int {
	switch {
	case !m.Exists:
		return isPlaceholder
	case m.node == nil:
		return hasNoNode
	case !ready(m.node):
		return isNotReady
	case m.node.Spec.Unschedulable:
		return isCordoned
	default:
		return isReady
	}
}

// firstBatch returns the members that one call can delete together with the first.
// A member that has no zone yet is given by name and the others by URL, and GCE takes no mixture.
func firstBatch(toDelete []member) (batch []member) {
	for _, m := range toDelete {
		if (m.Zone == "") == (toDelete[0].Zone == "") && len(batch) < gce.MaxInstancesPerCall {
			batch = append(batch, m)
		}
	}
	return batch
}
