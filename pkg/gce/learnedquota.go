package gce

import "time"

const (
	// shortestExhaustion is how long throttling must last to teach us anything. A shorter spell held nothing up for long.
	shortestExhaustion = 10 * time.Second
	// A quota that we exhaust again within relapseTime of going back to full speed is kept to for lowQuotaLifetime.
	// After that we try the full budget again, in case the quota has been raised.
	relapseTime      = 2 * time.Minute
	lowQuotaLifetime = 5 * time.Minute
)

// nextRefill returns the next full minute of the clock, at which GCE refills its quotas.
func nextRefill(now time.Time) time.Time { return now.Truncate(budgetWindow).Add(budgetWindow) }

// learnedQuota estimates GCE's real quota when GCE throttles us before our budget is spent. Throttling stops
// urgent calls too. So in the next minute, if urgent calls are being made, the others may use only a quarter of
// the estimate.
type learnedQuota struct {
	// minute counts the calls until its refill.
	minute minuteCounts
	// throttledAt is when the present throttling began, and estimate is how many calls GCE had accepted in that minute.
	throttledAt time.Time
	estimate    int

	// allowance is how many calls a minute may be made that are not urgent. It lapses at until.
	allowance  int
	until      time.Time
	lastUrgent time.Time
}

type minuteCounts struct {
	refill            time.Time
	accepted, routine int
}

func (q *learnedQuota) countsAt(now time.Time) *minuteCounts {
	if refill := nextRefill(now); !refill.Equal(q.minute.refill) {
		q.minute = minuteCounts{refill: refill}
	}
	return &q.minute
}

func (q *learnedQuota) admitted(priority Priority, now time.Time) {
	if priority == Urgent {
		q.lastUrgent = now
	} else {
		q.countsAt(now).routine++
	}
}

func (q *learnedQuota) accepted(now time.Time) { q.countsAt(now).accepted++ }

func (q *learnedQuota) throttled(now time.Time) {
	if q.throttledAt.IsZero() {
		q.throttledAt, q.estimate = now, q.countsAt(now).accepted
	}
}

// recovered draws the lesson from throttling that has just ended.
func (q *learnedQuota) recovered(now time.Time, budget int) {
	began := q.throttledAt
	q.throttledAt = time.Time{}
	// A quota that is spent stays so until it is refilled.
	if now.Before(nextRefill(began)) || now.Sub(began) < shortestExhaustion {
		return
	}
	// If GCE accepted few of our calls, another client used the quota up, and slowing down would not help.
	few := max(budget/20, 1)
	relapse := q.estimate > few && began.Before(q.until.Add(relapseTime))
	q.allowance, q.until = max(q.estimate/4, few), nextRefill(now)
	if relapse {
		q.until = now.Truncate(budgetWindow).Add(lowQuotaLifetime)
	}
}

// nextFreeAt returns when the next call that is not urgent may go.
func (q *learnedQuota) nextFreeAt(now time.Time) time.Time {
	if !now.Before(q.until) || now.Sub(q.lastUrgent) > budgetWindow || q.countsAt(now).routine < q.allowance {
		return time.Time{}
	}
	return nextRefill(now)
}
