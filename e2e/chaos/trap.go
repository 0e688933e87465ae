package main

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

const (
	quickOperation = 300 * time.Millisecond
	// slowOperation outlasts a failover.
	slowOperation = 10 * time.Second
)

// trap times a fault for when an IP is most at risk: its forwarding rule is
// being deleted, and the one that replaces it does not exist yet. That
// operation, and any that begin just after it, are slow. The deletion of a
// trial rule does not spring it, since no traffic depends on that.
type trap struct {
	gce *emulator.Remote

	mu     sync.Mutex
	rule   string // empty unless the trap is set
	sprung time.Time
	err    error
}

func (t *trap) set(lb *harness.LoadBalancer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rule, t.err = lb.Name, errors.New("the leader has not deleted the forwarding rule of "+lb.Service)
}

func (t *trap) beforeWrite(r *http.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rule != "" && r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/forwardingRules/"+t.rule) {
		t.rule, t.sprung, t.err = "", time.Now(), t.operationsTake(r.Context(), slowOperation)
	}
}

// await returns once the slow operation has begun, and makes later ones quick again.
func (t *trap) await(ctx context.Context) error {
	const timeToAccept = 300 * time.Millisecond
	return inTurn(
		func() error { return harness.Eventually(ctx, t.hasSprung) },
		func() error { return harness.Sleep(ctx, timeToAccept) },
		func() error { return t.operationsTake(ctx, quickOperation) },
	)
}

func (t *trap) hasSprung(context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

func (t *trap) operationEnds() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sprung.Add(slowOperation)
}

// outlast waits for every slow operation to take effect.
func (t *trap) outlast(ctx context.Context) error {
	return harness.Sleep(ctx, time.Until(t.operationEnds().Add(time.Second)))
}

func (t *trap) operationsTake(ctx context.Context, d time.Duration) error {
	return t.gce.SetLatency(ctx, emulator.Latency{Base: 10 * time.Millisecond, Operation: d})
}
