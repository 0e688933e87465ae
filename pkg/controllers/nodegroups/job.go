package nodegroups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// job is one sync of one NodeGroup.
type job struct {
	*Controller
	object *unstructured.Unstructured
	group  *v1alpha1.NodeGroup
	key    gce.Key
	memory *memory
	view   *gcecache.View
	// unmatched is set if it is not yet known whether some Node runs on a member.
	unmatched *nodevm.Match
}

func decode(object *unstructured.Unstructured) (*v1alpha1.NodeGroup, error) {
	group := &v1alpha1.NodeGroup{}
	return group, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, group)
}

func (c *Controller) newJob(object *unstructured.Unstructured, view *gcecache.View) (*job, error) {
	group, err := decode(object)
	if err != nil {
		return nil, fmt.Errorf("reading the NodeGroup: %w", err)
	}
	return &job{Controller: c, object: object, group: group, key: c.target(group), memory: c.memoryOf(group), view: view}, nil
}

func (j *job) run(ctx context.Context) error {
	answer := j.view.ManagedGroup(j.key, j.memory.since)
	if j.group.ResourceVersion == j.memory.outdated {
		return runner.ErrWaiting
	}
	// In the wrong project, a group of the same name would be another cluster's.
	if err := j.gate.Check(j.group.Name, settings.Project); settings.IsContradiction(err) {
		return cmp.Or(j.writeStatus(ctx, j.group.Status, verdict{settings.Reason, err.Error()}), runner.ErrWaiting)
	} else if err != nil {
		return err
	}
	if answer.State == gcecache.Unknown {
		j.memory.awaited = true
		return j.reportUnreadable(ctx, answer.Err)
	}
	current := j.memory.awaited
	j.memory.awaited = false

	o := j.observe(answer)
	if j.unmatched != nil {
		return j.reportUnreadable(ctx, j.unmatched.Err)
	}
	repairing := j.resizedByAnother(o)
	if delay := j.rivals.Wait(j.sizeRepair()); repairing && delay > 0 {
		o.sizeContested = true
		j.queue.WakeAfter(j.group.Name, delay)
	}
	p := makePlan(o, namer{taken: j.nameTaken, draw: j.draw})
	if !current && (p.commits(o) || (p.busy && time.Since(o.asOf) >= quickLook)) {
		return j.lookAgain()
	}
	if err := j.writeStatus(ctx, p.status, p.verdict); err != nil {
		return err
	}
	if repairing && p.commits(o) {
		j.rivals.Wrote(j.sizeRepair())
		j.memory.size.reached = 0
	}
	j.remember(o, p)
	j.schedule(o, p)
	return j.apply(ctx, p)
}

// reportUnreadable ends a sync that waits for GCE, and says so in the status if a read has failed.
func (j *job) reportUnreadable(ctx context.Context, trouble error) error {
	// An error without a kind is only a slow read.
	if _, failed := errors.AsType[gce.ErrorKind](trouble); failed {
		if err := j.writeStatus(ctx, j.group.Status, verdict{reasonUnreadable, trouble.Error()}); err != nil {
			return err
		}
	}
	return runner.ErrWaiting
}

// lookAgain leaves the decision to a read that begins from now on.
func (j *job) lookAgain() error {
	j.memory.since, j.memory.awaited = time.Now(), true
	j.queue.Wake(j.group.Name)
	return runner.ErrWaiting
}

func (j *job) nameTaken(name string) bool {
	return j.memory.clashed.Has(name) || j.env.Cache.KnowsInstance(j.key.Project, name) || len(j.indexedNodes(byVM, name)) > 0
}

// schedule brings the group back for what no event announces.
func (j *job) schedule(o observed, p plan) {
	if p.busy || len(p.drain) > 0 {
		j.queue.WakeAfter(j.group.Name, quickLook)
	} else if len(p.status.Creating) > 0 {
		j.queue.WakeAfter(j.group.Name, time.Minute)
	}
	if p.backingOff(o) {
		j.queue.WakeAfter(j.group.Name, p.status.Backoff.Until.Sub(o.now))
	}
}
