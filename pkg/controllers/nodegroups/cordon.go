package nodegroups

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
)

// cordonPatch is a JSON merge patch. Its resource version keeps us from taking
// for ours a cordon that somebody else has set meanwhile.
type cordonPatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable bool `json:"unschedulable"`
	} `json:"spec"`
}

// setCordon cordons the Nodes in a group's name, or uncordons them.
func (c *Controller) setCordon(ctx context.Context, group string, nodes []*corev1.Node, cordon bool) error {
	var errs []error
	for _, node := range nodes {
		write := rivals.Write{Object: node, Field: "spec.unschedulable", Value: strconv.FormatBool(cordon)}
		if delay := c.rivals.Wait(write); delay > 0 {
			c.queue.WakeAfter(group, delay)
			continue
		}
		var patch cordonPatch
		patch.Metadata.ResourceVersion, patch.Metadata.Annotations = node.ResourceVersion, map[string]*string{cordonedBy: nil}
		if cordon {
			patch.Spec.Unschedulable, patch.Metadata.Annotations[cordonedBy] = true, &group
		}
		body, err := json.Marshal(patch)
		if err == nil {
			_, err = c.env.Kube.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, body, metav1.PatchOptions{})
		}
		if err == nil {
			c.rivals.Wrote(write)
		} else if !apierrors.IsNotFound(err) {
			errs = append(errs, fmt.Errorf("setting unschedulable=%t on Node %s: %w", cordon, node.Name, err))
		}
	}
	return errors.Join(errs...)
}
