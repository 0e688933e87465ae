package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

const pollInterval = 100 * time.Millisecond

// rehearsal runs the controllers until they have done all that they can.
//
// They are idle when no queue has work, no read is pending and no step runs. No timer is waited
// out: whenever they are idle, each item that has one is synced at once. If the timer was only
// there to gather changes or to poll, the item then goes on. If it needs the time to pass, it sets
// the timer again. The rehearsal ends when a round of such syncs has changed nothing.
type rehearsal struct {
	env  controllers.Env
	work *activity
	kube *kubeCopy
	gce  *gce.Rehearsal
	// starting counts the controllers whose queues do not run yet.
	starting atomic.Int64
}

// run returns once the controllers have stopped.
func (r *rehearsal) run(ctx context.Context, all []Controller) remainder {
	// The informers outlast the controllers, which could not start on stopped ones.
	over := make(chan struct{})
	defer r.env.Informers.Shutdown()
	defer close(over)
	r.env.Informers.Start(over)
	r.env.Informers.WaitForCacheSync(ctx.Done())

	ctx, stop := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		r.env.Cache.Run(ctx)
		return nil
	})
	for _, c := range all {
		r.starting.Add(1)
		started := sync.OnceFunc(func() { r.starting.Add(-1) })
		group.Go(func() error {
			defer started()
			return c.Run(runner.WithStarted(ctx, started))
		})
	}

	var unfinished []string
	if !r.finish(ctx) {
		unfinished = []string{"the controllers were not at rest within --timeout"}
	}
	left := r.work.remainder()
	left.unfinished = slices.Concat(unfinished, r.unansweredReads(), left.unfinished)
	stop()
	if err := group.Wait(); err != nil && !errors.Is(err, ctx.Err()) {
		return remainder{unfinished: []string{"a controller stopped: " + err.Error()}}
	}
	return left
}

// finish reports false if ctx ends first.
func (r *rehearsal) finish(ctx context.Context) bool {
	for r.awaitIdle(ctx) {
		if !r.work.fireTimers(r.updates()) {
			return true
		}
	}
	return false
}

// updates grows with each change to the copy of Kubernetes or of GCE.
func (r *rehearsal) updates() int { return int(r.kube.updates.Load()) + len(r.gce.Writes()) }

// awaitIdle wants two idle polls with nothing in between, since an event
// that is on its way through an informer is not in any queue yet.
func (r *rehearsal) awaitIdle(ctx context.Context) bool {
	wasIdle, before := false, 0
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pollInterval):
		}
		idle, now := r.idle(), r.work.begun()+r.updates()
		if idle && wasIdle && now == before {
			return true
		}
		wasIdle, before = idle, now
	}
}

func (r *rehearsal) idle() bool {
	// The client has retried a read that failed, so it is not waited for. Nor is a controller that may need it to start.
	reads := r.env.Cache.Backlogs()
	reading := slices.ContainsFunc(reads, func(read gcecache.Backlog) bool { return read.Err == nil })
	starting := r.starting.Load() > 0 && len(reads) == 0
	return !reading && !starting && r.kube.loading.Load() == 0 && r.work.idle()
}

func (r *rehearsal) unansweredReads() (lines []string) {
	for _, read := range r.env.Cache.Backlogs() {
		line := fmt.Sprintf("%s of %s in %s could not be read", read.Kind, read.Scope.Project, read.Scope.Location())
		if read.Err != nil {
			line += ": " + read.Err.Error()
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}
