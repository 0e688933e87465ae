package loadbalancers

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// apply takes over a pass's memory, sets its timers and starts its steps. It needs the lock.
func (c *Controller) apply(ctx context.Context, it item, p *progress, eventTarget *corev1.Service, actions model.Actions) {
	p.Memory, p.outcomes, p.edited = actions.Memory, nil, false
	if !actions.RequeueAt.IsZero() {
		c.queue.WakeAfter(it, time.Until(actions.RequeueAt))
	}
	if !actions.ReportAt.IsZero() {
		c.queue.RemindAfter(it, time.Until(actions.ReportAt))
	}
	if len(actions.Steps) == 0 {
		return
	}
	p.Running = actions.Steps
	c.queue.Go(it, func() {
		// A load balancer whose rule is being replaced must not queue for its insert.
		if !actions.Urgent && c.writing.Acquire(ctx, 1) == nil {
			defer c.writing.Release(1)
		}
		outcomes := make([]model.Outcome, len(actions.Steps))
		var running sync.WaitGroup
		for i, step := range actions.Steps {
			running.Go(func() { outcomes[i] = model.Outcome{Step: step, Err: c.run(ctx, it, eventTarget, step)} })
		}
		running.Wait()
		c.mu.Lock()
		defer c.mu.Unlock()
		p.Running, p.outcomes = nil, outcomes
	})
}

func (c *Controller) run(ctx context.Context, it item, eventTarget *corev1.Service, step model.Step) (err error) {
	switch step.Action {
	case model.Create:
		err = c.env.Cache.Insert(ctx, step.Next)
	case model.Update:
		err = c.env.Cache.Update(ctx, step.Old, step.Next)
	case model.Replace, model.Delete:
		err = c.env.Cache.Delete(ctx, step.Ref())
	}
	log := c.log.With(zap.Stringer("of", it), zap.Stringer("step", step), zap.String("cause", string(step.Cause)))
	if vm, named := gce.BalancedTwice(err); named {
		c.hosts.Exclusions.Evict(vm, err)
	}
	if err != nil {
		if ctx.Err() == nil {
			log.Warn("A change to a load balancer failed", zap.Error(err))
		}
		return err
	}
	log.Info("Changed a load balancer", zap.Stringers("changes", step.Changes))
	// A replacement counts as a repair at its insert.
	if eventTarget != nil && step.Action != model.Replace {
		c.rivals.Wrote(rivalWrite(eventTarget, step.Repair()))
	}
	return nil
}
