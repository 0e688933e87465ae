package model

import (
	"errors"
	"fmt"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// The reasons of the Degraded condition.
const (
	ReasonAnnotationIgnored = reasons.AnnotationIgnored
	ReasonBackendLimit      = reasons.BackendLimit
	ReasonFamilyClosed      = reasons.IPFamilyClosed
	ReasonFamilyOpen        = reasons.IPFamilyOpen
	ReasonIngressGCERunning = reasons.IngressGCERunning
	ReasonGCEError          = reasons.GCEError
	ReasonInvalid           = reasons.InvalidConfiguration
	ReasonIPUnavailable     = reasons.IPUnavailable
	ReasonIPv4Only          = reasons.IPv4Only
	ReasonManualChange      = reasons.LoadBalancerManualChange
	ReasonNameTaken         = reasons.NameTaken
	ReasonNoHosts           = reasons.UnAvailableLoadBalancer
	ReasonNoRule            = reasons.NoForwardingRule
	ReasonNoTags            = reasons.NoFirewallTag
	ReasonOptionsIgnored    = reasons.ILBOptionsIgnored
	ReasonQuota             = reasons.QuotaExceeded
	ReasonUnsupported       = reasons.Unsupported
	ReasonWaiting           = reasons.Waiting
)

const (
	// A wait is reported after longestFailingRead if a read fails, and otherwise after longestWait.
	longestFailingRead, longestWait = 15 * time.Second, 45 * time.Second
	// longestFirstRead is for a new leader's slow reads of what is most likely
	// in order. To report those sooner would make each restart write to every Service.
	longestFirstRead = 5 * time.Minute
)

// Problem is something that a Service's owner should know.
type Problem struct{ Reason, Message string }

func (p Problem) Error() string { return p.Message }

func problemf(reason, format string, args ...any) Problem {
	return Problem{reason, fmt.Sprintf(format, args...)}
}

func problemOf(err error) Problem {
	if problem, ok := errors.AsType[Problem](err); ok {
		return problem
	}
	if errors.Is(err, gce.ErrQuota) {
		return Problem{ReasonQuota, err.Error()}
	}
	return Problem{ReasonGCEError, err.Error()}
}

// waiting ends a pass that will be repeated when it can go on.
type waiting struct {
	on string
	// reading means that on is being read. readErr is set if that fails.
	reading bool
	readErr error
}

func (w waiting) Error() string {
	switch {
	case w.readErr != nil:
		return fmt.Sprintf("cannot read %s: %v", w.on, w.readErr)
	case w.reading:
		return "waiting for a read of " + w.on
	default:
		return "waiting for " + w.on
	}
}

func waitingFor(format string, args ...any) error { return waiting{on: fmt.Sprintf(format, args...)} }

// noteProblem sets Memory.problem from the way that a pass ended. A wait becomes one by lasting too long.
func (p *planner) noteProblem(err error) {
	p.Blocked = err
	m := &p.Memory
	w, waits := errors.AsType[waiting](err)
	if !waits {
		m.stalledSince, m.problem = time.Time{}, Problem{}
		if err != nil {
			m.problem = problemOf(err)
		}
		return
	}
	if m.stalledSince.IsZero() {
		m.stalledSince = p.now
	}
	limit, reason := longestWait, ReasonWaiting
	if w.readErr != nil {
		limit, reason = longestFailingRead, ReasonGCEError
	} else if w.reading && m.cause == "" && !m.changing {
		limit = longestFirstRead
	}
	if due := m.stalledSince.Add(limit); p.now.Before(due) {
		p.ReportAt = due
	} else if w.readErr != nil || m.problem.Reason == "" || m.problem.Reason == ReasonWaiting {
		// A retry that takes long is best explained by the failure before it, which so stays.
		m.problem = Problem{reason, w.Error()}
	}
}

// Unclaimed is the Problem of a Service that is left to ingress-gce, which has not taken it up.
func Unclaimed() Problem {
	return Problem{reasons.NoController, "No controller has taken up the Service. It needs --lb-backend-services, or ingress-gce."}
}
