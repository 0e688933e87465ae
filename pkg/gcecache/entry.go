package gcecache

import (
	"slices"
	"time"
)

// revision orders a shard's events: a read takes one as it begins, a write as it ends.
type revision uint64

// stamp says when something was learnt.
type stamp struct {
	revision revision
	asOf     time.Time
}

// entry is what a shard knows of one name, and who wants to know.
type entry[V any] struct {
	state State
	value V
	stamp
	// firstSeen is when the name last turned up.
	firstSeen time.Time
	// doubted is when we last had a hint that the entry is out of date.
	doubted time.Time
	writes  writeState
	claims  []*claim
}

// need is what a reader asks of an answer.
type need struct {
	// since rejects an answer whose read began earlier; absentSince only an absence.
	since, absentSince time.Time
	// expected makes an absence a surprise: it must be newer than the claim, and
	// it is checked again with backoff.
	expected bool
	// fresh rejects any answer whose read began before the claim.
	fresh bool
	// searching means that this zone is a guess, so it is not polled for the name.
	searching bool
}

// claim is one reader's standing interest in a name.
type claim struct {
	need
	reader  *reader
	created time.Time
	// waiting means that the reader was told Unknown, or has yet to hear of a change.
	waiting bool
}

// forget makes the entry Unknown, so that it is read again.
func (e *entry[V]) forget() {
	var none V
	e.value, e.state = none, Unknown
}

// inUse reports whether dropping the entry would lose a reader, or a write that may yet show.
func (e *entry[V]) inUse() bool { return len(e.claims) > 0 || e.writes.unsettled() }

func (e *entry[V]) claimOf(r *reader) *claim {
	if i := slices.IndexFunc(e.claims, func(c *claim) bool { return c.reader == r }); i >= 0 {
		return e.claims[i]
	}
	c := &claim{reader: r, created: time.Now()}
	e.claims = append(e.claims, c)
	return c
}

// satisfies reports whether the entry is an answer that the claim accepts.
func (e *entry[V]) satisfies(c *claim, trust time.Duration) bool {
	if e.state == Unknown || e.asOf.Before(c.since) || e.asOf.Before(c.created.Add(-trust)) {
		return false
	}
	if c.fresh && e.asOf.Before(c.created) {
		return false
	}
	staleAbsence := e.asOf.Before(c.absentSince) || (c.expected && e.asOf.Before(c.created))
	return e.state == Present || !staleAbsence
}

// nextLook returns when the name should be read again, apart from any refresh.
func (e *entry[V]) nextLook(trust time.Duration) (at time.Time, wanted bool) {
	for _, c := range e.claims {
		if !e.satisfies(c, trust) || e.asOf.Before(e.doubted) {
			return time.Time{}, true
		}
		if c.expected && e.state == Absent {
			// Waiting as long as it has been missing doubles the gap each time.
			retry := e.asOf.Add(min(max(e.asOf.Sub(c.created), pace), trust))
			if !wanted || retry.Before(at) {
				at, wanted = retry, true
			}
		}
	}
	return at, wanted
}

// located reports whether a reader knows, or has found, the name to be in this shard.
func (e *entry[V]) located() bool {
	return slices.ContainsFunc(e.claims, func(c *claim) bool { return !c.searching || e.state == Present })
}

// knownMissing reports whether a read made for a current reader failed to find the name.
func (e *entry[V]) knownMissing() bool {
	return e.state == Absent && slices.ContainsFunc(e.claims, func(c *claim) bool { return !e.asOf.Before(c.created) })
}
