package app

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/catchup"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/clusterid"
)

// sources returns the informers that were started before the election, and so may be behind.
// Those that a controller starts as the leader begin with a list of their own.
func (w wiring) sources(ctx context.Context) (sources []catchup.Source) {
	factory, core, storage := w.env.Informers, w.env.Kube.CoreV1(), w.env.Kube.StorageV1()
	for kind := range factory.WaitForCacheSync(ctx.Done()) {
		var source catchup.Source
		switch kind {
		case reflect.TypeFor[*corev1.Node]():
			source = catchup.SourceOf("nodes", factory.Core().V1().Nodes().Informer(), core.Nodes().List)
		case reflect.TypeFor[*corev1.Service]():
			source = catchup.SourceOf("services", factory.Core().V1().Services().Informer(), core.Services("").List)
		case reflect.TypeFor[*corev1.ConfigMap]():
			id := clusterid.New(w.envFor(serviceAccount))
			source = catchup.SourceOf("configmaps", id.Informer, id.List)
		case reflect.TypeFor[*corev1.PersistentVolume]():
			source = catchup.SourceOf("persistentvolumes", factory.Core().V1().PersistentVolumes().Informer(), core.PersistentVolumes().List)
		case reflect.TypeFor[*storagev1.VolumeAttachment]():
			source = catchup.SourceOf("volumeattachments", factory.Storage().V1().VolumeAttachments().Informer(), storage.VolumeAttachments().List)
		case reflect.TypeFor[*storagev1.CSINode]():
			source = catchup.SourceOf("csinodes", factory.Storage().V1().CSINodes().Informer(), storage.CSINodes().List)
		default:
			panic(fmt.Sprintf("an informer of %s needs a case here, so that a new leader waits for it", kind))
		}
		sources = append(sources, source)
	}
	return sources
}
