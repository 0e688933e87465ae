package election

import (
	"context"
	"net/http/httptrace"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
)

// fence blocks our requests while another replica may hold the Lease. When a frozen
// leader resumes, client-go needs two round trips to learn that the Lease is lost.
// Without the fence, the workers would write during that time.
type fence struct {
	// maxAge is how long the fence stays open after a renewal was sent. It is less than the Lease's duration.
	maxAge time.Duration

	mu      sync.Mutex
	changed *sync.Cond
	renewed time.Time
}

func newFence(maxAge time.Duration) *fence {
	f := &fence{maxAge: maxAge}
	f.changed = sync.NewCond(&f.mu)
	return f
}

func (f *fence) renew(sent time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.renewed = sent
	f.changed.Broadcast()
}

func (f *fence) close() { f.renew(time.Time{}) }

// wait blocks until there is a recent renewal. If none comes, the process is about to exit.
func (f *fence) wait() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for !f.open() {
		f.changed.Wait()
	}
}

// open reports whether the last renewal is recent enough. The caller holds mu.
func (f *fence) open() bool {
	// The monotonic clock stands still in a suspended machine, and the wall clock can be set back,
	// so take the greater of the two ages.
	return max(time.Since(f.renewed), time.Since(f.renewed.Round(0))) < f.maxAge
}

// guard fences every HTTP request that is made under the returned context, by
// any client. GotConn comes after all other waits: for a rate limit, a token, a dial.
func (f *fence) guard(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { f.wait() }})
}

// FenceEvents blocks Events while the fence is closed. They need a wrapper of their own,
// because the recorder does not send them under the leader's context.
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
	s.fence.wait()
	return s.sink.Create(event)
}

func (s fencedSink) Update(event *corev1.Event) (*corev1.Event, error) {
	s.fence.wait()
	return s.sink.Update(event)
}

func (s fencedSink) Patch(event *corev1.Event, patch []byte) (*corev1.Event, error) {
	s.fence.wait()
	return s.sink.Patch(event, patch)
}
