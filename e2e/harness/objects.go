package harness

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ScenarioLabel tells a scenario's objects from the cluster's own.
const ScenarioLabel = "e2e.gce-reconciler.dev/scenario"

func scenarioMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{ScenarioLabel: "true"}}
}

func scenarioObjects() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: ScenarioLabel}
}

// CreateVolume creates a PersistentVolume for a disk, with no topology of its own.
func (e *Env) CreateVolume(ctx context.Context, disk Disk) error {
	pv := &corev1.PersistentVolume{
		ObjectMeta: scenarioMeta(disk.Name),
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Capacity:    corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")},
		},
	}
	if disk.CSI {
		handle := fmt.Sprintf("projects/%s/zones/%s/disks/%s", Project, disk.Zone, disk.Name)
		pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "pd.csi.storage.gke.io", VolumeHandle: handle}
	} else {
		pv.Spec.GCEPersistentDisk = &corev1.GCEPersistentDiskVolumeSource{PDName: disk.Name}
	}
	_, err := e.Kube.CoreV1().PersistentVolumes().Create(ctx, pv, metav1.CreateOptions{})
	return err
}

// Events returns the Events about the named object, or about every object if
// name is empty. Those about the Lease are left out.
func (e *Env) Events(ctx context.Context, name string) ([]corev1.Event, error) {
	list, err := e.Kube.CoreV1().Events(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(event corev1.Event) bool {
		return name != "" && event.InvolvedObject.Name != name
	}), nil
}

// Warnings returns the reconciler's Warning Events, whatever they are about.
func (e *Env) Warnings(ctx context.Context) ([]corev1.Event, error) {
	ours := metav1.ListOptions{FieldSelector: "type=Warning,source=" + installName}
	list, err := e.Kube.CoreV1().Events(metav1.NamespaceAll).List(ctx, ours)
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// empty removes what the last scenario left.
func (c *Cluster) empty(ctx context.Context) error {
	core, all := c.Kube.CoreV1(), metav1.DeleteOptions{}
	lease := metav1.ListOptions{FieldSelector: "metadata.name=" + leaseName}
	clusterID := metav1.ListOptions{FieldSelector: "metadata.name=ingress-uid"}
	for _, step := range []func() error{
		func() error { return core.Nodes().DeleteCollection(ctx, all, scenarioObjects()) },
		func() error { return c.deleteVolumes(ctx) },
		func() error { return c.deleteServices(ctx) },
		func() error {
			return core.ConfigMaps(metav1.NamespaceSystem).DeleteCollection(ctx, all, clusterID)
		},
		func() error {
			return core.Events(metav1.NamespaceDefault).DeleteCollection(ctx, all, metav1.ListOptions{})
		},
		func() error {
			return core.Events(metav1.NamespaceSystem).DeleteCollection(ctx, all, metav1.ListOptions{})
		},
		func() error { return core.Events(OpenShiftNamespace).DeleteCollection(ctx, all, metav1.ListOptions{}) },
		func() error { return c.leases().DeleteCollection(ctx, all, lease) },
		func() error {
			return c.Kube.CoordinationV1().Leases(OpenShiftNamespace).DeleteCollection(ctx, all, lease)
		},
	} {
		if err := step(); err != nil {
			return fmt.Errorf("emptying the cluster: %w", err)
		}
	}
	return nil
}

// No controller runs that would take a finalizer off.
const dropFinalizers = `{"metadata":{"finalizers":null}}`

func (c *Cluster) deleteVolumes(ctx context.Context) error {
	list, err := c.Kube.CoreV1().PersistentVolumes().List(ctx, scenarioObjects())
	if err != nil {
		return err
	}
	return Each(ctx, list.Items, func(ctx context.Context, pv corev1.PersistentVolume) error { return c.DeleteVolume(ctx, pv.Name) })
}

// DeleteVolume deletes a PersistentVolume, finalizers and all.
func (c *Cluster) DeleteVolume(ctx context.Context, name string) error {
	client := c.Kube.CoreV1().PersistentVolumes()
	if _, err := client.Patch(ctx, name, types.MergePatchType, []byte(dropFinalizers), metav1.PatchOptions{}); err != nil {
		return err
	}
	return client.Delete(ctx, name, metav1.DeleteOptions{})
}

func (c *Cluster) deleteServices(ctx context.Context) error {
	client := c.services()
	list, err := client.List(ctx, scenarioObjects())
	if err != nil {
		return err
	}
	return Each(ctx, list.Items, func(ctx context.Context, service corev1.Service) error {
		if _, err := client.Patch(ctx, service.Name, types.MergePatchType, []byte(dropFinalizers), metav1.PatchOptions{}); err != nil {
			return err
		}
		// One that was being deleted went with its finalizers.
		if err := client.Delete(ctx, service.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}
