package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// GCE cannot change a forwarding rule's ports or IP, and two rules cannot share a name or a port. So
// most changes need the rule in use to be deleted first, and no traffic flows until its successor is in.
// This file keeps that gap to one delete and one insert, and never leaves it open:
//
//  1. A trial rule on an ephemeral IP shows that GCE accepts such a rule now, and that quota is left.
//  2. The rules in use are recorded on the Service, so that any leader can put them back.
//  3. Other Services insert no rules during the gap, which could take the freed quota.
//  4. If GCE refuses the new rule all the same, the old ones are restored and the refusal is recorded.

// ruleChange holds the steps from the live rules to some others.
type ruleChange struct {
	// inserts and deletes can run now. patch follows the deletes, and lateInserts follow both.
	inserts, deletes, patch, lateInserts []Step
}

func (c ruleChange) all() []Step { return slices.Concat(c.inserts, c.deletes, c.patch, c.lateInserts) }

func (c ruleChange) next() []Step {
	if len(c.inserts)+len(c.deletes) == 0 {
		return c.patch
	}
	return slices.Concat(c.inserts, c.deletes)
}

// isLive reports whether a rule exists, or can be had by changing a live one in place.
func (p *servicePlanner) isLive(rule *gce.ForwardingRule) bool {
	old := p.have[rule.Ref()]
	return old != nil && !replaces(gce.Diff(old, rule))
}

func (p *servicePlanner) missing(rules []*gce.ForwardingRule) []*gce.ForwardingRule {
	return filter(rules, func(rule *gce.ForwardingRule) bool { return !p.isLive(rule) })
}

// clash reports whether GCE refuses to have two rules at once.
func (p *servicePlanner) clash(a, b *gce.ForwardingRule) bool {
	tcpAndUDP := slices.Equal(sortedSet([]string{a.Protocol(), b.Protocol()}), []string{"tcp", "udp"})
	return a.Key == b.Key || (a.IP == b.IP && (!tcpAndUDP || p.takesOneRule(frontend{a.IPPool, a.IP})))
}

func (p *servicePlanner) changeTo(rules []*gce.ForwardingRule) ruleChange {
	change, missing := ruleChange{patch: p.protocolPatch(rules)}, p.missing(rules)
	patching := len(change.patch) > 0
	if patching {
		missing = rules
	}
	for _, old := range every[*gce.ForwardingRule](p.have) {
		if i := slices.IndexFunc(missing, func(rule *gce.ForwardingRule) bool { return p.clash(old, rule) }); i >= 0 {
			change.deletes = append(change.deletes, p.newStep(Replace, old, missing[i]))
		} else if patching && old.Target == rules[0].Target {
			change.deletes = append(change.deletes, p.newStep(Delete, old, nil))
		}
	}
	for i, s := range change.deletes {
		change.deletes[i].Interrupts = s.Ref().Name != p.name.TrialRule()
	}
	for _, rule := range missing {
		if patching || slices.ContainsFunc(p.live, func(old *gce.ForwardingRule) bool { return p.clash(old, rule) }) {
			change.lateInserts = append(change.lateInserts, p.newStep(Create, nil, rule))
		} else {
			change.inserts = append(change.inserts, p.newStep(Create, nil, rule))
		}
	}
	return change
}

// inGap reports whether a replacement has begun, and neither been finished nor undone.
func (p *servicePlanner) inGap() bool { return len(p.missing(p.recorded)) > 0 }

