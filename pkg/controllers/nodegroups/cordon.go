package nodegroups

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/patch"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
)

// cordonedBy is the annotation that names the NodeGroup which cordoned a Node, and so may uncordon it.
const cordonedBy = "gce-reconciler.dev/cordoned-by"

// cordoner returns the NodeGroup that cordoned a Node, or "". A person may have edited the annotation, so letter
// case, spaces and quotes are ignored. No NodeGroup's name has any of those. The exact key wins over any other.
func cordoner(node *corev1.Node) string {
	var key string
	for candidate := range node.Annotations {
		if strings.EqualFold(candidate, cordonedBy) {
			key = max(key, candidate) // Lower case sorts last.
		}
	}
	return strings.ToLower(strings.Trim(node.Annotations[key], " \t\r\n\"'"))
}

// setCordon cordons the Nodes in a group's name, or uncordons them. The patch fails if a Node has
// changed since it was read, so a cordon that somebody else has just set is never taken for ours.
func (c *Controller) setCordon(ctx context.Context, group string, nodes []*corev1.Node, cordon bool) error {
	var errs []error
	for _, node := range nodes {
		write := rivals.Write{Object: node, Field: "spec.unschedulable", Value: strconv.FormatBool(cordon)}
		if delay := c.rivals.Wait(write); delay > 0 {
			c.queue.WakeAfter(group, delay)
			continue
		}
		// The informer trims annotations. If ours were the last one left, its removal would be sent as
		// "annotations": null, and erase the others. An entry that both versions share prevents that.
		before := node.DeepCopy()
		metav1.SetMetaDataAnnotation(&before.ObjectMeta, "(unchanged)", "")
		changed := before.DeepCopy()
		changed.Spec.Unschedulable = cordon
		maps.DeleteFunc(changed.Annotations, func(key, _ string) bool { return strings.EqualFold(key, cordonedBy) })
		if cordon {
			metav1.SetMetaDataAnnotation(&changed.ObjectMeta, cordonedBy, group)
		}
		_, err := patch.Apply(ctx, c.env.Kube.CoreV1().Nodes(), before, changed)
		if err == nil {
			c.rivals.Wrote(write)
		} else if !apierrors.IsNotFound(err) {
			errs = append(errs, fmt.Errorf("setting unschedulable=%t on Node %s: %w", cordon, node.Name, err))
		}
	}
	return errors.Join(errs...)
}
