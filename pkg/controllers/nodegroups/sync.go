package nodegroups

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// groupSync is one sync of one NodeGroup.
type groupSync struct {
	*Controller
	group  *v1alpha1.NodeGroup
	key    gce.Key
	memory *memory
	view   *gcecache.View
	// repairing means that this sync undoes somebody else's resize.
	repairing bool
	// unmatched is set if GCE has yet to tell whether some Node runs on a member or on a VM of the same name.
	unmatched *nodevm.Match
}

func (s *groupSync) run(ctx context.Context) error {
	answer := s.view.ManagedGroup(s.key, s.memory.since)
	if s.ownWrites.Latest(s.group) != s.group {
		// An informer that lacks our last write may also lack a change of the spec, so nothing is drained on its word.
		return runner.ErrWaiting
	}
	// In the wrong project, a group of the same name would be another cluster's.
	if err := s.gate.Check(s.group.Name, settings.Project); settings.IsContradiction(err) {
		return cmp.Or(s.writeStatus(ctx, s.group.Status, readiness{settings.Reason, err.Error()}), runner.ErrWaiting)
	} else if err != nil {
		return err
	}
	if answer.State == gcecache.Unknown {
		s.memory.rereading = true
		return s.reportUnreadable(ctx, answer.Err)
	}
	fresh := s.memory.rereading
	s.memory.rereading = false
	if answer.Writing && !s.memory.lastCreate.IsZero() {
		s.memory.lastCreate = time.Now()
	}

	o := s.observe(answer)
	if s.unmatched != nil {
		return s.reportUnreadable(ctx, s.unmatched.Err)
	}
	repairing := s.resizedByAnother(o)
	if delay := s.rivals.Wait(s.sizeRepair()); repairing && delay > 0 {
		o.sizeContested = true
		s.queue.WakeAfter(s.group.Name, delay)
	}
	s.readLoads(ctx, o)
	p := makePlan(o, namer{taken: s.nameTaken, randIntN: s.randIntN})
	if !fresh && (p.needsFreshRead(o) || (p.busy && time.Since(o.asOf) >= pollInterval)) {
		return s.reread()
	}
	if err := s.writeStatus(ctx, p.status, p.readiness); err != nil {
		return err
	}
	if repairing && p.needsFreshRead(o) {
		s.rivals.Wrote(s.sizeRepair())
		s.memory.size.reached = 0
	}
	s.remember(o, p)
	s.schedule(o, p)
	s.repairing = repairing
	return s.apply(ctx, p)
}

// reportUnreadable ends a sync that waits for GCE, and says so in the status if a read has failed.
func (s *groupSync) reportUnreadable(ctx context.Context, readErr error) error {
	// An error without a kind is only a slow read.
	if _, failed := errors.AsType[gce.ErrorKind](readErr); failed {
		if err := s.writeStatus(ctx, s.group.Status, readiness{reasons.GroupUnreadable, readErr.Error()}); err != nil {
			return err
		}
	}
	return runner.ErrWaiting
}

// reread ends the sync, and has it repeated with a new read of the group.
func (s *groupSync) reread() error {
	s.memory.since, s.memory.rereading = time.Now(), true
	s.queue.Wake(s.group.Name)
	return runner.ErrWaiting
}

func (s *groupSync) nameTaken(name string) bool {
	return s.memory.clashed.Has(name) || s.env.Cache.KnowsInstance(s.key.Project, name) ||
		len(s.indexedNodes(byVM, name)) > 0
}

// schedule requeues the group for changes that raise no event: progress in GCE, Pods that go, and the end of a backoff.
func (s *groupSync) schedule(o observed, p plan) {
	if p.busy || len(p.drain) > 0 {
		s.queue.WakeAfter(s.group.Name, pollInterval)
	} else if len(p.status.Creating) > 0 || p.unremovable > 0 {
		s.queue.WakeAfter(s.group.Name, time.Minute)
	}
	if p.backingOff(o) {
		s.queue.WakeAfter(s.group.Name, p.status.Backoff.Until.Sub(o.now))
	}
}
