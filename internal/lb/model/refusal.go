package model

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// A replacement that failed after its trial rule had passed has cost traffic, and another attempt would
// cost more. So it is tried again only where there is reason to think that its cause has gone:
//
//   - GCE refused the old rules or a new trial rule too. The next trial that passes shows that this is over.
//   - GCE did not refuse, but kept failing. That gets one more attempt, after faultRetry.

const faultRetry = 10 * time.Minute

// recordRefusal takes the lasting failures, if any, of the goal's rules and of the old ones.
func (p *servicePlanner) recordRefusal(goalErr, oldErr error) {
	r := &p.record.Refusal
	if goalErr != nil && !p.record.refused() {
		problem := problemOf(goalErr)
		*r = refusal{Reason: problem.Reason, Message: fmt.Sprintf("%.1000s", problem.Message)}
		switch {
		case errors.Is(goalErr, gce.ErrInvalid), !isRefusal(goalErr) && p.record.Retried:
			r.Final = true
		case !isRefusal(goalErr):
			r.retryFrom(p.now.Add(faultRetry))
		}
	}
	if p.record.refused() && isRefusal(oldErr) && r.undecided() {
		r.retryFrom(p.now)
	}
}

func (r *refusal) retryFrom(at time.Time) { r.RetryAt = at.UTC().Truncate(time.Second) }

func (r *refusal) undecided() bool { return !r.Final && r.RetryAt.IsZero() }

// standingRefusal returns the recorded refusal of the goal, unless the goal is to be tried now.
func (p *servicePlanner) standingRefusal() error {
	if !slices.Equal(p.record.Goal, fingerprints(p.goal)) {
		p.record.endReplacement()
	}
	r, advice := &p.record.Refusal, "To have it tried again, undo the change and make it again"
	switch {
	case !p.record.refused():
		return nil
	case r.RetryAt.IsZero():
		// A new trial rule has passed, so no trial can tell when the cause has gone.
		r.Final = r.Final || (r.Testing && p.trial != nil)
	case p.now.Before(r.RetryAt):
		p.requeueAt(r.RetryAt)
		advice = "It is tried once more at " + r.RetryAt.Format(time.RFC3339)
	default:
		*r, p.record.Retried = refusal{}, true
		return nil
	}
	return problemf(r.Reason, "%s; what was there before has been restored. %s", r.Message, advice)
}

// testRefusal inserts a new trial rule, to learn whether the cause of the refusal shows in that.
func (p *servicePlanner) testRefusal(trial Step) {
	r := &p.record.Refusal
	if !r.undecided() {
		return
	}
	r.Testing = true
	if isRefusal(p.insertTrial(trial)) {
		r.retryFrom(p.now)
		p.requeueAt(p.now)
	}
}
