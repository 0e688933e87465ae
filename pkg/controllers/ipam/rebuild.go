package ipam

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/pager"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
)

const (
	listRetry = 2 * time.Second
	// missingNodeRecheck paces the gets for a Node that the informer still lacks.
	missingNodeRecheck = time.Minute
)

// rebuild fills the ledger from one consistent list, because the informer may lag
// the last leader's patches. It returns when it has, or when ctx ends.
func (a *RangeAllocator) rebuild(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, listRetry, true, func(ctx context.Context) (bool, error) {
		err := a.recordAll(ctx)
		if err != nil && ctx.Err() == nil {
			a.env.Log.Named("ipam").Warn("No pod range is given out until the Nodes can be listed", zap.Error(err))
		}
		return err == nil, nil
	})
}

func (a *RangeAllocator) recordAll(ctx context.Context) error {
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return a.env.Kube.CoreV1().Nodes().List(ctx, opts)
	})
	pages.PageBufferSize = 1 // These Nodes are not trimmed.
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(object runtime.Object) error {
		if node := object.(*corev1.Node); hasRanges(node) {
			a.notInInformer.Store(refOf(node), true)
			a.ledger.record(refOf(node), nodenet.Ranges(node))
		}
		return nil
	})
}

// releaseIfGone handles a Node that the informer lacks. That proves it gone only
// if the informer once had it; otherwise the API server is asked.
func (a *RangeAllocator) releaseIfGone(ctx context.Context, ref nodeRef) error {
	if _, notInInformer := a.notInInformer.Load(ref); notInInformer {
		node, err := a.env.Kube.CoreV1().Nodes().Get(ctx, ref.name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("checking that the Node is gone: %w", err)
		}
		if err == nil && node.UID == ref.uid {
			a.queue.WakeAfter(ref, missingNodeRecheck)
			return nil
		}
	} else if node, err := a.nodes.Get(ref.name); err == nil && node.UID == ref.uid {
		// The informer has received the Node since the caller looked.
		a.queue.Wake(ref)
		return nil
	}
	a.notInInformer.Delete(ref)
	a.ledger.release(ref)
	a.warnings.Clear(ref)
	return nil
}
