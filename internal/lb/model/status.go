package model

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// DegradedCondition is on a Service only while something is wrong.
const DegradedCondition = "gce-reconciler.dev/Degraded"

// maxMessage is the API server's limit for a condition's message.
const maxMessage = 32 * 1024

// The reasons of the Events that are not named after a Problem.
const (
	EventAddressKept  = reasons.AddressKept
	EventDeleted      = reasons.DeletedLoadBalancer
	EventDeleteFailed = reasons.DeleteLoadBalancerFailed
	EventDeleting     = reasons.DeletingLoadBalancer
	EventEnsured      = reasons.EnsuredLoadBalancer
	EventEnsuring     = reasons.EnsuringLoadBalancer
	EventIPChanged    = reasons.LoadBalancerIPChanged
	EventSyncFailed   = reasons.SyncLoadBalancerFailed
)

// Event is an Event for the Service.
type Event struct{ Type, Reason, Message string }

// Degraded returns a Service's Degraded condition, which is zero if it has none.
func Degraded(service *corev1.Service) metav1.Condition {
	return conditionOf(service, DegradedCondition)
}

func (p *servicePlanner) raise(eventType, reason, message string) {
	p.result.Events = append(p.result.Events, Event{eventType, reason, message})
}

// announce raises an Event as a change begins.
func (p *servicePlanner) announce(reason, message string) {
	if !p.Memory.changing && len(p.Steps) > 0 {
		p.Memory.changing = true
		p.raise(corev1.EventTypeNormal, reason, message)
	}
}

// finish raises an Event as a change ends.
func (p *servicePlanner) finish(reason, message string) {
	if p.Memory.changing {
		p.raise(corev1.EventTypeNormal, reason, message)
	}
	p.converged()
}

// setStatus puts our annotations and conditions on the Service. err is how the
// pass ended, and failureEvent the reason of the Event if that is a failure.
func (p *servicePlanner) setStatus(failureEvent string, err error) {
	if p.result.Unconcerned {
		return
	}
	if errors.Is(err, errHeld) {
		err = nil
	}
	p.noteProblem(err)
	p.setAnnotations(err)
	if problems, known := p.problems(failureEvent, err); known {
		p.setDegraded(problems)
		p.setReady(problems, err == nil)
	} else {
		p.setProgress(false)
	}
	p.result.Outage = p.outage()
	if p.held != (Problem{}) && err == nil {
		p.Blocked, p.Converged = p.held, false
	}
}

// problems returns what the Degraded condition should say, and adds the Events for what is new in it.
func (p *servicePlanner) problems(failureEvent string, err error) (problems []Problem, known bool) {
	m := &p.Memory
	said := Degraded(p.in.Service)
	if m.lacksRule && m.problem.Reason != ReasonNoRule && (!m.planned || m.problem != Problem{} || said.Reason == ReasonNoRule) {
		problems = append(problems, p.noRule())
	}
	if m.problem != (Problem{}) {
		problems = append(problems, m.problem)
	}
	if err == nil && len(p.frontends) > 0 {
		problems = append(problems, p.notices()...)
	}
	// During a short wait the condition stays as it is, unless it is of a kind that progress outdates.
	outdated := m.observed && (said.Reason == ReasonWaiting || said.Reason == ReasonNoRule)
	unsaid := func(problem hosts.Problem) bool { return !strings.Contains(said.Message, problem.Message) }
	if err != nil && len(problems) == 0 && !outdated && !slices.ContainsFunc(p.in.HostProblems, unsaid) {
		return nil, false
	}
	// An Event is raised only for what the condition did not say before, so a restart repeats none.
	for _, problem := range problems {
		if !strings.Contains(said.Message, problem.Message) {
			p.result.ConditionEvents = append(p.result.ConditionEvents, eventFor(problem, problem == m.problem, failureEvent))
		}
	}
	// These have had their Events from the controller that found them.
	for _, problem := range p.in.HostProblems {
		if !m.released && !slices.Contains(problems, Problem{problem.Reason, problem.Message}) {
			problems = append(problems, Problem{problem.Reason, problem.Message})
		}
	}
	return problems, true
}

func (p *servicePlanner) noRule() Problem {
	problem := problemf(ReasonNoRule, "a forwarding rule for %s is missing, so its traffic is dropped",
		cmp.Or(p.unservedIP(), publishedIP(p.service)))
	if p.record.refused() {
		problem.Message += "; the old one is being restored after this failure: " + p.record.Refusal.Message
	}
	return problem
}

// notices returns what the owner of a load balancer that needs no step should still know.
func (p *servicePlanner) notices() (notices []Problem) {
	if len(p.Hosts.Hosts) == 0 && !p.Hosts.Partial() {
		notices = append(notices, errNoHosts)
	}
	shared, manual := p.shared(), p.Manual
	if shared.err() != nil {
		notices = append(notices, shared.Problem)
	}
	if p.spec.localPort == 0 {
		manual = slices.Concat(manual, shared.Manual)
	}
	return slices.Concat(notices, manualChange(manual), p.spec.notices, p.spec.flavour.notices(p))
}

func eventFor(problem Problem, isFailure bool, failureEvent string) Event {
	switch {
	case problem.Reason == ReasonWaiting, problem.Reason == ReasonPaused:
		return Event{corev1.EventTypeNormal, problem.Reason, problem.Message}
	case isFailure && problem.Reason != ReasonNoHosts && problem.Reason != ReasonNoRule:
		return Event{corev1.EventTypeWarning, failureEvent, problem.Message}
	default:
		return Event{corev1.EventTypeWarning, problem.Reason, problem.Message}
	}
}

func (p *servicePlanner) setAnnotations(err error) {
	if p.Memory.released {
		for _, key := range names.OwnAnnotations() {
			p.annotate(key, "")
		}
		return
	}
	_, waits := errors.AsType[waiting](err)
	atRest := p.sawParts && !waits && len(p.Steps) == 0
	p.annotate(names.RecordAnnotation, p.record.String())
	p.annotate(names.NotesAnnotation, p.Memory.notes.String())
	p.storeApplied(atRest)
	if atRest {
		p.annotate(names.ResourcesAnnotation, p.resources())
	}
}

// annotate removes the annotation if the value is empty.
func (p *servicePlanner) annotate(key, value string) {
	if value != "" {
		metav1.SetMetaDataAnnotation(&p.result.Service.ObjectMeta, key, value)
	} else {
		delete(p.result.Service.Annotations, key)
	}
}

func (p *servicePlanner) setDegraded(problems []Problem) {
	conditions := &p.result.Service.Status.Conditions
	// cloud-provider-gcp sets this one for TCP with UDP, and never clears it.
	meta.RemoveStatusCondition(conditions, corev1.LoadBalancerPortsError)
	if len(problems) == 0 {
		meta.RemoveStatusCondition(conditions, DegradedCondition)
	} else {
		p.setCondition(DegradedCondition, metav1.ConditionTrue, problems...)
	}
}

// setCondition takes the reason of the first, and the messages of all.
func (p *servicePlanner) setCondition(conditionType string, status metav1.ConditionStatus, all ...Problem) {
	message := strings.Join(mapEach(all, Problem.Error), "\n")
	meta.SetStatusCondition(&p.result.Service.Status.Conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: all[0].Reason, LastTransitionTime: metav1.NewTime(p.now),
		ObservedGeneration: p.in.Service.Generation,
		Message:            strings.ToValidUTF8(message[:min(len(message), maxMessage)], ""),
	})
}
