package loadbalancers

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/writelog"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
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
			running.Go(func() { outcomes[i] = model.Outcome{Step: step, Err: c.run(ctx, eventTarget, step)} })
		}
		running.Wait()
		c.mu.Lock()
		defer c.mu.Unlock()
		p.Running, p.outcomes = nil, outcomes
	})
}

func (c *Controller) run(ctx context.Context, eventTarget *corev1.Service, step model.Step) (err error) {
	write := writeOf(eventTarget, step)
	c.warnOfOutage(eventTarget, step, write)
	switch step.Action {
	case model.Create:
		err = c.env.Cache.Insert(ctx, step.Next)
	case model.Update:
		err = c.env.Cache.Update(ctx, step.Old, step.Next)
	case model.Replace, model.Delete:
		err = c.env.Cache.Delete(ctx, step.Ref())
	}
	c.writes.Record(write, err)
	if vm, named := gce.BalancedTwice(err); named {
		c.hosts.Exclusions.Evict(vm, err)
	}
	// A replacement counts as a repair at its insert.
	if err == nil && eventTarget != nil && step.Action != model.Replace {
		c.rivals.Wrote(rivalWrite(eventTarget, step.Repair()))
	}
	return err
}

// warnOfOutage logs each deletion of a rule that may carry traffic. It is also an Event if the Service still wants that traffic.
func (c *Controller) warnOfOutage(service *corev1.Service, step model.Step, write writelog.Write) {
	rule, isRule := step.Old.(*gce.ForwardingRule)
	if !isRule || step.Action == model.Update || rule.Name == names.Of(service.UID).TrialRule() {
		return
	}
	c.writes.StopsTraffic(write)
	if step.Interrupts && !step.Retry {
		c.env.Events.Eventf(service, corev1.EventTypeWarning, reasons.StoppingTraffic,
			"Traffic to %s stops until a new forwarding rule is in, because GCE cannot make this change in place: %s",
			rule.IP, step.Describe())
	}
}

func writeOf(eventTarget *corev1.Service, step model.Step) writelog.Write {
	write := writelog.Write{
		Action: string(step.Action), Resource: step.Ref(), Cause: string(step.Cause),
		Changes: step.Changes, Undoes: step.Undoes, Recreates: step.Recreates,
	}
	if eventTarget != nil {
		write.Object = eventTarget
	}
	switch step.Action {
	case model.Create:
		write.Changes = writelog.Added(step.Next)
	case model.Delete:
		write.Changes = writelog.Removed(step.Old)
	}
	return write
}
