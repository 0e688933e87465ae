package gcecache

import (
	"slices"
	"time"
)

// revision orders a shard's reads and writes, so that an older result never replaces a newer one. A read takes its
// revision when it begins, and a write when it ends.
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
	// recheckAfter is when something last suggested that the entry is out of date. The entry is still served, but
	// is read again until a read has begun after this time.
	recheckAfter time.Time
	// followUp, if set, has the entry read again for a while after an audit entry.
	followUp *followUp
	// goneAt is when a VM of this name was last seen to go.
	goneAt        time.Time
	writes        writeState
	subscriptions []*subscription
}

// readOptions say which answers a reader accepts.
type readOptions struct {
	// since rejects any answer whose read began earlier. absentSince does the same, but only for Absent.
	since, absentSince time.Time
	// expected means that the reader expects the name to exist. Absent then counts only from a read that began
	// after the subscription, and the name is read again with backoff.
	expected bool
	// fresh rejects any answer whose read began before the subscription.
	fresh bool
	// searching means that the reader does not know the zone, so this zone is not polled for the name unless it is
	// found here.
	searching bool
}

// subscription is one reader's interest in a name. It lasts until a sync of the reader does not read the name.
type subscription struct {
	readOptions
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

// inUse reports whether dropping the entry would lose a reader, or a change that may yet show.
func (e *entry[V]) inUse() bool {
	return len(e.subscriptions) > 0 || e.writes.unsettled() || e.followUp.lastsBeyond(time.Now()) || e.mayComeBack()
}

func (e *entry[V]) subscriptionOf(r *reader) *subscription {
	if i := slices.IndexFunc(e.subscriptions, func(sub *subscription) bool { return sub.reader == r }); i >= 0 {
		return e.subscriptions[i]
	}
	sub := &subscription{reader: r, created: time.Now()}
	e.subscriptions = append(e.subscriptions, sub)
	return sub
}

// satisfies reports whether the entry is an answer that the subscription accepts.
func (s *shard[V]) satisfies(e *entry[V], sub *subscription) bool {
	asOf := s.confirmedAt(e, sub)
	if e.state == Unknown || asOf.Before(sub.since) || asOf.Before(sub.created.Add(-s.maxAge)) {
		return false
	}
	if sub.fresh && asOf.Before(sub.created) {
		return false
	}
	staleAbsence := asOf.Before(sub.absentSince) || (sub.expected && asOf.Before(sub.created))
	return e.state == Present || !staleAbsence
}

// nextRead returns when the name should be read again, apart from any refresh.
func (s *shard[V]) nextRead(name string, e *entry[V]) (at time.Time, wanted bool) {
	if len(e.subscriptions) == 0 && !s.followed(name) {
		return time.Time{}, false
	}
	if e.state == Unknown || e.asOf.Before(e.recheckAfter) {
		return time.Time{}, true
	}
	at, wanted = e.followUp.nextRead(e.asOf)
	for _, sub := range e.subscriptions {
		if !s.satisfies(e, sub) {
			return time.Time{}, true
		}
		if sub.expected && e.state == Absent {
			// Wait for as long as the name has been missing so far, which doubles the interval each time.
			retry := e.asOf.Add(min(max(e.asOf.Sub(sub.created), batchInterval), s.maxAge))
			if !wanted || retry.Before(at) {
				at, wanted = retry, true
			}
		}
	}
	return at, wanted
}

// belongsHere reports whether a reader asked for the name in this very scope, or a search has found it here.
func (e *entry[V]) belongsHere() bool {
	return slices.ContainsFunc(e.subscriptions, func(sub *subscription) bool { return !sub.searching || e.state == Present })
}

// knownMissing reports whether a read made for a current reader failed to find the name.
func (e *entry[V]) knownMissing() bool {
	return e.state == Absent && slices.ContainsFunc(e.subscriptions, func(sub *subscription) bool { return !e.asOf.Before(sub.created) })
}