// insertRules brings about the goal's rules, of which some are missing. build are the steps for the other parts.
func (p *servicePlanner) insertRules(build []Step) error {
	toGoal := p.changeTo(p.goal)
	if p.inGap() {
		return p.closeGap(toGoal, build)
	}
	refused := p.standingRefusal()
	trial := p.trialRule()
	build = append(build, p.revokeGlobalAccess()...)
	// GCE does not delete a target that the trial rule uses.
	inTheWay := slices.ContainsFunc(build, func(s Step) bool { return s.deletes() && s.Ref() == trial.Target })
	if p.trial != nil && (refused != nil || len(toGoal.deletes) == 0 || inTheWay || !sameButForIP(p.trial, trial)) {
		build = append(build, p.newStep(Delete, p.trial, nil))
	}
	switch {
	case refused != nil:
		_ = p.start(p.buildableNow(build)...) // The refusal is the more useful thing to report.
		if len(build) == 0 {
			p.testRefusal(p.newStep(Create, nil, trial))
		}
		return refused
	case p.Memory.lacksRule && len(toGoal.inserts) > 0 && p.goalInsertable(build) && p.suitsItsTarget(p.goal[0]):
		// Traffic has stopped already, so a failing firewall step must not hold the rule up.
		return p.insert(toGoal.inserts...)
	case len(build) > 0:
		return p.build(build)
	}
	if err := p.awaitTarget(); err != nil {
		return err
	}
	switch converts := p.convertInPlace(); {
	case len(converts) > 0:
		return p.start(converts...)
	case len(toGoal.inserts) > 0:
		return p.insert(toGoal.inserts...)
	case slices.ContainsFunc(toGoal.lateInserts, p.contested):
		return waitingFor("the next repair of a forwarding rule that another writer keeps changing")
	case p.trial == nil:
		return p.insertTrial(p.newStep(Create, nil, trial))
	default:
		return p.openGap(toGoal)
	}
}

