package attachlimits

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
)

const (
	// maxOverride is the most that the driver takes from its label.
	maxOverride = 127
	// recheckCount is how long we believe an API server that will not change a CSINode.
	recheckCount = time.Hour
)

func marks(limit int) (label, annotation string) {
	return strconv.Itoa(min(limit, maxOverride)), strconv.Itoa(limit)
}

func (c *Controller) publish(ctx context.Context, node *corev1.Node, f finding) ([]warnings.Warning, error) {
	if !f.known {
		return nil, runner.ErrWaiting
	}
	if f.limit == 0 {
		return nil, c.withdraw(ctx, node)
	}
	label, annotation := marks(f.limit)
	if node.Labels[attachlimit.OverrideLabel] != label || node.Annotations[attachlimit.PublishedAnnotation] != annotation {
		if _, err := c.mark(ctx, node, &label, &annotation); err != nil {
			return nil, err
		}
	}
	c.warnOfExcess(node, f)
	return c.setCount(ctx, node, f)
}

// withdraw takes back a limit that is no longer set. A label that somebody has changed since is theirs.
func (c *Controller) withdraw(ctx context.Context, node *corev1.Node) error {
	published := int(attachlimit.Published(node))
	if published == 0 {
		return nil
	}
	var label *string
	if ours, _ := marks(published); node.Labels[attachlimit.OverrideLabel] != ours && node.Labels[attachlimit.OverrideLabel] != "" {
		label = new(node.Labels[attachlimit.OverrideLabel])
	}
	written, err := c.mark(ctx, node, label, nil)
	if !written {
		return err
	}
	c.env.Events.Event(node, corev1.EventTypeNormal, reasonRestart, "The attach limit was withdrawn. Restart the PD CSI driver's Pod on this Node to return to its default.")
	return nil
}

// contested reports whether a write must wait because another writer keeps undoing it, and if so requeues the Node.
func (c *Controller) contested(write rivals.Write) bool {
	delay := c.rivals.Wait(write)
	if delay > 0 {
		c.queue.WakeAfter(write.Object.GetName(), delay)
	}
	return delay > 0
}

// mark sets the label and our annotation, unless they are contested. Nil removes one.
func (c *Controller) mark(ctx context.Context, node *corev1.Node, label, annotation *string) (written bool, err error) {
	write := rivals.Write{Object: node, Field: "the attach limit's label or annotation", ReadAt: node.ResourceVersion}
	if annotation != nil {
		write.Value = *annotation
	}
	if c.contested(write) {
		return false, nil
	}
	type metadata struct {
		UID         types.UID          `json:"uid"`
		Labels      map[string]*string `json:"labels"`
		Annotations map[string]*string `json:"annotations"`
	}
	patch, err := json.Marshal(map[string]metadata{"metadata": {
		node.UID, map[string]*string{attachlimit.OverrideLabel: label}, map[string]*string{attachlimit.PublishedAnnotation: annotation},
	}})
	if err != nil {
		return false, err
	}
	if _, err = c.env.Kube.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("labelling the Node: %w", err)
	}
	c.rivals.Wrote(write)
	return true, nil
}

// setCount writes the figure that the scheduler goes by. Only an API server with
// the feature MutableCSINodeAllocatableCount allows that.
func (c *Controller) setCount(ctx context.Context, node *corev1.Node, f finding) ([]warnings.Warning, error) {
	name := node.Name
	csiNode, err := c.storage.Load().csiNodes.Get(name)
	if err != nil {
		return nil, nil //nolint:nilerr // No driver has registered yet, and ours will read the label when it does.
	}
	i := slices.IndexFunc(csiNode.Spec.Drivers, func(driver storagev1.CSINodeDriver) bool { return driver.Name == attachlimit.Driver })
	if i < 0 || countOf(csiNode.Spec.Drivers[i]) == f.limit {
		return nil, nil
	}
	if time.Now().UnixNano() >= c.countFixedUntil.Load() {
		write := rivals.Write{Object: node, Field: "the volume count in the CSINode", Value: strconv.Itoa(f.limit), ReadAt: csiNode.ResourceVersion}
		if c.contested(write) {
			return nil, nil
		}
		patch := fmt.Sprintf(`[{"op":"replace","path":"/metadata/resourceVersion","value":%q},{"op":"add","path":"/spec/drivers/%d/allocatable","value":{"count":%d}}]`,
			csiNode.ResourceVersion, i, f.limit)
		_, err := c.env.Kube.StorageV1().CSINodes().Patch(ctx, name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
		if err == nil {
			c.rivals.Wrote(write)
		}
		// A patch whose driver has just left is Invalid too, but names no field.
		if !apierrors.HasStatusCause(err, metav1.CauseTypeFieldValueInvalid) && !apierrors.IsForbidden(err) {
			return nil, err
		}
		c.countFixedUntil.Store(time.Now().Add(recheckCount).UnixNano())
	}
	c.queue.WakeAfter(name, recheckCount)
	return staleCount(countOf(csiNode.Spec.Drivers[i]), f), nil
}

func countOf(driver storagev1.CSINodeDriver) int {
	if driver.Allocatable == nil || driver.Allocatable.Count == nil {
		return 0
	}
	return int(*driver.Allocatable.Count)
}
