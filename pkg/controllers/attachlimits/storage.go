package attachlimits

import (
	"context"
	"errors"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/informers"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/node/attachlimit"
)

const (
	byNode = "attachlimits/node"
	byDisk = "attachlimits/disk"
)

// storage holds the informers that only a cluster with limits needs.
type storage struct {
	csiNodes             storagelisters.CSINodeLister
	attachments, volumes cache.SharedIndexInformer
}

func watchStorage(
	ctx context.Context, factory informers.SharedInformerFactory, csiNodeChanged func(before, after *storagev1.CSINode),
) (*storage, error) {
	csiNodes := factory.Storage().V1().CSINodes()
	s := &storage{
		csiNodes:    csiNodes.Lister(),
		attachments: factory.Storage().V1().VolumeAttachments().Informer(),
		volumes:     factory.Core().V1().PersistentVolumes().Informer(),
	}
	_, err := csiNodes.Informer().AddEventHandler(runner.OnChange(csiNodeChanged))
	err = errors.Join(err,
		s.attachments.AddIndexers(cache.Indexers{
			byNode: runner.IndexBy(attachlimit.NodeOf),
			byDisk: runner.IndexBy(func(attachment *storagev1.VolumeAttachment) string {
				return diskOf(attachment.Spec.Source.InlineVolumeSpec)
			}),
		}),
		s.volumes.AddIndexers(cache.Indexers{byDisk: runner.IndexBy(func(volume *corev1.PersistentVolume) string { return diskOf(&volume.Spec) })}))
	factory.Start(ctx.Done())
	return s, err
}

func diskOf(volume *corev1.PersistentVolumeSpec) string {
	switch {
	case volume == nil:
		return ""
	case volume.GCEPersistentDisk != nil:
		return volume.GCEPersistentDisk.PDName
	case volume.CSI != nil && volume.CSI.Driver == attachlimit.Driver:
		return path.Base(volume.CSI.VolumeHandle)
	default:
		return ""
	}
}

func (s *storage) synced() bool { return s.attachments.HasSynced() && s.volumes.HasSynced() }

// unmanaged counts the disks that are no volume of Kubernetes, such as the boot disk.
func (s *storage) unmanaged(disks []string) int {
	return len(slices.DeleteFunc(slices.Clone(disks), func(disk string) bool {
		return count(s.volumes, byDisk, disk)+count(s.attachments, byDisk, disk) > 0
	}))
}

func (s *storage) attached(node string) int { return count(s.attachments, byNode, node) }

func count(informer cache.SharedIndexInformer, index, value string) int {
	keys, _ := informer.GetIndexer().IndexKeys(index, value)
	return len(keys)
}
