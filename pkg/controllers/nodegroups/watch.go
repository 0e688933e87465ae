package nodegroups

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/groupclient"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

const (
	// byTarget indexes NodeGroups by their managed group.
	byTarget = "target"
	// nodeDebounce lets one sync count a burst of Node changes.
	nodeDebounce = 250 * time.Millisecond
)

// newGroupInformer does not use the shared factory, whose informers must all sync before the process
// is ready: the CRD is optional. The informer keeps retrying, and so finds a CRD that is installed later.
func (c *Controller) newGroupInformer() (cache.SharedIndexInformer, error) {
	informer, err := c.client.NewInformer(cache.Indexers{byTarget: runner.IndexBy(func(group *v1alpha1.NodeGroup) string {
		if groupclient.Malformed(group) != nil {
			return "" // The group's sync reports it.
		}
		return c.target(group).String()
	})})
	if err != nil {
		return nil, err
	}
	var logged string
	return informer, informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
		if missing := missingPrerequisite(err); missing == "" {
			cache.DefaultWatchErrorHandler(ctx, r, err)
		} else if missing != logged {
			logged = missing
			c.log.Info("Node groups are idle until what is missing is installed", zap.String("missing", missing))
		}
	})
}

// missingPrerequisite names what must be installed to end an error of the informer, or returns "".
func missingPrerequisite(err error) string {
	switch {
	case apierrors.IsNotFound(err):
		return "the NodeGroup CRD in deploy/crds"
	case apierrors.IsForbidden(err):
		return "the RBAC rights to list and watch " + v1alpha1.NodeGroups.GroupResource().String()
	default:
		return ""
	}
}

func (c *Controller) groupChanged(before, after *v1alpha1.NodeGroup) {
	switch {
	case before == nil || after == nil || before.UID != after.UID:
		if before != nil {
			c.ownWrites.Forget(before.UID)
		}
		// Another NodeGroup may point at the same managed group.
		c.wakeAll(0)
		c.queue.Add(cmp.Or(after, before).Name)
	case before.Generation != after.Generation:
		c.queue.Add(after.Name)
	default:
		c.queue.Wake(after.Name)
	}
}

func (c *Controller) nodeChanged(before, after *corev1.Node) {
	if before != nil && after != nil && ready(before) == ready(after) && cordoner(before) == cordoner(after) &&
		whyNodeIsKept(before) == whyNodeIsKept(after) &&
		before.Spec.Unschedulable == after.Spec.Unschedulable && before.Spec.ProviderID == after.Spec.ProviderID {
		return
	}
	c.wakeAll(nodeDebounce)
	if after != nil && cordoner(after) != "" {
		// That NodeGroup may have been deleted while no leader ran, and its sync then lifts the cordon.
		c.queue.WakeAfter(cordoner(after), nodeDebounce)
	}
}

func (c *Controller) wakeAll(delay time.Duration) {
	for _, name := range c.groups.GetStore().ListKeys() {
		c.queue.WakeAfter(name, delay)
	}
}
