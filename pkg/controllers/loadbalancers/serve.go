package loadbalancers

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/heldip"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// serviceJob is one sync of a Service.
type serviceJob struct {
	*job
	service *corev1.Service
}

func (j *serviceJob) serve(ctx context.Context) error {
	if err := j.checkPlace(); err != nil {
		return j.report(ctx, "SyncLoadBalancerFailed", err)
	}
	j.rereadAfterUnseen()
	have, err := j.readOwn()
	if err == nil && j.builtByIngressGCE() {
		j.view.Unfollow()
		return nil
	}
	if err == nil {
		err = j.converge(ctx, have)
	}
	if isRefusal(err) {
		j.followZones(ctx, have)
	}
	return j.report(ctx, "SyncLoadBalancerFailed", err)
}

func (j *serviceJob) converge(ctx context.Context, have parts) error {
	b, err := j.begin(ctx, have)
	if err != nil {
		return err
	}
	want, err := b.desired()
	if err != nil {
		return err
	}
	steps, err := j.plan(want, have, func(ref gce.Ref) bool { return b.backends.has(ref) || j.sharedExists(ref) })
	if err != nil {
		return err
	}
	rules := every[*gce.ForwardingRule](want)
	rule := rules[0]
	if c := b.protocolChange(rules); c != nil && (len(steps) == 0 || steps[0].stage > blocked) {
		j.announce("EnsuringLoadBalancer", "Ensuring load balancer")
		return j.changeProtocol(ctx, c)
	}
	if len(steps) == 0 || steps[0].stage > switchRules {
		if err := j.publish(ctx, b, rule); err != nil {
			return err
		}
	}
	if len(steps) == 0 {
		return j.finish(ctx, b, rule)
	}
	if err := j.clearToGo(b, rule.Target, steps[0].stage); err != nil {
		return err
	}
	j.announce("EnsuringLoadBalancer", "Ensuring load balancer")
	j.widenSharedFirewall(b.spec)
	return j.advance(ctx, steps)
}

// begin checks the Service and puts the finalizers on it, before anything is made.
func (j *serviceJob) begin(ctx context.Context, have parts) (*balancer, error) {
	spec, err := parseSpec(j.service)
	if err != nil {
		return nil, err
	}
	if left := time.Until(j.memory.heldUntil); left > 0 {
		j.queue.WakeAfter(j.item, left)
		return nil, j.memory.held
	}
	if err := j.addFinalizers(ctx, names.CleanupFinalizer, spec.kind.Finalizer()); err != nil {
		return nil, err
	}
	if !spec.kind.Holds(j.service) {
		return nil, runner.ErrWaiting // Another writer keeps removing the finalizer, and its repair is not due.
	}
	if !j.site.hasID {
		return nil, j.awaitShared(spec.kind)
	}
	b := &balancer{site: j.site, spec: spec, have: have, others: j, protocolFixed: j.memory.protocolFixed}
	if ip := publishedIP(j.service); ip != j.memory.lostIP {
		b.published = ip
	}
	if spec.kind == names.Internal {
		b.backends = j.readBackends(have)
	}
	return b, nil
}

// clearToGo holds a stage back until it can do no harm.
func (j *serviceJob) clearToGo(b *balancer, target gce.Ref, next stage) error {
	live := every[*gce.ForwardingRule](b.have)
	switch {
	case len(b.have) == 0 && len(j.site.hosts.Hosts) == 0:
		return errNoHosts
	case next == blocked:
		return j.awaitShared(b.spec.kind)
	case (next == dropRules || next == switchRules) && len(live) > 0 && len(b.have.forwardsTo(target)) == 0:
		return j.awaitHosts(b, target)
	default:
		return nil
	}
}

// advance runs the first stage.
func (j *serviceJob) advance(ctx context.Context, steps []step) error {
	steps = firstStage(steps)
	j.suspectEarlierLeader()
	// The IP is at stake if the address that we rely on has gone since the last refresh.
	if slices.ContainsFunc(steps, func(s step) bool { return s.replace }) {
		if err := j.lookAgain(); err != nil {
			return err
		}
	}
	j.memory.looked, j.memory.tickets = false, nil
	wasFixed := j.memory.protocolFixed
	err := j.execute(ctx, steps, func(s step, err error) {
		if refusedUnderRules(s, err) {
			j.memory.protocolFixed = true
		}
		if errors.Is(err, gce.ErrInvalid) && s.old == nil && j.service.Spec.LoadBalancerIP == "" && heldip.Of(s.next) == publishedIP(j.service) {
			j.memory.lostIP = heldip.Of(s.next)
		}
	})
	if errors.Is(err, errRestored) {
		j.holdBack(err)
	}
	// The first refusal of a protocol is no failure, since there is another way to try.
	if err != nil && j.memory.protocolFixed == wasFixed {
		return err
	}
	return j.goOn()
}

// holdBack puts off the next attempt at a change that GCE refused, since each one drops traffic.
func (j *serviceJob) holdBack(refusal error) {
	j.memory.held, j.memory.heldUntil = problemOf(refusal), time.Now().Add(holdTime)
}

// finish lets go of the other kind, if the Service had it, and reports what is left to say.
func (j *serviceJob) finish(ctx context.Context, b *balancer, rule *gce.ForwardingRule) error {
	for _, kind := range names.Kinds() {
		if kind != b.spec.kind && kind.Holds(j.service) {
			if err := j.release(ctx, []names.Kind{kind}, kind.Finalizer()); err != nil {
				return err
			}
		}
	}
	if err := j.setProblems(ctx, "", j.notices(b, rule)); err != nil {
		return err
	}
	if j.memory.changing {
		j.env.Events.Event(j.service, corev1.EventTypeNormal, "EnsuredLoadBalancer", "Ensured load balancer")
	}
	j.memory.converged()
	return nil
}

// followZones keeps the hosts of a refused Service current, as lbhosts does for its members.
func (j *serviceJob) followZones(ctx context.Context, have parts) {
	if !j.site.hasID || len(every[*gce.BackendService](have)) == 0 {
		return
	}
	backends := j.readBackends(have)
	if j.execute(ctx, compare(frozen(have, backends), have, backends.has), func(step, error) {}) != nil {
		j.queue.WakeAfter(j.item, patience)
	}
}

// announce raises an Event as a change begins.
func (j *serviceJob) announce(reason, message string) {
	if !j.memory.changing {
		j.memory.changing = true
		j.env.Events.Event(j.service, corev1.EventTypeNormal, reason, message)
	}
}

// report puts a failure in the Service's condition, and says whether to retry.
func (j *serviceJob) report(ctx context.Context, event string, err error) error {
	switch {
	case err == nil || errors.Is(err, runner.ErrWaiting) || ctx.Err() != nil:
		return err
	case errors.Is(err, errNoHosts) && j.site.hosts.Partial() && !j.memory.impatient():
		return j.wait()
	case !j.memory.worthReporting(err):
		return err
	}
	if patchErr := j.setProblems(ctx, event, []problem{problemOf(err)}); isRefusal(err) {
		return patchErr
	}
	return err
}
