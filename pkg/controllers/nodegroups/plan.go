package nodegroups

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// plan is one step towards the desired size. The status is written before the rest is done.
type plan struct {
	status    v1alpha1.NodeGroupStatus
	readiness readiness

	create           []string
	cordon, uncordon []*corev1.Node
	drain, delete    []member
	// unremovable counts the surplus VMs for which there is no Node that may be removed.
	unremovable int
	// busy means that GCE is at work on the group, which should therefore be read again soon.
	busy bool
	// awaitingOperation means that growth is put off because an earlier call may still add VMs.
	awaitingOperation bool
}

// makePlan does no I/O.
func makePlan(o observed, names namer) plan {
	p := plan{status: o.Status}
	p.status.ObservedGeneration, p.status.Removing = o.Generation, nil
	p.count(o)
	p.readiness = whyLeftAlone(o)
	if p.readiness == (readiness{}) {
		p.resize(o, names)
		p.readiness = p.progress(o)
	}
	p.uncordonSpared(o)
	return p
}

func (p *plan) count(o observed) {
	p.status.Replicas, p.status.ReadyReplicas = 0, 0
	for _, m := range o.members {
		if m.Exists {
			p.status.Replicas++
		}
		if m.Exists && ready(m.node) {
			p.status.ReadyReplicas++
		}
	}
}

func (p *plan) resize(o observed, names namer) {
	failed := o.where(member.failedPlaceholder)
	p.clearCreating(o)
	p.updateBackoff(o, failed)
	p.shrink(o, failed)
	if len(p.delete) == 0 {
		p.grow(o, names)
	}
	creating := slices.ContainsFunc(o.members, func(m member) bool { return m.Creating && m.Failure.Code == "" })
	p.busy = creating || o.writing || o.leaving() || (len(p.status.Creating) > 0 && o.shortfall() > 0)
}

// clearCreating clears status.creating once its names are members, or else are
// not to be sent again and no earlier call for them can still add VMs.
func (p *plan) clearCreating(o observed) {
	unwanted := o.memory.refused || o.shortfall() == 0
	if o.createApplied() || (unwanted && !o.createMayApply()) {
		p.status.Creating = nil
	}
}

// grow sends the names in status.creating again, and picks new ones only if there are none. GCE accepts
// only one of two calls that share a name, so a repeat cannot make the group too large. New names could.
func (p *plan) grow(o observed, names namer) {
	count := min(o.shortfall(), gce.MaxInstancesPerCall)
	switch recorded := p.status.Creating; {
	case count == 0 || p.backingOff(o):
	case len(recorded) > 0 && !o.memory.refused:
		p.create = recorded[:min(count, len(recorded))]
	case len(recorded) > 0 || o.writing:
		p.awaitingOperation = true
	default:
		picked, err := names.pick(o.managed, count)
		if err != nil {
			p.backOff(o, readiness{reasons.CreationFailed, err.Error()})
		}
		p.create, p.status.Creating = picked, picked
	}
}

// uncordonSpared uncordons the Nodes that we cordoned and no longer mean to remove.
func (p *plan) uncordonSpared(o observed) {
	removing := sets.New(p.status.Removing...)
	for _, m := range o.members {
		if m.node != nil && cordoner(m.node) == o.Name && !removing.Has(m.Name) {
			p.uncordon = append(p.uncordon, m.node)
		}
	}
}

// needsFreshRead reports whether the plan takes a step that an old view of GCE must not decide.
func (p *plan) needsFreshRead(o observed) bool {
	return len(p.create) > 0 || len(p.delete) > 0 || !sets.New(o.Status.Removing...).HasAll(p.status.Removing...)
}
