package loadbalancers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Nobody knows whether GCE lets a backend service's protocol change while rules
// use it. We try that first, since it drops no traffic. If GCE refuses, the rules
// are deleted for as long as the change takes.

// protocolFor returns the protocol of a backend service whose rules have these.
func protocolFor(protocols []string) string {
	if protocols = sortedSet(protocols); len(protocols) == 1 {
		return protocols[0]
	}
	return gce.AnyProtocol
}

// changesProtocol reports whether a step patches a backend service's protocol.
func changesProtocol(s step) bool {
	old, patched := s.old.(*gce.BackendService)
	next, kept := s.next.(*gce.BackendService)
	return patched && kept && old.Protocol != next.Protocol
}

// frontState is a backend service and the rules that use it.
type frontState struct {
	service *gce.BackendService
	rules   []*gce.ForwardingRule
}

// protocolChange is a change of protocol that needs the rules out of the way.
type protocolChange struct{ old, next frontState }

// protocolChange returns the change that the wanted rules need, or nil.
func (b *balancer) protocolChange(rules []*gce.ForwardingRule) *protocolChange {
	target := rules[0].Target
	current, live := part[*gce.BackendService](b.have, target), b.have.forwardsTo(target)
	protocol := protocolFor(b.spec.protocols())
	if !b.protocolFixed || current == nil || len(live) == 0 || current.Protocol == protocol {
		return nil
	}
	next := *current
	next.Protocol = protocol
	return &protocolChange{old: frontState{current, live}, next: frontState{&next, rules}}
}

// changeProtocol deletes the rules, patches the backend service and inserts the new
// rules. If GCE refuses either of the last two, it puts back what was there.
func (j *serviceJob) changeProtocol(ctx context.Context, c *protocolChange) error {
	// The IP is at stake if the address that we rely on has gone since the last refresh.
	if err := j.lookAgain(); err != nil {
		return err
	}
	j.suspectEarlierLeader()
	j.memory.looked, j.memory.tickets = false, nil
	reached, err := j.moveTo(ctx, c.old, c.next)
	if err == nil {
		return j.goOn()
	}
	if rejected(err) {
		if _, undoErr := j.moveTo(ctx, reached, c.old); undoErr == nil {
			err = fmt.Errorf("%w; %w", err, errRestored)
			j.holdBack(err)
		}
	}
	return err
}

// moveTo returns the state that it reached, which on an error is part of the way.
func (j *serviceJob) moveTo(ctx context.Context, from, to frontState) (reached frontState, err error) {
	reached.service = from.service
	var deletes, inserts []step
	for _, rule := range from.rules {
		if slices.Contains(to.rules, rule) {
			reached.rules = append(reached.rules, rule)
		} else {
			deletes = append(deletes, step{old: rule})
		}
	}
	err = j.execute(ctx, deletes, func(s step, _ error) {
		reached.rules = append(reached.rules, s.old.(*gce.ForwardingRule))
	})
	if err == nil && from.service != to.service {
		err = j.execute(ctx, []step{{old: from.service, next: to.service}}, func(step, error) {})
	}
	if err != nil {
		return reached, err
	}
	for _, rule := range to.rules {
		if !slices.Contains(reached.rules, rule) {
			inserts = append(inserts, step{next: rule})
		}
	}
	reached = frontState{to.service, slices.Clone(to.rules)}
	err = j.execute(ctx, inserts, func(s step, _ error) {
		reached.rules = slices.DeleteFunc(reached.rules, func(rule *gce.ForwardingRule) bool { return rule == s.next })
	})
	return reached, err
}

// refusedUnderRules reports whether a step failed as it would if the protocol could not change under rules.
func refusedUnderRules(s step, err error) bool {
	return changesProtocol(s) && (errors.Is(err, gce.ErrInvalid) || errors.Is(err, gce.ErrInUse))
}
