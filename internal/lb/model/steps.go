package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/prose"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Action is what a step does.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	// Replace deletes a resource that cannot be changed in place. A later step creates what is wanted then.
	Replace Action = "replace"
	Delete  Action = "delete"
)

// Cause is why a step is needed.
type Cause string

// The causes.
const (
	// CauseEdit is a new Service, or a user's change to one.
	CauseEdit Cause = "edit"
	// CauseDrift is a change that somebody else has made in GCE.
	CauseDrift Cause = "drift"
	// CauseTakeover is a difference that we found on first seeing a load balancer. It may be an edit or drift.
	CauseTakeover Cause = "takeover"
	// CauseHosts is Nodes entering or leaving a zone.
	CauseHosts Cause = "hosts"
	// CauseRestore puts back the rules from before a change that cannot be finished.
	CauseRestore  Cause = "restore"
	CauseDeletion Cause = "deletion"
)

// Step is one write to GCE. Old is nil for Create, and Next is nil for Delete.
type Step struct {
	Action    Action
	Old, Next gce.Resource
	Cause     Cause
	Changes   []gce.FieldChange
	// Undoes holds those of the Changes that undo an outside edit. Recreates means that somebody has deleted the part.
	Undoes    []gce.FieldChange
	Recreates bool
	// Interrupts means that the step deletes a rule in use, so that traffic stops until its successor is in.
	Interrupts bool
	// Retry means that the same step has just failed.
	Retry bool
}

// groupsField is the one field of a part that follows the hosts.
const groupsField = "groups"

// RepairsDrift reports whether the step undoes what somebody else has done in GCE.
func (s Step) RepairsDrift() bool { return s.Recreates || len(s.Undoes) > 0 }

// Describe is String with the changed fields.
func (s Step) Describe() string {
	changes := mapEach(s.Changes, func(change gce.FieldChange) string { return prose.Change(change.Name, change.From, change.To) })
	if s.RepairsDrift() {
		changes = append(changes, "which undoes an outside edit")
	}
	if len(changes) == 0 {
		return s.String()
	}
	return fmt.Sprintf("%s (%s)", s, strings.Join(changes, ", "))
}

func (s Step) settingChanges() []gce.FieldChange {
	return filter(s.Changes, func(change gce.FieldChange) bool { return change.Name != groupsField })
}

func (s Step) followsHosts() bool {
	return s.Ref().Kind == gce.KindEndpointGroup || (s.Action == Update && len(s.settingChanges()) == 0)
}

// convertsRule reports whether the step moves a rule from a target pool to a backend service.
func (s Step) convertsRule() bool {
	old, isRule := s.Old.(*gce.ForwardingRule)
	return isRule && s.Action == Update && old.Target.Kind != s.Next.(*gce.ForwardingRule).Target.Kind
}

// Ref names the resource that the step writes.
func (s Step) Ref() gce.Ref { return cmp.Or(s.Old, s.Next).Ref() }

func (s Step) String() string { return string(s.Action) + " " + s.Ref().String() }

// Repair tells this step from one that gives the resource another value.
func (s Step) Repair() Repair {
	repair := Repair{Field: s.Ref().String()}
	if zone := s.Ref().Zone; zone != "" {
		repair.Field += " in " + zone
	}
	if s.Next != nil {
		repair.Value = fmt.Sprint(gce.Fields(s.Next))
	}
	return repair
}

// stepID is the same for two attempts at one step.
type stepID struct {
	action Action
	ref    gce.Ref
	value  string
}

func (s Step) id() stepID { return stepID{s.Action, s.Ref(), s.Repair().Value} }

func (s Step) deletes() bool    { return s.Action == Delete || s.Action == Replace }
func (s Step) onFirewall() bool { return s.Ref().Kind == gce.KindFirewall }
func (s Step) insertsRule() bool {
	return s.Action == Create && s.Ref().Kind == gce.KindForwardingRule
}

func (s Step) changes(field string) bool {
	return slices.ContainsFunc(s.Changes, func(change gce.FieldChange) bool { return change.Name == field })
}

