package testbed

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

// StallWatches keeps news of a resource, such as "nodes", from the informers of every process for a while.
func (b *Bed) StallWatches(resource string, d time.Duration) { b.api.stalls.set(resource, d) }

// stalls holds, by resource, until when watches bring nothing.
type stalls struct {
	mu    sync.Mutex
	until map[string]time.Time
}

func newStalls() *stalls { return &stalls{until: map[string]time.Time{}} }

func (s *stalls) set(resource string, d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.until[resource] = time.Now().Add(d)
}

func (s *stalls) await(resource string, stopped <-chan struct{}) {
	s.mu.Lock()
	left := time.Until(s.until[resource])
	s.mu.Unlock()
	if left > 0 {
		select {
		case <-time.After(left):
		case <-stopped:
		}
	}
}

// stallable holds back each event of a watch for as long as any of the stalls lasts.
func stallable(resource string, source watch.Interface, all ...*stalls) watch.Interface {
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)
	go func() {
		defer source.Stop()
		for {
			select {
			case event := <-source.ResultChan():
				for _, s := range all {
					s.await(resource, proxy.StopChan())
				}
				select {
				case events <- event:
				case <-proxy.StopChan():
					return
				}
			case <-proxy.StopChan():
				return
			}
		}
	}()
	return proxy
}