// convertInPlace moves rules from a target pool to a backend service by setTarget, which keeps
// the rule. Google's guide says that it works and the API's text says not, so a refusal leads to a replacement.
func (p *servicePlanner) convertInPlace() (steps []Step) {
	if p.Memory.targetFixed || p.trial != nil {
		return nil
	}
	for _, rule := range p.missing(p.goal) {
		if old := part[*gce.ForwardingRule](p.have, rule.Ref()); old != nil && old.Target.Kind == gce.KindTargetPool {
			if step := p.newStep(Update, old, rule); len(step.Changes) == 1 && step.convertsRule() {
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// revokeGlobalAccess does not wait for the replacement, which GCE may refuse.
func (p *servicePlanner) revokeGlobalAccess() (steps []Step) {
	for _, old := range p.live {
		if old.GlobalAccess && p.goal[0].Internal && !p.goal[0].GlobalAccess {
			next := *old
			next.GlobalAccess = false
			steps = append(steps, p.newStep(Update, old, &next))
		}
	}
	return steps
}

// trialRule is as like the goal as a rule can be while the old one exists.
func (p *servicePlanner) trialRule() *gce.ForwardingRule {
	trial := *p.missing(p.goal)[0]
	if users := forwardingTo(p.live, trial.Target); len(users) > 0 && !p.suitsItsTarget(&trial) {
		trial.Ports = users[0].Ports
	}
	trial.Name, trial.IP = p.name.TrialRule(), ""
	return &trial
}

func sameButForIP(old, next *gce.ForwardingRule) bool {
	return !slices.ContainsFunc(gce.Diff(old, next), func(change gce.FieldChange) bool { return change.Name != "ip" })
}

func (p *servicePlanner) insertTrial(step Step) error {
	if err := p.checkOwner(step); err != nil {
		return err
	}
	err := p.insert(step)
	if _, failed := errors.AsType[failure](err); !failed {
		return err
	}
	if !slices.ContainsFunc(p.live, func(old *gce.ForwardingRule) bool { return overlap(old, p.goal) }) {
		// kube-proxy has dropped the old ports already.
		return fmt.Errorf("%w; the old forwarding rule stays until GCE accepts this trial of the new one, "+
			"but carries none of the Service's ports: remove the cause, or undo the change", err)
	}
	return fmt.Errorf("%w; the old forwarding rule goes on serving until GCE accepts this trial of the new one", err)
}

// insert starts inserts of rules that are not in a gap of our making.
func (p *servicePlanner) insert(steps ...Step) error {
	sameScheme := func(kind names.Kind) bool { return kind.Scheme() == p.spec.flavour.kind().Scheme() }
	if p.anyPeer(func(peer *Peer) bool { return peer.Memory.holdsQuota && peer.Holds(sameScheme) }) {
		return cmp.Or(p.lastingFailure(steps), p.waitForPeers("another Service to get its forwarding rule back, since quota may be short"))
	}
	return p.start(steps...)
}

// openGap deletes the rules that are in the way, all at once or not at all.
func (p *servicePlanner) openGap(toGoal ruleChange) error {
	p.record.Rules, p.record.Goal = mapEach(p.live, storeRule), fingerprints(p.goal)
	failed := p.lastingFailure(toGoal.deletes)
	if slices.ContainsFunc(toGoal.deletes, p.backingOff) {
		return cmp.Or(failed, waitingForSteps(toGoal.deletes))
	}
	if p.in.Service.Annotations[names.RecordAnnotation] != p.record.String() {
		return waitingFor("the annotation %s to be stored", names.RecordAnnotation)
	}
	p.Memory.holdsQuota = true
	if p.anyPeer(func(peer *Peer) bool {
		return !peer.Memory.holdsQuota && slices.ContainsFunc(peer.Running, Step.insertsRule)
	}) {
		return p.waitForPeers("the forwarding rules of other Services to be inserted, since quota may be short")
	}
	// The IP is at stake if the address that we rely on has gone since the last refresh.
	if err := p.lookAgain(); err != nil {
		return err
	}
	p.forgetFailures(func(f failure) bool { return f.step.insertsRule() || f.step.changesProtocol() })
	return p.start(toGoal.deletes...)
}

// closeGap inserts what is wanted now if it can, and otherwise what was there before.
func (p *servicePlanner) closeGap(toGoal ruleChange, build []Step) error {
	if goal := fingerprints(p.goal); !slices.Equal(p.record.Goal, goal) {
		p.record.Goal, p.record.Refusal, p.record.Retried = goal, refusal{}, false
	}
	toOld := p.restoration()
	goalErr, oldErr := p.lastingFailure(toGoal.all()), p.lastingFailure(toOld.all())
	lacksQuota := errors.Is(goalErr, gce.ErrQuota) || errors.Is(oldErr, gce.ErrQuota)
	// A Service whose rules fail for good, and not for lack of quota, must not block the others.
	p.Memory.holdsQuota = lacksQuota || oldErr == nil
	p.Memory.planned = !p.record.refused() && !slices.ContainsFunc(toGoal.all(), p.hasFailed)
	if lacksQuota && p.trial != nil {
		if freeQuota := p.newStep(Delete, p.trial, nil); p.lastingFailure([]Step{freeQuota}) == nil {
			_ = p.start(freeQuota) // The lack of quota is the more useful thing to report.
			return problemf(ReasonNoRule, "%s; the trial rule is being deleted to make room, after this failure: %v",
				p.noRule().Message, cmp.Or(goalErr, oldErr))
		}
	}
	p.recordRefusal(goalErr, oldErr)
	goalFirst := !p.record.refused()
	if !goalFirst && oldErr != nil && len(toGoal.deletes) == 0 {
		// Both ways fail, so we take them in turn, but delete no rule that has got in.
		goalFirst = len(toOld.deletes) > 0 || (slices.ContainsFunc(toOld.all(), p.backingOff) && !slices.ContainsFunc(toGoal.all(), p.backingOff))
	}
	steps := toOld.next()
	if goalFirst && p.goalInsertable(build) {
		steps = toGoal.next()
	}
	// Two patches of one backend service would race.
	build = filter(p.buildableNow(build), func(s Step) bool { return s.Ref() != steps[0].Ref() })
	return p.start(slices.Concat(steps, build)...)
}

func (p *planner) hasFailed(s Step) bool {
	_, failed := p.failureOf(s)
	return failed
}

func (p *servicePlanner) restoration() ruleChange {
	change := p.changeTo(p.recorded)
	for _, steps := range [][]Step{change.inserts, change.deletes, change.patch} {
		for i := range steps {
			steps[i].Cause = CauseRestore
		}
	}
	return change
}

// goalInsertable reports whether the goal's rules can be inserted before the steps for the other parts have run.
func (p *servicePlanner) goalInsertable(build []Step) bool {
	return p.targetExists() && !slices.ContainsFunc(build, func(s Step) bool {
		return s.Ref().Kind == gce.KindAddress || (s.Ref() == p.goal[0].Target && (s.deletes() || s.changesProtocol()))
	})
}
