package loadbalancers

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/ingressgce"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// Each of ingress-gce's load balancers needs exactly one controller. This file says so when it has none, or two.

const (
	// claimWait is how long ingress-gce is given to take up a Service.
	claimWait = time.Minute
	// leasePoll is the time between two looks at its Leases, and leaseTimeout bounds one.
	leasePoll, leaseTimeout = 30 * time.Second, 5 * time.Second
)

func (c *Controller) noteUnclaimed(before, after *corev1.Service) {
	awaits := func(service *corev1.Service) bool { return service != nil && c.services.AwaitsIngressGCE(service) }
	same := awaits(before) && awaits(after) && before.UID == after.UID
	if awaits(before) && !same {
		c.unclaimed.Clear(unclaimedItem(before))
	}
	switch {
	case !awaits(after) || same:
	case c.env.Rehearsal: // A plan does not last as long as claimWait.
		c.queue.Wake(unclaimedItem(after))
	default:
		c.queue.RemindAfter(unclaimedItem(after), claimWait)
	}
}

func unclaimedItem(service *corev1.Service) item {
	return item{service: names.Key(service), uid: service.UID, unclaimed: true}
}

func (c *Controller) reportIfUnclaimed(it item) error {
	service := c.services.Get(it.service)
	if service == nil || service.UID != it.uid || !c.services.AwaitsIngressGCE(service) {
		return nil
	}
	if c.env.Rehearsal {
		return runner.Blocked{Reason: model.Unclaimed()}
	}
	c.unclaimed.Set(it, service, warnings.Warning{Reason: reasons.NoController, Message: "No controller has taken up this Service " +
		"within a minute. It asks for one of GKE's load balancers: start gce-reconciler with --lb-backend-services, or run ingress-gce. " +
		"If ingress-gce has taken over from us, remove the annotations under gce-reconciler.dev."})
	return nil
}

func (c *Controller) watchForIngressGCE(ctx context.Context) {
	if c.opts.ClusterUID != "" {
		_ = wait.PollUntilContextCancel(ctx, leasePoll, false, func(ctx context.Context) (done bool, _ error) {
			c.lookForIngressGCE(ctx)
			return false, nil
		})
	}
}

// lookForIngressGCE keeps the last answer if the Leases cannot be read. doctor names a missing right.
func (c *Controller) lookForIngressGCE(ctx context.Context) {
	if c.opts.ClusterUID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	lease, err := ingressgce.HeldLease(ctx, cmp.Or(c.env.OwnKube, c.env.Kube))
	if err != nil {
		c.log.Debug("Cannot tell whether ingress-gce is running", zap.Error(err))
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if lease == c.ingressGCELease {
		return
	}
	if c.ingressGCELease = lease; lease != "" {
		c.log.Warn("ingress-gce is running too. Stop its L4 and NEG controllers", zap.String("lease", lease))
	}
	c.wakeServices()
}
