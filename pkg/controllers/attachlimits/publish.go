package attachlimits

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/patch"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
)

const (
	// maxOverride is the most that the driver takes from its label.
	maxOverride = 127
	// recheckCount is how long we leave CSINodes alone after the API server has refused to change one.
	recheckCount = time.Hour
)

// labelAndAnnotation returns the values that publish a limit on a Node.
func labelAndAnnotation(limit int) (label, annotation string) {
	return strconv.Itoa(min(limit, maxOverride)), strconv.Itoa(limit)
}

func (c *Controller) publish(ctx context.Context, node *corev1.Node, f observedLimit) ([]warnings.Warning, error) {
	if !f.known {
		return nil, runner.ErrWaiting
	}
	if f.limit == 0 {
		return nil, c.withdraw(ctx, node)
	}
	label, annotation := labelAndAnnotation(f.limit)
	if node.Labels[attachlimit.OverrideLabel] != label || node.Annotations[attachlimit.PublishedAnnotation] != annotation {
		after := node.DeepCopy()
		metav1.SetMetaDataLabel(&after.ObjectMeta, attachlimit.OverrideLabel, label)
		metav1.SetMetaDataAnnotation(&after.ObjectMeta, attachlimit.PublishedAnnotation, annotation)
		if _, err := c.patchNode(ctx, node, after); err != nil {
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
	after := node.DeepCopy()
	delete(after.Annotations, attachlimit.PublishedAnnotation)
	if ours, _ := labelAndAnnotation(published); node.Labels[attachlimit.OverrideLabel] == ours || node.Labels[attachlimit.OverrideLabel] == "" {
		delete(after.Labels, attachlimit.OverrideLabel)
	}
	written, err := c.patchNode(ctx, node, after)
	if !written {
		return err
	}
	c.env.Events.Event(node, corev1.EventTypeNormal, reasonRestart,
		"The attach limit was withdrawn. Restart the PD CSI driver's Pod on this Node to return to its default.")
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

// patchNode writes the label and our annotation, unless they are contested or the Node is gone.
func (c *Controller) patchNode(ctx context.Context, before, after *corev1.Node) (written bool, err error) {
	write := rivals.Write{
		Object: before, Field: "the attach limit's label or annotation", Value: after.Annotations[attachlimit.PublishedAnnotation],
	}
	if c.contested(write) {
		return false, nil
	}
	stored, err := patch.Strategic(ctx, c.env.Kube.CoreV1().Nodes(), patch.SameUID, before, after)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("labelling the Node: %w", err)
	}
	c.nodeWrites.Wrote(before, stored)
	c.rivals.Wrote(write)
	return true, nil
}

// setCount writes the figure that the scheduler goes by. Only an API server with
// the feature MutableCSINodeAllocatableCount allows that.
func (c *Controller) setCount(ctx context.Context, node *corev1.Node, f observedLimit) ([]warnings.Warning, error) {
	name := node.Name
	csiNode, err := c.storage.Load().csiNodes.Get(name)
	if err != nil {
		return nil, nil //nolint:nilerr // No driver has registered yet, and ours will read the label when it does.
	}
	csiNode = c.csiNodeWrites.Latest(csiNode)
	i := slices.IndexFunc(csiNode.Spec.Drivers, func(driver storagev1.CSINodeDriver) bool { return driver.Name == attachlimit.Driver })
	if i < 0 || countOf(csiNode.Spec.Drivers[i]) == f.limit {
		return nil, nil
	}
	if time.Now().UnixNano() >= c.retryCountAt.Load() {
		write := rivals.Write{Object: node, Field: "the volume count in the CSINode", Value: strconv.Itoa(f.limit)}
		if c.contested(write) {
			return nil, nil
		}
		after := csiNode.DeepCopy()
		after.Spec.Drivers[i].Allocatable = &storagev1.VolumeNodeResources{Count: new(int32(f.limit))}
		stored, err := patch.Strategic(ctx, c.env.Kube.StorageV1().CSINodes(), patch.SameVersion, csiNode, after)
		if err == nil {
			c.csiNodeWrites.Wrote(csiNode, stored)
			c.rivals.Wrote(write)
		}
		// Only an error that names an invalid field, or a missing right, means that counts cannot be changed.
		if !apierrors.HasStatusCause(err, metav1.CauseTypeFieldValueInvalid) && !apierrors.IsForbidden(err) {
			return nil, err
		}
		c.retryCountAt.Store(time.Now().Add(recheckCount).UnixNano())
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
