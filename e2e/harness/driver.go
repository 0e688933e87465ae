package harness

import (
	"context"
	"errors"
	"fmt"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	storageclient "k8s.io/client-go/kubernetes/typed/storage/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
)

// RegisterDriver does what a kubelet does for the PD CSI driver: it hands the
// Node's attaches to kube-controller-manager, and tells the scheduler the limit.
func (e *Env) RegisterDriver(ctx context.Context, vm VM, limit int32) error {
	patch := fmt.Appendf(nil, `{
		"metadata": {"annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"}, "labels": {"topology.gke.io/zone": %q}},
		"status": {"capacity": {"pods": "110"}, "allocatable": {"pods": "110"}}}`, vm.Zone)
	if _, err := e.Kube.CoreV1().Nodes().Patch(ctx, vm.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status"); err != nil {
		return err
	}
	csiNodes := e.Kube.StorageV1().CSINodes()
	e.onStop(func(ctx context.Context) error {
		return csiNodes.DeleteCollection(ctx, metav1.DeleteOptions{}, scenarioObjects())
	})
	driver := storagev1.CSINodeDriver{
		Name:        attachlimit.Driver,
		NodeID:      fmt.Sprintf("projects/%s/zones/%s/instances/%s", Project, vm.Zone, vm.Name),
		Allocatable: &storagev1.VolumeNodeResources{Count: &limit},
	}
	_, err := csiNodes.Create(ctx, &storagev1.CSINode{ObjectMeta: scenarioMeta(vm.Name), Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{driver}}}, metav1.CreateOptions{})
	return err
}

// CreateAttachment asks for a disk on a Node, as kube-controller-manager would.
func (e *Env) CreateAttachment(ctx context.Context, disk, node string, dryRun ...string) error {
	_, err := e.attachments().Create(ctx, &storagev1.VolumeAttachment{
		ObjectMeta: scenarioMeta(disk),
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: attachlimit.Driver, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &disk}},
	}, metav1.CreateOptions{DryRun: dryRun})
	return err
}

// Attached checks that these disks are attached, and that no other has an attachment.
func (e *Env) Attached(disks []Disk) Check {
	return func(ctx context.Context) error {
		list, err := e.attachments().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		if len(list.Items) != len(disks) {
			return fmt.Errorf("there are %d attachments, want %d", len(list.Items), len(disks))
		}
		attached := map[string]bool{}
		for _, attachment := range list.Items {
			attached[*attachment.Spec.Source.PersistentVolumeName] = attachment.Status.Attached && attachment.DeletionTimestamp == nil
		}
		for _, disk := range disks {
			if !attached[disk.Name] {
				return fmt.Errorf("%s is not attached", disk.Name)
			}
		}
		return nil
	}
}

func (e *Env) deleteAttachments(ctx context.Context) error {
	list, err := e.attachments().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	released := Each(ctx, list.Items, func(ctx context.Context, attachment storagev1.VolumeAttachment) error {
		return e.patchAttachment(ctx, attachment.Name, dropFinalizers)
	})
	return errors.Join(released, e.attachments().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
}

func (e *Env) patchAttachment(ctx context.Context, name, patch string, subresources ...string) error {
	_, err := e.attachments().Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...)
	return err
}

func (e *Env) attachments() storageclient.VolumeAttachmentInterface {
	return e.Kube.StorageV1().VolumeAttachments()
}
