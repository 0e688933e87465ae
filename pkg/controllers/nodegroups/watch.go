package nodegroups

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

const (
	byTarget = "target"
	// gather lets one sync count a burst of Node changes.
	gather = 250 * time.Millisecond
)

// newGroupInformer keeps out of the shared factory, whose informers must all
// sync before the process is ready. Its own retries find a CRD that comes later.
func (c *Controller) newGroupInformer() (cache.SharedIndexInformer, error) {
	indexers := cache.Indexers{byTarget: runner.IndexBy(func(object *unstructured.Unstructured) string {
		group, err := decode(object)
		if err != nil {
			return "" // The group's sync reports it.
		}
		return c.target(group).String()
	})}
	informer := dynamicinformer.NewFilteredDynamicInformer(c.env.Dynamic, v1alpha1.NodeGroups, metav1.NamespaceAll, 0, indexers, nil).Informer()
	var said string
	return informer, informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
		if lack := lacking(err); lack == "" {
			cache.DefaultWatchErrorHandler(ctx, r, err)
		} else if lack != said {
			said = lack
			c.log.Info("Node groups are idle until what is missing is installed", zap.String("missing", lack))
		}
	})
}

func lacking(err error) string {
	switch {
	case apierrors.IsNotFound(err):
		return "the NodeGroup CRD in deploy/crds"
	case apierrors.IsForbidden(err):
		return "the RBAC rights to list and watch " + v1alpha1.NodeGroups.GroupResource().String()
	default:
		return ""
	}
}

func (c *Controller) groupChanged(before, after *unstructured.Unstructured) {
	switch {
	case before == nil || after == nil || before.GetUID() != after.GetUID():
		// A rival claim may have begun or ended.
		c.wakeAll(0)
		c.queue.Add(cmp.Or(after, before).GetName())
	case before.GetGeneration() != after.GetGeneration():
		c.queue.Add(after.GetName())
	default:
		c.queue.Wake(after.GetName())
	}
}

func (c *Controller) nodeChanged(before, after *corev1.Node) {
	if before != nil && after != nil && ready(before) == ready(after) && before.Annotations[cordonedBy] == after.Annotations[cordonedBy] &&
		before.Spec.Unschedulable == after.Spec.Unschedulable && before.Spec.ProviderID == after.Spec.ProviderID {
		return
	}
	c.wakeAll(gather)
	if after != nil && after.Annotations[cordonedBy] != "" {
		// That NodeGroup may have been deleted while no leader ran.
		c.queue.WakeAfter(after.Annotations[cordonedBy], gather)
	}
}

func (c *Controller) wakeAll(delay time.Duration) {
	for _, name := range c.groups.GetStore().ListKeys() {
		c.queue.WakeAfter(name, delay)
	}
}
