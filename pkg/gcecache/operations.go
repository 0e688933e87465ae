package gcecache

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// A write can outlive its caller: the reply is lost, the wait fails, or the leader that sent it stops.
// The cache follows such an operation to its end, and then reads the resource again. It learns of one
// from the write's error or, failing that, from GCE's list of operations.

const (
	// LongestWrite is the time allowed for an operation that cannot be followed.
	LongestWrite = 5 * time.Minute
	// listLag is how long a list may go on lacking a resource whose insert has ended.
	listLag = 15 * time.Second
	// clockSkew is how far GCE's clock may be behind ours.
	clockSkew = time.Second
	// pollInterval is the pause after a failed wait for an operation.
	pollInterval = 5 * time.Second
	// wholeScope is the one name in each shard of the operations table.
	wholeScope = "operations"
)

// writeState is what an entry knows of the writes to its resource.
type writeState struct {
	// createdAt is when its insert ended, if we know of one.
	createdAt time.Time
	// lostAt is when a write of ours last ended without our learning of its operation.
	lostAt time.Time
	// checked means that the entry has been compared with a list of operations that began after lostAt. It starts
	// out false, which is how a new leader comes to list operations.
	checked bool
	// following counts the operations that the cache is waiting for.
	following int32
}

// unsettled reports whether a write may still take effect, or be missing from lists.
func (w *writeState) unsettled() bool {
	return w.following > 0 || time.Since(w.createdAt) < listLag || (!w.checked && time.Since(w.lostAt) < longestResize)
}

// markLost has the operations listed again, to find a write whose operation we do not know.
func (w *writeState) markLost() { w.lostAt, w.checked = time.Now(), false }

// operationList holds a scope's recent operations by target. It is nil if we may not list them.
type operationList map[gce.Ref][]gce.Operation

func (c *Cache) listOperations(ctx context.Context, scope gce.Scope, _ gce.Selector) (gce.Listing[operationList], error) {
	recent, err := c.client.ListRecentOperations(ctx, scope)
	byTarget := operationList{}
	for _, op := range recent {
		byTarget[op.Target] = append(byTarget[op.Target], op)
	}
	if errors.Is(err, gce.ErrForbidden) {
		c.log.Warn("Operations cannot be listed, so a deletion soon after a takeover waits instead. "+
			"Grant the permission to avoid that", zap.Duration("wait", LongestWrite), zap.Error(err))
		byTarget, err = nil, nil
	}
	return gce.Listing[operationList]{Items: map[string]operationList{wholeScope: byTarget}, Calls: 1}, err
}

// readWithOperations is read, with what is known of the writes that no caller awaits.
// longest is the time allowed for an operation that cannot be followed.
func (t *table[V]) readWithOperations(v *View, ref gce.Ref, since time.Time, longest time.Duration) Answer[V] {
	s := t.shard(ref.Scope)
	// The order matters. If another reader checked the operations between these two
	// lines, the other order would pass off an answer from before that check as checked.
	writes := s.writeState(ref.Name)
	answer := t.read(v, ref.Key, readOptions{since: since})
	if writes.checked || Failed(answer.Err) {
		return answer
	}
	// A reader has one subscription to the operations of a scope, and each read replaces its options. So keep the
	// latest time that any of its resources has needed.
	if writes.lostAt.After(v.operationsSince[ref.Scope]) {
		if v.operationsSince == nil {
			v.operationsSince = map[gce.Scope]time.Time{}
		}
		v.operationsSince[ref.Scope] = writes.lostAt
	}
	list := v.cache.operations.read(v, ref.Scope.Key(wholeScope), readOptions{since: v.operationsSince[ref.Scope]})
	switch {
	case answer.State == Unknown:
		return answer
	case list.State == Unknown && !Failed(list.Err):
		return Answer[V]{Err: list.Err}
	case list.Value == nil:
		sent := cmp.Or(writes.lostAt, v.cache.loops.startedAt())
		if answer.AsOf.Before(sent.Add(longest)) {
			answer.UnseenWrite = sent
		}
		return answer
	default:
		return s.applyOperations(ref.Name, list.Value[ref], writes.lostAt, answer)
	}
}

func (s *shard[V]) writeState(name string) writeState {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[name]; e != nil {
		return e.writes
	}
	return writeState{}
}

func (s *shard[V]) noteCreated(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entry(name).writes.createdAt = time.Now()
}

// applyOperations takes a resource's operations, newest first, and follows those that still run. If one ended too
// recently for the answer to show its effect, it has the resource read again and returns Unknown.
func (s *shard[V]) applyOperations(name string, operations []gce.Operation, lostAt time.Time, answer Answer[V]) Answer[V] {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entry(name)
	e.writes.checked = e.writes.lostAt.Equal(lostAt)
	outdated, deletedSince := false, false
	for _, op := range operations {
		if op.Ended.IsZero() {
			s.followOperation(name, op.Key)
		}
		if op.Created && !deletedSince {
			if op.Ended.After(e.writes.createdAt) {
				e.writes.createdAt = op.Ended
			}
			outdated = outdated || (answer.State == Absent && answer.AsOf.Before(op.Ended.Add(listLag)))
		}
		outdated = outdated || op.Ended.Add(clockSkew).After(answer.AsOf)
		deletedSince = deletedSince || op.Deleted
	}
	if outdated {
		s.change(name, (*entry[V]).forget)
		return Answer[V]{}
	}
	answer.Writing = answer.Writing || e.writes.following > 0
	return answer
}

// noteUnknownOutcome follows a failed write that may still take effect. It needs the lock.
func (s *shard[V]) noteUnknownOutcome(name string, err error) {
	unknown, found := errors.AsType[*gce.UnknownOutcome](err)
	switch {
	case found && unknown.Operation != nil:
		s.followOperation(name, unknown.Operation.Key)
	case found, errors.Is(err, gce.ErrAlreadyExists):
		// The name may be taken by an insert that is still running.
		s.entry(name).writes.markLost()
	}
}

// followOperation has the resource read again when the operation has ended. It needs the lock.
func (s *shard[V]) followOperation(name string, operation gce.Key) {
	s.entry(name).writes.following++
	s.cache.loops.add(func(ctx context.Context) {
		ended, err := s.cache.awaitOperation(gce.WithCaller(ctx, "cache-operation", gce.Normal), operation)
		s.storeWrite(name, func(e *entry[V]) {
			e.forget()
			e.writes.following--
			switch {
			case err != nil:
				e.writes.markLost()
			case ended.Created:
				e.writes.createdAt = time.Now()
			case ended.Deleted:
				e.writes.createdAt = time.Time{}
			}
		})
	})
}

// awaitOperation retries a wait that finds GCE unavailable, for up to LongestWrite. It pauses before it
// returns any error, because a list of operations may then find this one running and have us wait again.
func (c *Cache) awaitOperation(ctx context.Context, operation gce.Key) (gce.Operation, error) {
	deadline := time.Now().Add(LongestWrite)
	for {
		ended, err := c.client.AwaitOperation(ctx, operation)
		if err == nil || !sleep(ctx, pollInterval) || !errors.Is(err, gce.ErrUnavailable) || time.Now().After(deadline) {
			return ended, err
		}
	}
}
