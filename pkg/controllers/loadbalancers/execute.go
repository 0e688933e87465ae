package loadbalancers

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/internal/heldip"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// errRestored marks a replacement that GCE refused, after which the old part was put back.
var errRestored = errors.New("what was there before has been restored")

// execute runs independent steps side by side. failed hears of each that went wrong.
func (j *job) execute(ctx context.Context, steps []step, failed func(step, error)) error {
	results := make([]error, len(steps))
	var running sync.WaitGroup
	for i, s := range steps {
		running.Go(func() { results[i] = j.run(ctx, s) })
	}
	running.Wait()

	var failures []error
	for i, s := range steps {
		j.excuseRefusals(s)
		if err := results[i]; err == nil {
			j.noteWritten(s)
			j.log.Info("Changed a load balancer", zap.Stringer("of", j.item), zap.Stringer("step", s))
		} else if !j.noteDenial(s, err) {
			j.unseen.note(j.item, s, err)
			failed(s, err)
			failures = append(failures, fmt.Errorf("cannot %s: %w", s, err))
		}
	}
	return errors.Join(failures...)
}

func (j *job) run(ctx context.Context, s step) error {
	cache := j.env.Cache
	switch {
	case s.old == nil:
		return cache.Insert(ctx, s.next)
	case s.next == nil:
		return cache.Delete(ctx, s.old.Ref())
	case s.replace:
		return j.replace(ctx, s.old, s.next)
	default:
		return cache.Update(ctx, s.old, s.next)
	}
}

func (j *job) replace(ctx context.Context, old, next gce.Resource) error {
	if err := j.env.Cache.Delete(ctx, old.Ref()); err != nil {
		return err
	}
	err := j.env.Cache.Insert(ctx, next)
	if heldip.Of(old) != "" && rejected(err) && j.env.Cache.Insert(ctx, old) == nil {
		return fmt.Errorf("%w; %w", err, errRestored)
	}
	return err
}
