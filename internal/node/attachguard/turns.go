package attachguard

import (
	"context"
	"sync"
)

// turns queues a replica's requests by Node, so that they do not spoil each other's swaps.
type turns struct {
	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	turn    chan struct{}
	members int
}

func newTurns() *turns { return &turns{queues: map[string]*queue{}} }

func (t *turns) take(ctx context.Context, node string) (release func(), err error) {
	q := t.join(node)
	select {
	case q.turn <- struct{}{}:
		return func() {
			<-q.turn
			t.leave(node)
		}, nil
	case <-ctx.Done():
		t.leave(node)
		return nil, ctx.Err()
	}
}

func (t *turns) join(node string) *queue {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues[node] == nil {
		t.queues[node] = &queue{turn: make(chan struct{}, 1)}
	}
	t.queues[node].members++
	return t.queues[node]
}

func (t *turns) leave(node string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queues[node].members--; t.queues[node].members == 0 {
		delete(t.queues, node)
	}
}
