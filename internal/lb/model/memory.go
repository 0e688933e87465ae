package model

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const (
	// hostWait is how long we wait for every host and zone before going on with those that there are.
	hostWait = time.Minute
	// longestUsualStep is how long a write takes at most while GCE is well. The end of a slower one
	// does not count as progress, or the condition would lapse after each write of a long outage.
	longestUsualStep = time.Minute
	// passingFailures may go unreported: most only show that the cache was behind.
	passingFailures = 2
	// longestRetry bounds a failing step's backoff, and longestRetryWhenDown does while no rule serves.
	longestRetry, longestRetryWhenDown = 5 * time.Minute, 30 * time.Second
)

// Memory is what one pass tells the next. What must outlast a leader is in record, notes and applied;
// losing the rest costs calls and Events. The zero value suits the shared parts.
type Memory struct {
	record record
	notes  notes
	// applied is nil until something is known. assumed means that it rests on assumeApplied.
	applied applied
	assumed bool
	// kinds are those whose finalizer or parts we have seen, and not yet released. A finalizer
	// alone would not do, since one update of the whole Service can erase it.
	kinds []names.Kind
	// unmarked means that it has been found with parts and without their finalizers, so it may have parts of any kind.
	unmarked bool
	// released means that the Service has no parts of ours, and deleted that we have seen the last of them go.
	released, deleted bool

	// since is the earliest read that counts. fresh means that nothing was written after it.
	since time.Time
	fresh bool
	// observed means that some pass has seen all of the parts.
	observed bool
	editedAt time.Time
	// cause is why a difference that is found now would have come about.
	cause Cause
	// changing means that writes have begun and not yet reached their end. everChanged stays set.
	changing, everChanged bool
	failures              map[stepID]failure

	// waitingForHosts is when the wait for hosts began, and stalledSince when progress last stopped.
	waitingForHosts, stalledSince time.Time
	// startedAt is when the latest steps began.
	startedAt time.Time
	// problem is the last one found. It stands until there is progress.
	problem Problem
	// lacksRule means that the published IP lacks a forwarding rule. planned means that we
	// have deleted it in order to replace it, and that nothing has gone wrong since.
	lacksRule, planned bool
	// outage is what findOutage last found.
	outage string
	// holdsQuota keeps other Services from inserting rules, from just before we delete one until its successor is in.
	holdsQuota bool
	// generations holds, for each set of shared parts, the SharedStatus.Generation that is awaited.
	generations map[SharedSet]int
	// guarded means that a deny rule guards an IP of the Service, so that the probes need a rule which outranks it.
	guarded bool

	// published are the IPs that we last put, or found, in the status. lostIPs are those that GCE would not give back.
	published, lostIPs []string
	// targetFixed means that GCE has refused to move a rule from a target pool to a backend service.
	targetFixed bool
	// protocolFixed means that GCE has refused to change a backend service's protocol under its rules.
	protocolFixed bool
}

// NewMemory returns the Memory for a Service that this leader has not yet planned for.
func NewMemory(service *corev1.Service, opts Options) Memory {
	m := Memory{record: readRecord(service), notes: readNotes(service), applied: readApplied(service)}
	m.addHeldKinds(service, opts)
	m.unmarked = !opts.Concerns(service) // Only a part that was left behind leads us to such a Service.
	m.protocolFixed, m.holdsQuota = m.record.ProtocolFixed, len(m.record.Rules) > 0 && !m.record.refused()
	if publishedIP(service) == "" {
		m.cause = CauseEdit
	}
	return m
}

func (m *Memory) addHeldKinds(service *corev1.Service, opts Options) {
	m.addKinds(func(kind names.Kind) bool { return opts.Ownership().Builds(kind) && kind.Holds(service) })
}

func (m *Memory) addKinds(seen func(names.Kind) bool) {
	m.kinds = filter(names.Kinds(), func(kind names.Kind) bool { return slices.Contains(m.kinds, kind) || seen(kind) })
}

// Outcome is how a step ended.
type Outcome struct {
	Step Step
	Err  error
}

// failure is the latest of a step's failures in a row. As an error it ends a pass.
type failure struct {
	step    Step
	err     error
	count   int
	at      time.Time
	delay   time.Duration
	backoff wait.Backoff
}

func (f failure) Error() string { return fmt.Sprintf("cannot %s: %v", f.step, f.err) }
func (f failure) Unwrap() error { return f.err }

// lasting reports whether another attempt would most likely fail too.
func (f failure) lasting() bool { return f.count > passingFailures || isRefusal(f.err) }

// isRefusal tells GCE's definite no from a fault.
func isRefusal(err error) bool {
	return errors.Is(err, gce.ErrInvalid) || errors.Is(err, gce.ErrQuota) || errors.Is(err, gce.ErrForbidden)
}

