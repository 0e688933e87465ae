package nodegroups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

func (j *job) apply(ctx context.Context, p plan) error {
	ctx = gce.WithCaller(ctx, "nodegroups", gce.Normal)
	// GCE comes first, while the read behind the plan is fresh.
	err := errors.Join(j.create(ctx, p.create), j.remove(ctx, p.delete),
		j.setCordon(ctx, j.group.Name, p.uncordon, false), j.setCordon(ctx, j.group.Name, p.cordon, true))
	j.drain(ctx, p.drain)
	return err
}

func (j *job) create(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	err := j.env.Cache.CreateInstances(ctx, j.key, names)
	j.queue.Wake(j.group.Name)
	m := j.memory
	switch {
	case err == nil:
		m.doubtUntil = time.Now().Add(landing)
		m.resized(j.group, len(names))
		j.announce(reasons.CreatingInstances, "Asked GCE to create", names)
	case isAny(err, gce.ErrAlreadyMember, gce.ErrAlreadyExists):
		m.refused = true
		if m.clash(names); m.clashes >= maxClashes {
			m.refusal = verdict{reasonCreationFailed, fmt.Sprintf("Names clashed %d times in a row: %v", m.clashes, err)}
		}
		j.log.Info("A name was taken; reading the group again", zap.String("nodeGroup", j.group.Name), zap.Error(err))
	case errors.Is(err, gce.ErrQuota):
		m.refusal = verdict{reasonQuota, err.Error()}
	case isAny(err, gce.ErrInvalid, gce.ErrForbidden, gce.ErrNotFound, gce.ErrBusy):
		m.refusal = verdict{reasonCreationFailed, err.Error()}
	default:
		m.doubtUntil, m.refusal = time.Now().Add(landing), verdict{reasonCreationFailed, err.Error()}
		return err
	}
	// Names that no call can still create need not be kept for the next try.
	m.refused = m.refused || (err != nil && m.doubtUntil.IsZero())
	return nil
}

// remove abandons a member whose name is taken. GCE knows a member by its VM's
// URL, and does not promise that deleting it spares another's VM or disk there.
func (j *job) remove(ctx context.Context, members []member) error {
	var ours, clashed []member
	for _, m := range members {
		if m.Failure.NameTaken() {
			clashed = append(clashed, m)
		} else {
			ours = append(ours, m)
		}
	}
	err := errors.Join(j.delete(ctx, ours), j.abandon(ctx, clashed))
	if j.memory.deleteFailure = (verdict{}); err != nil {
		j.memory.deleteFailure = verdict{reasonDeletionFailed, err.Error()}
	}
	return err
}

func (j *job) delete(ctx context.Context, members []member) error {
	if len(members) == 0 {
		return nil
	}
	err := j.env.Cache.DeleteInstances(ctx, j.key, keysOf(members))
	if err == nil {
		j.memory.resized(j.group, -len(members))
		j.announce(reasons.DeletingInstances, "Asked GCE to delete", namesOf(members))
	}
	return err
}

func (j *job) abandon(ctx context.Context, members []member) error {
	if len(members) == 0 {
		return nil
	}
	err := j.env.Cache.AbandonInstances(ctx, j.key, keysOf(members))
	if err == nil {
		j.memory.clash(namesOf(members))
		j.memory.resized(j.group, -len(members))
		j.announce(reasons.AbandoningInstances, "Asked GCE to abandon", namesOf(members))
	}
	return err
}

func (j *job) announce(reason, action string, names []string) {
	const shown = 5
	j.env.Events.Event(j.object, corev1.EventTypeNormal, reason, action+" "+prose.Some(names, shown))
	j.log.Info(action+" VMs", zap.String("nodeGroup", j.group.Name), zap.Strings("names", names))
}

func isAny(err error, kinds ...gce.ErrorKind) bool {
	return slices.ContainsFunc(kinds, func(kind gce.ErrorKind) bool { return errors.Is(err, kind) })
}
