package gce

import "time"

// learnedQuotaLifetime is how long we keep to a quota that we have hit. After that we try the full budget again,
// in case the quota has been raised.
const learnedQuotaLifetime = 30 * time.Minute

// window holds the times of the last minute's calls, in order.
type window []time.Time

func (w window) asOf(now time.Time) window {
	for len(w) > 0 && now.Sub(w[0]) >= budgetWindow {
		w = w[1:]
	}
	return w
}

// nextFreeAt returns when there will be fewer than limit calls in the window.
func (w window) nextFreeAt(limit int) time.Time {
	if over := len(w) - limit; over >= 0 {
		return w[over].Add(budgetWindow)
	}
	return time.Time{}
}

// learnedQuota estimates GCE's real quota when GCE throttles us before our budget is spent. Throttling stops
// urgent calls too. So while urgent calls are being made, the others may use only a quarter of the estimate.
type learnedQuota struct {
	// count is the number of calls that GCE has accepted in this minute of the clock. GCE refills its quotas on
	// the minute.
	minute time.Time
	count  int

	// allowance is how many calls a minute may be made that are not urgent. It lapses at until.
	allowance  int
	until      time.Time
	lastUrgent time.Time
	others     window
}

func (s *learnedQuota) countAt(now time.Time) int {
	if minute := now.Truncate(budgetWindow); !minute.Equal(s.minute) {
		s.minute, s.count = minute, 0
	}
	return s.count
}

func (s *learnedQuota) accepted(now time.Time) { s.count = s.countAt(now) + 1 }

// throttled sets the allowance from the calls that GCE accepted in this minute. It is at least a twentieth of the
// budget, because another client may have used up the quota.
func (s *learnedQuota) throttled(now time.Time, budget int) {
	s.allowance, s.until = max(s.countAt(now)/4, budget/20, 1), now.Add(learnedQuotaLifetime)
}

func (s *learnedQuota) admitted(priority Priority, now time.Time) {
	if priority == Urgent {
		s.lastUrgent = now
	} else {
		s.others = append(s.others.asOf(now), now)
	}
}

// nextFreeAt returns when the next call that is not urgent may go.
func (s *learnedQuota) nextFreeAt(now time.Time) time.Time {
	if now.After(s.until) || now.Sub(s.lastUrgent) > budgetWindow {
		return time.Time{}
	}
	return s.others.nextFreeAt(s.allowance)
}
