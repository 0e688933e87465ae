package election

import (
	"context"
	"net/http/httptrace"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
)

// fence holds requests back while the Lease may be another's. A leader that
// was frozen needs two round trips to learn that it has lost, and its workers
// would not wait for them.
type fence struct {
	// trust is how long a renewal counts, from when it was sent. It is less than the Lease's duration.
	trust time.Duration

	mu      sync.Mutex
	changed *sync.Cond
	renewed time.Time
}

func newFence(trust time.Duration) *fence {
	f := &fence{trust: trust}
	f.changed = sync.NewCond(&f.mu)
	return f
}

func (f *fence) renew(sent time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.renewed = sent
	f.changed.Broadcast()
}

func (f *fence) shut() { f.renew(time.Time{}) }

// pass waits for a recent renewal. If none comes, the process is about to exit.
func (f *fence) pass() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for !f.open() {
		f.changed.Wait()
	}
}

// open reports whether the last renewal still counts. The caller holds mu.
func (f *fence) open() bool {
	// The monotonic clock stands still in a suspended machine, and the wall clock can be set back.
	return max(time.Since(f.renewed), time.Since(f.renewed.Round(0))) < f.trust
}

// around fences every HTTP request that is made under the returned context, by
// any client. GotConn comes after all other waits: for a rate limit, a token, a dial.
func (f *fence) around(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { f.pass() }})
}

// FenceEvents lets Events out only while this replica is sure of the Lease. They are sent under no context of the term.
func (e *Elector) FenceEvents(sink record.EventSink) record.EventSink {
	if !e.enabled {
		return sink
	}
	return fencedSink{sink, e.lock.fence}
}

type fencedSink struct {
	sink  record.EventSink
	fence *fence
}

func (s fencedSink) Create(event *corev1.Event) (*corev1.Event, error) {
	s.fence.pass()
	return s.sink.Create(event)
}

func (s fencedSink) Update(event *corev1.Event) (*corev1.Event, error) {
	s.fence.pass()
	return s.sink.Update(event)
}

func (s fencedSink) Patch(event *corev1.Event, patch []byte) (*corev1.Event, error) {
	s.fence.pass()
	return s.sink.Patch(event, patch)
}
