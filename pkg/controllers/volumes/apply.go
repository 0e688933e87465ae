package volumes

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/rivals"
)

// volumePatch is a JSON merge patch. Its resource version keeps it from
// overwriting what somebody else has set meanwhile.
type volumePatch struct {
	Metadata metav1.ObjectMeta           `json:"metadata"`
	Spec     corev1.PersistentVolumeSpec `json:"spec,omitzero"`
}

func (c *Controller) apply(ctx context.Context, pv *corev1.PersistentVolume, changes changes) error {
	if _, outdated := c.patched.Get(pv.ResourceVersion); outdated || (len(changes.labels) == 0 && changes.affinity == nil) {
		return nil
	}
	write := rivals.Write{Object: pv, Field: "the zone and region labels"}
	if delay := c.rivals.Wait(write); delay > 0 {
		c.queue.WakeAfter(pv.Name, delay)
		return nil
	}
	body, err := json.Marshal(volumePatch{
		Metadata: metav1.ObjectMeta{ResourceVersion: pv.ResourceVersion, Labels: changes.labels},
		Spec:     corev1.PersistentVolumeSpec{NodeAffinity: changes.affinity},
	})
	if err != nil {
		return err
	}
	_, err = c.env.Kube.CoreV1().PersistentVolumes().Patch(ctx, pv.Name, types.MergePatchType, body, metav1.PatchOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("setting the volume's topology: %w", err)
	}
	c.rivals.Wrote(write)
	c.patched.Set(pv.ResourceVersion, struct{}{}, time.Minute)
	return nil
}
