package gce

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"
	"google.golang.org/api/compute/v1"
)

// A wait costs one call for each operation. While many run in one scope, a list of its newest operations
// follows them all. Whatever the lists cannot follow, or not cheaply, is handed back to a wait of its own.

const (
	// maxWaits is how many operations may run in a scope before the next ones are followed by lists.
	maxWaits = 4
	// The time from one list to the next is a fifth of the oldest operation's age, within these limits.
	shortestListGap, longestListGap = 300 * time.Millisecond, 2 * time.Second
	// maxListCost is an operation's share of the lists, in calls, at which a wait would have been as good.
	maxListCost = 0.5
	// maxUnlisted is how many lists may lack an operation, as they do when others' operations crowd it out.
	maxUnlisted = 2
	// After a list has been refused, only waits are used for listsRefusedFor.
	listsRefusedFor = 10 * time.Minute
)

// operationWatch holds the operations that callers are waiting for.
type operationWatch struct {
	mu      sync.Mutex
	byScope map[Scope]*watchedScope
}

type watchedScope struct {
	// running counts all operations, and listed holds by name those that lists follow.
	running int
	listed  map[string]*listedOperation
	// stopListing is set while the lists are being made.
	stopListing  context.CancelFunc
	refusedUntil time.Time
}

type listedOperation struct {
	since    time.Time
	cost     float64
	unlisted int
	ended    chan *compute.Operation
}

// follow returns a channel that yields the operation once a list shows that it has ended. If the channel is
// closed empty, the caller must wait for the operation itself. It calls leave when it no longer cares.
func (c *Client) follow(ctx context.Context, scope Scope, name string) (ended <-chan *compute.Operation, leave func()) {
	w := c.operations
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.byScope[scope]
	if s == nil {
		s = &watchedScope{listed: map[string]*listedOperation{}}
		w.byScope[scope] = s
	}
	s.running++
	op := &listedOperation{since: time.Now(), ended: make(chan *compute.Operation, 1)}
	worthListing := s.running > maxWaits || s.stopListing != nil
	if !worthListing || s.listed[name] != nil || time.Now().Before(s.refusedUntil) {
		close(op.ended)
	} else {
		s.listed[name] = op
	}
	if len(s.listed) > 0 && s.stopListing == nil {
		// The lists serve all callers, so they must outlast the one that starts them.
		var listing context.Context
		listing, s.stopListing = context.WithCancel(context.WithoutCancel(ctx))
		go c.listWhileFollowed(WithCaller(listing, "operations", Normal), scope, s)
	}
	return op.ended, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		s.running--
		if s.listed[name] == op {
			s.release(name)
		}
	}
}

// listWhileFollowed ends with ctx, which is cancelled when no operation is left to it.
func (c *Client) listWhileFollowed(ctx context.Context, scope Scope, s *watchedScope) {
	locked := func(f func()) {
		c.operations.mu.Lock()
		defer c.operations.mu.Unlock()
		if ctx.Err() == nil {
			f()
		}
	}
	for gap := shortestListGap; sleep(ctx, gap) == nil; {
		var names []string
		locked(func() { names, gap = s.beginList() })
		if len(names) == 0 {
			return
		}
		began := time.Now()
		found, err := c.findOperations(ctx, scope, names)
		gap -= time.Since(began)
		if err != nil && ctx.Err() == nil {
			c.log.Debug("Listing operations failed; waiting for each instead", zap.Error(err))
		}
		locked(func() { s.endList(names, found, err) })
	}
}

// The methods below need the watch's lock.

// beginList returns the operations to look for, and the time until the next list.
func (s *watchedScope) beginList() (names []string, gap time.Duration) {
	share := 1 / float64(len(s.listed))
	for name, op := range s.listed {
		op.cost += share
		if op.cost > maxListCost {
			s.release(name)
			continue
		}
		names, gap = append(names, name), max(gap, time.Since(op.since)/5)
	}
	return names, min(max(gap, shortestListGap), longestListGap)
}

func (s *watchedScope) endList(names []string, found map[string]*compute.Operation, err error) {
	if errors.Is(err, ErrForbidden) {
		s.refusedUntil = time.Now().Add(listsRefusedFor)
	}
	for _, name := range names {
		switch op, state := s.listed[name], found[name]; {
		case op == nil:
		case state != nil && state.Status == "DONE":
			op.ended <- state
			s.release(name)
		case state == nil:
			op.unlisted++
			if err != nil || op.unlisted >= maxUnlisted {
				s.release(name)
			}
		}
	}
}

func (s *watchedScope) release(name string) {
	close(s.listed[name].ended)
	delete(s.listed, name)
	if len(s.listed) == 0 {
		s.stopListing()
		s.stopListing = nil
	}
}