func (p *planner) learn(o Outcome) {
	m, id := &p.Memory, o.Step.id()
	m.fresh, m.generations = false, nil
	if o.Err == nil {
		delete(m.failures, id)
		p.forgetApplied(o.Step, nil)
		if p.now.Sub(m.startedAt) <= longestUsualStep {
			m.stalledSince, m.problem = time.Time{}, Problem{}
		}
		if o.Step.deletes() {
			p.forgetFailures(func(f failure) bool { return errors.Is(f.err, gce.ErrQuota) && f.step.Ref().Kind == id.ref.Kind })
		}
		return
	}
	f, again := m.failures[id]
	// GCE names one VM at a time that is in another balanced group, so a new name is progress.
	if _, namesVM := gce.BalancedTwice(o.Err); !again || (namesVM && o.Err.Error() != f.err.Error()) {
		f = failure{backoff: wait.Backoff{Duration: time.Second, Factor: 2, Cap: longestRetry, Steps: math.MaxInt}}
	}
	f.step, f.err, f.count, f.at, f.delay = o.Step, o.Err, f.count+1, p.now, f.backoff.Step()
	if m.failures == nil {
		m.failures = map[stepID]failure{}
	}
	m.failures[id] = f
}

// learnFromRefusal notes what a refusal says about GCE, and reports whether it has shown another way to go on.
func (p *servicePlanner) learnFromRefusal(o Outcome) bool {
	invalid := errors.Is(o.Err, gce.ErrInvalid)
	if o.Step.changesProtocol() && !p.Memory.protocolFixed && (invalid || errors.Is(o.Err, gce.ErrInUse)) {
		p.Memory.protocolFixed, p.Memory.fresh = true, false
		return true
	}
	if o.Step.convertsRule() && invalid {
		p.Memory.targetFixed, p.Memory.fresh = true, false
		return true
	}
	for _, ip := range publishedIPs(p.service) {
		if invalid && (pinnedIP(p.service) == "" || familyOf(ip) == corev1.IPv6Protocol) && o.Step.claims(ip) {
			p.Memory.lostIPs = sortedSet(append(slices.Clip(p.Memory.lostIPs), ip))
		}
	}
	return false
}

func (p *planner) failureOf(s Step) (failure, bool) {
	if len(p.Memory.failures) == 0 {
		return failure{}, false
	}
	f, failed := p.Memory.failures[s.id()]
	if failed {
		p.stillFailing[s.id()] = f
	}
	return f, failed
}

// lastingFailure returns the first such failure among the steps, or nil.
func (p *planner) lastingFailure(steps []Step) error {
	for _, s := range steps {
		if f, failed := p.failureOf(s); failed && f.lasting() {
			return f
		}
	}
	return nil
}

// backingOff reports whether a step must wait after a failure, and has the pass repeated when it need not.
func (p *planner) backingOff(s Step) bool {
	f, _ := p.failureOf(s)
	if p.Memory.lacksRule {
		f.delay = min(f.delay, longestRetryWhenDown)
	}
	retryAt := f.at.Add(f.delay)
	if !p.now.Before(retryAt) {
		return false
	}
	p.requeueAt(retryAt)
	return true
}

func (p *planner) forgetFailures(matches func(failure) bool) {
	maps.DeleteFunc(p.Memory.failures, func(_ stepID, f failure) bool { return matches(f) })
}

// startAfresh follows an edit, which may be the user's answer to whatever went wrong.
func (p *planner) startAfresh() {
	m := &p.Memory
	m.failures, m.generations, m.problem, m.lostIPs = nil, nil, Problem{}, nil
	m.editedAt, m.cause, m.fresh, m.changing = p.now, CauseEdit, false, false
}

// converged ends a pass that found nothing left to do.
func (p *planner) converged() {
	m := &p.Memory
	m.failures, m.generations, m.lostIPs, m.waitingForHosts = p.stillFailing, nil, nil, time.Time{}
	m.cause, m.assumed, m.fresh, m.changing, m.unmarked, p.Converged = CauseDrift, false, false, false, false, true
}

func (p *planner) hostWaitExpired() bool {
	return !p.Memory.waitingForHosts.IsZero() && p.now.Sub(p.Memory.waitingForHosts) >= hostWait
}

// waitForHosts ends a pass that lacks hosts or their groups, and starts the clock on that wait.
func (p *planner) waitForHosts(on string) error {
	if p.Memory.waitingForHosts.IsZero() {
		p.Memory.waitingForHosts = p.now
	}
	if !p.hostWaitExpired() {
		p.requeueAt(p.Memory.waitingForHosts.Add(hostWait))
	}
	return waiting{on: on}
}
