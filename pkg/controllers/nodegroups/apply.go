package nodegroups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/writelog"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

const managedGroupKind gce.Kind = "instanceGroupManagers"

func (s *groupSync) apply(ctx context.Context, p plan) error {
	ctx = gce.WithCaller(ctx, "nodegroups", gce.Normal)
	// GCE comes first, while the read behind the plan is fresh.
	err := errors.Join(s.create(ctx, p.create), s.remove(ctx, p.delete),
		s.setCordon(ctx, s.group.Name, p.uncordon, false), s.setCordon(ctx, s.group.Name, p.cordon, true))
	s.drain(ctx, p.drain)
	return err
}

func (s *groupSync) create(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	err := s.env.Cache.CreateInstances(ctx, s.key, names)
	s.recordWrite("createInstances", gce.FieldChange{Name: "instances", To: names}, err)
	s.queue.Wake(s.group.Name)
	m := s.memory
	// GCE may have accepted an attempt whose reply was lost, even if it rejected the retry.
	if _, unknown := errors.AsType[*gce.UnknownOutcome](err); err == nil || unknown {
		m.lastCreate = time.Now()
	}
	switch {
	case err == nil:
		m.resized(s.group, len(names))
		s.recordEvent(reasons.CreatingInstances, "Asked GCE to create", names)
	case isAny(err, gce.ErrAlreadyMember, gce.ErrAlreadyExists):
		m.refused = true
		m.clash(names)
		if m.clashes >= maxClashes {
			m.createFailure = readiness{reasons.CreationFailed,
				fmt.Sprintf("Names clashed %d times in a row: %v", m.clashes, err)}
		}
		s.log.Info("A name was taken; reading the group again", zap.String("nodeGroup", s.group.Name), zap.Error(err))
	case errors.Is(err, gce.ErrQuota):
		m.createFailure = readiness{reasons.QuotaExceeded, err.Error()}
	case isAny(err, gce.ErrInvalid, gce.ErrForbidden, gce.ErrNotFound, gce.ErrBusy):
		m.createFailure = readiness{reasons.CreationFailed, err.Error()}
	default:
		m.lastCreate, m.createFailure = time.Now(), readiness{reasons.CreationFailed, err.Error()}
		return err
	}
	// If GCE has accepted no call for these names, the next attempt is free to pick others.
	m.refused = m.refused || (err != nil && m.lastCreate.IsZero())
	return nil
}

// remove deletes members, but only abandons one whose name belongs to a VM or disk outside the group.
// GCE knows a member by its VM's URL, and does not promise that a deletion would spare that other VM.
func (s *groupSync) remove(ctx context.Context, members []member) error {
	var ours, clashed []member
	for _, m := range members {
		if m.Failure.NameTaken() {
			clashed = append(clashed, m)
		} else {
			ours = append(ours, m)
		}
	}
	err := errors.Join(s.delete(ctx, ours), s.abandon(ctx, clashed))
	s.memory.deleteFailure = readiness{}
	if err != nil {
		s.memory.deleteFailure = readiness{reasons.DeletionFailed, err.Error()}
	}
	return err
}

func (s *groupSync) delete(ctx context.Context, members []member) error {
	if len(members) == 0 {
		return nil
	}
	err := s.env.Cache.DeleteInstances(ctx, s.key, keysOf(members))
	s.recordWrite("deleteInstances", gce.FieldChange{Name: "instances", From: namesOf(members)}, err)
	if err == nil {
		s.memory.resized(s.group, -len(members))
		s.recordEvent(reasons.DeletingInstances, "Asked GCE to delete", namesOf(members))
	}
	return err
}

func (s *groupSync) abandon(ctx context.Context, members []member) error {
	if len(members) == 0 {
		return nil
	}
	err := s.env.Cache.AbandonInstances(ctx, s.key, keysOf(members))
	s.recordWrite("abandonInstances", gce.FieldChange{Name: "instances", From: namesOf(members)}, err)
	if err == nil {
		s.memory.clash(namesOf(members))
		s.memory.resized(s.group, -len(members))
		s.recordEvent(reasons.AbandoningInstances, "Asked GCE to abandon", namesOf(members))
	}
	return err
}

func (s *groupSync) recordEvent(reason, action string, names []string) {
	const shown = 5
	s.env.Events.Event(s.group, corev1.EventTypeNormal, reason, action+" "+prose.Some(names, shown))
}

// recordWrite comes before memory.resized, so that the size is still the one that was read.
func (s *groupSync) recordWrite(action string, change gce.FieldChange, err error) {
	write := writelog.Write{
		Object: s.group, Action: action, Resource: gce.Ref{Kind: managedGroupKind, Key: s.key},
		Cause: writelog.CauseEdit, Changes: []gce.FieldChange{change},
	}
	if s.repairing {
		found, wanted := strconv.Itoa(s.memory.size.target), strconv.Itoa(int(s.group.Spec.Replicas))
		write.Cause = writelog.CauseDrift
		write.Undoes = []gce.FieldChange{{Name: "targetSize", From: []string{found}, To: []string{wanted}}}
	}
	s.writes.Record(write, err)
}

func isAny(err error, kinds ...gce.ErrorKind) bool {
	return slices.ContainsFunc(kinds, func(kind gce.ErrorKind) bool { return errors.Is(err, kind) })
}
