package nodegroups

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

const (
	firstBackoff   = 30 * time.Second
	longestBackoff = 10 * time.Minute
	// maxClashes is how many times in a row a name may turn out to be taken before that counts as a failure.
	maxClashes = 10
)

func (p *plan) updateBackoff(o observed, failed []member) {
	if old := p.status.Backoff; old != nil && o.Generation != o.Status.ObservedGeneration {
		// A change of the spec ends the wait.
		p.status.Backoff = new(*old)
		p.status.Backoff.Until = metav1.NewTime(o.now.Truncate(time.Second))
	}
	if o.memory.clashes < maxClashes {
		failed = slices.DeleteFunc(slices.Clone(failed), func(m member) bool { return m.Failure.NameTaken() })
	}
	switch {
	case len(failed) > 0:
		p.backOff(o, failureOf(failed))
	case p.status.Replicas >= o.Spec.Replicas:
		p.status.Backoff = nil
	case o.memory.createFailure != readiness{} && !o.createApplied():
		p.backOff(o, o.memory.createFailure)
	}
}

func (p *plan) backingOff(o observed) bool {
	return p.status.Backoff != nil && o.now.Before(p.status.Backoff.Until.Time)
}

// backOff starts a wait, twice as long as the last. A failure during a wait only updates its reason.
func (p *plan) backOff(o observed, why readiness) {
	if p.backingOff(o) {
		if waiting := *p.status.Backoff; waiting.Reason != why.reason {
			waiting.Reason, waiting.Message = why.reason, why.message
			p.status.Backoff = &waiting
		}
		return
	}
	var failures int32
	if p.status.Backoff != nil {
		failures = max(p.status.Backoff.Failures, 0)
	}
	until := metav1.NewTime(o.now.Add(delayAfter(failures)).Truncate(time.Second))
	p.status.Backoff = &v1alpha1.Backoff{Reason: why.reason, Message: why.message, Failures: failures + 1, Until: until}
}

// delayAfter replays the backoff, since only the count of earlier failures is stored.
func delayAfter(failures int32) time.Duration {
	backoff := wait.Backoff{Duration: firstBackoff, Factor: 2, Cap: longestBackoff, Steps: int(failures)}
	for backoff.Steps > 0 {
		backoff.Step()
	}
	return backoff.Duration
}

func failureOf(failed []member) readiness {
	first, reason := failed[0], reasons.CreationFailed
	if first.Failure.Stockout() {
		reason = reasons.Stockout
	} else if first.Failure.Quota() {
		reason = reasons.QuotaExceeded
	}
	return readiness{reason, fmt.Sprintf("GCE could not create %d of the VMs. %s: %s (%s)",
		len(failed), first.Name, first.Failure.Message, first.Failure.Code)}
}
