package model

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/lenient"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// An operator can hold steps back in two ways: by pausing a Service, and with ReportDrift.
// Neither is a fault, so what is held shows in the Ready condition and not in Degraded.
// Hosts follow the Nodes in both cases, and a rule that we have deleted ourselves is always put back.

// errHeld ends a pass whose steps are held back. servicePlanner.held says which and why.
var errHeld = errors.New("held back")

// holdBack returns errHeld if the Service's parts are to stay as they are.
func (p *servicePlanner) holdBack() error {
	switch {
	case names.Paused(p.service):
		return p.holdForPause()
	case p.ReportDrift && !p.inGap():
		return p.holdForDrift()
	default:
		return nil
	}
}

func (p *servicePlanner) holdForPause() error {
	if err := p.keepNeededAddresses(); err != nil {
		return err
	}
	wanted := p.wanted()
	steps := filter(slices.Concat(p.buildSteps(wanted), p.deleteSteps(wanted), p.optional, p.labelSteps()), func(s Step) bool {
		unseen := s.onFirewall() && (p.SkipFirewalls || p.firewallsUnreadable)
		return !unseen && !s.followsHosts() && s.Ref().Name != p.name.TrialRule()
	})
	if len(steps) == 0 {
		return nil
	}
	return p.pause(strings.Join(mapEach(steps, Step.Describe), "; "))
}

func (p *servicePlanner) pause(heldBack string) error {
	p.held = problemf(ReasonPaused, "%s, which holds back: %s", p.pausedBy(), heldBack)
	return errHeld
}

func (p *servicePlanner) pausedBy() string {
	value, _ := lenient.Lookup(p.service.Annotations, names.PausedAnnotation)
	if strings.EqualFold(value, "true") {
		return "paused by the annotation " + names.PausedAnnotation
	}
	return fmt.Sprintf(`paused by the annotation %s (its value is %.40q, and any but "false" pauses)`, names.PausedAnnotation, value)
}

// holdForDrift wants an edited part as it is, so that the Service's changes to the
// other parts go ahead. Where that cannot be done without undoing the edit, nothing goes ahead.
func (p *servicePlanner) holdForDrift() error {
	var found []string
	edited, blocks := p.asksForChange(), false
	for _, s := range p.buildSteps(p.wanted()) {
		outside := p.outsideEdits(s)
		switch {
		case s.Recreates && s.onFirewall() && p.asksForChangeOf(s.Next):
			continue
		case s.Recreates && !s.onFirewall() && edited:
			p.forgetApplied(s, nil)
			continue
		case !s.Recreates && len(outside) == 0:
			continue
		case s.Recreates && s.onFirewall():
			delete(p.want, s.Ref())
		case !s.Recreates && p.want.has(s.Ref()) && len(outside) == len(s.settingChanges()):
			p.want.add(p.backends.following(p.have)[s.Ref()])
		default:
			blocks = true
		}
		found = append(found, describeDrift(s, outside))
	}
	if len(found) > 0 {
		p.held = driftProblem(found)
	}
	if blocks && edited {
		p.held.Message += ". The Service's other changes wait, since they would undo this"
	}
	if blocks {
		return errHeld
	}
	return nil
}

// outsideEdits returns the changes that a step would undo, unless the Service asks for a new value of that field.
func (p *planner) outsideEdits(s Step) []gce.FieldChange {
	return filter(s.Undoes, func(change gce.FieldChange) bool {
		return change.Name != groupsField && !p.Memory.applied.differs(s.Ref(), change.Name, change.To)
	})
}

// asksForChange reports whether the Service wants some setting other than the one that was last applied.
func (p *servicePlanner) asksForChange() bool {
	return slices.ContainsFunc(every[gce.Resource](p.wanted()), p.asksForChangeOf)
}

func (p *servicePlanner) asksForChangeOf(part gce.Resource) bool {
	return slices.ContainsFunc(comparedFields(part), func(field gce.Field) bool {
		// An IP that has gone with its rule is no wish of the Service.
		lostIP := field.Name == "ip" && field.Values[0] == ""
		return !lostIP && field.Name != groupsField && p.Memory.applied.differs(part.Ref(), field.Name, field.Values)
	})
}

// missingForPaused names the firewall rule of a shared health check, if it has gone and only paused Services need it.
func (p *sharedPlanner) missingForPaused() []string {
	firewalls := p.set.checkFirewallRefs(&p.Cluster)
	if !slices.ContainsFunc(p.checkRefs(), p.want.has) || slices.ContainsFunc(firewalls, p.want.has) ||
		slices.ContainsFunc(firewalls, p.have.has) || !p.tracks(firewalls[0]) || p.sharedVPC() {
		return nil
	}
	return []string{firewalls[0].String() + " is missing"}
}

// keepOutsideEdits is holdForDrift for the shared parts. No Service can ask for another version of those.
func (p *sharedPlanner) keepOutsideEdits() (found []string) {
	for _, s := range p.buildSteps(p.want) {
		switch outside := p.outsideEdits(s); {
		case s.Recreates && s.onFirewall():
			delete(p.want, s.Ref())
			found = append(found, describeDrift(s, nil))
		case len(outside) > 0:
			p.want.add(p.backends.following(p.have)[s.Ref()])
			found = append(found, describeDrift(s, outside))
		}
	}
	return found
}

func describeDrift(s Step, outside []gce.FieldChange) string {
	if s.Recreates {
		return s.Ref().String() + " is missing"
	}
	// It may be the Service that has changed, if our notes on it were lost, so the words blame nobody.
	return "a repair of " + s.Ref().String() + " would change " + strings.Join(mapEach(outside, func(change gce.FieldChange) string {
		return prose.Change(change.Name, change.From, change.To)
	}), ", and ")
}

func driftProblem(found []string) Problem {
	return problemf(ReasonDrifted, "GCE differs from the Service, and --lb-drift=report leaves it so: %s", strings.Join(found, "; "))
}