// claims reports whether the step creates the resource that is to hold an IP. On a legacy network that is the rule.
func (s Step) claims(ip string) bool {
	switch next := s.Next.(type) {
	case *gce.Address:
		return s.Action == Create && next.IP == ip
	case *gce.ForwardingRule:
		return s.Action == Create && next.IP == ip && frontend{pool: next.IPPool}.legacyNetwork()
	default:
		return false
	}
}

func (p *planner) newStep(action Action, old, next gce.Resource) Step {
	s := Step{Action: action, Old: old, Next: next, Cause: p.usualCause()}
	if old != nil && next != nil {
		s.Changes = gce.Diff(old, next)
	}
	newGroup := action == Create && s.Ref().Kind == gce.KindInstanceGroup
	if newGroup || (s.followsHosts() && (action != Delete || s.Cause != CauseDeletion)) {
		s.Cause = CauseHosts
	}
	p.findDrift(&s)
	return s
}

// usualCause is that of a step which neither follows the hosts nor repairs drift.
func (p *planner) usualCause() Cause {
	if p.Memory.assumed {
		return cmp.Or(p.Memory.cause, CauseTakeover)
	}
	return cmp.Or(p.Memory.cause, CauseEdit)
}

func replaces(changes []gce.FieldChange) bool {
	return slices.ContainsFunc(changes, func(change gce.FieldChange) bool { return change.Replaces })
}

// buildSteps returns the steps that make each wanted part exist, and be as wanted.
func (p *planner) buildSteps(want parts) (steps []Step) {
	for _, next := range every[gce.Resource](want) {
		old := p.have[next.Ref()]
		if old == nil {
			steps = append(steps, p.newStep(Create, nil, next))
			continue
		}
		if changes := gce.Diff(old, next); replaces(changes) {
			steps = append(steps, p.newStep(Replace, old, next))
		} else if len(changes) > 0 {
			steps = append(steps, p.newStep(Update, old, next))
		}
	}
	return steps
}

// buildable returns the steps that need no other step first. exists says whether
// something that is not among the parts, but that they refer to, is there.
func (p *planner) buildable(steps []Step, exists func(gce.Ref) bool) []Step {
	return filter(steps, func(s Step) bool {
		if s.deletes() {
			return !p.have.uses(s.Old)
		}
		return !slices.ContainsFunc(gce.References(s.Next), func(ref gce.Ref) bool {
			had := s.Old != nil && slices.Contains(gce.References(s.Old), ref)
			return !had && !p.have.has(ref) && !exists(ref)
		})
	})
}

// deleteSteps returns the steps that remove every part that is not wanted.
func (p *planner) deleteSteps(want parts) (steps []Step) {
	for _, old := range every[gce.Resource](p.have) {
		if !want.has(old.Ref()) {
			steps = append(steps, p.newStep(Delete, old, nil))
		}
	}
	return steps
}

// deletable returns the deletions that can run now. Firewall rules go
// last, so that a health check that turns out to be in use keeps its own.
func (p *planner) deletable(steps []Step) []Step {
	others := filter(steps, func(s Step) bool { return !s.onFirewall() && !p.have.uses(s.Old) })
	if len(others) > 0 {
		return others
	}
	return filter(steps, Step.onFirewall)
}

// start adds those of the steps that are due to the result, and returns why the pass ends.
func (p *planner) start(steps ...Step) error {
	for _, s := range steps {
		// A rule that we have deleted ourselves is never held back for the sake of another writer.
		if p.backingOff(s) || (!p.Memory.holdsQuota && p.contested(s)) {
			continue
		}
		s.Retry = p.hasFailed(s)
		if !s.Retry {
			p.Memory.problem = Problem{}
		}
		if !s.Recreates {
			p.forgetApplied(s, s.Undoes)
		}
		p.Steps, p.Memory.startedAt = append(p.Steps, s), p.now
	}
	return cmp.Or(p.lastingFailure(steps), waitingForSteps(steps))
}

func waitingForSteps(steps []Step) error {
	return waitingFor("GCE to %s", strings.Join(mapEach(steps, Step.String), ", and "))
}
