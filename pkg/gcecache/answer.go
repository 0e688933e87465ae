package gcecache

import (
	"errors"
	"time"
)

// ErrSlow is the error of an answer whose read is taking long, but has not failed.
var ErrSlow = errors.New("GCE is slow to answer")

// Failed reports whether the error of an answer means that its read has failed, and is not merely slow.
func Failed(err error) bool { return err != nil && !errors.Is(err, ErrSlow) }

// State is what the cache knows of a name.
type State int

// The three answers.
const (
	// Unknown means that no successful read is recent enough. The cache has scheduled one.
	Unknown State = iota
	// Absent means that a get returned 404, or that a complete list that selected the name did not have it.
	Absent
	Present
)

// Answer is the cache's reply for one name.
type Answer[V any] struct {
	State State
	// Value is set when Present. It must not be modified.
	Value V
	// AsOf is when the read behind the answer began.
	AsOf time.Time
	// Err may say why the answer is Unknown: the shard's reads are failing or slow.
	Err error
	// Writing means that an operation which no caller awaits, such as an earlier leader's, is changing the
	// resource. The reader is woken when it has ended. Only View.Resource and View.ManagedGroup set Writing and
	// UnseenWrite.
	Writing bool
	// UnseenWrite is set while a write may be running that the cache cannot follow, because it cannot list
	// operations. It is the time at which that write may have been sent: when a reply was lost, or else when the
	// cache started. It is zero once the resource has been read LongestWrite or more after that time (15 minutes
	// for a managed group).
	UnseenWrite time.Time
}

// Search is the cache's reply for a name whose zone is not known.
type Search[V any] struct {
	Found []V
	// Pending means that a healthy zone has yet to answer.
	Pending bool
	// Err means that a zone has not answered because it is failing or slow.
	Err error
	// Outage classifies those zones. If there are several, it is the greatest of their values.
	Outage Outage
}

// Complete reports whether every zone has answered, so that Found is all there is.
func (s Search[V]) Complete() bool { return !s.Pending && s.Err == nil }
