package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/volume"
)

// StartScheduling runs kube-scheduler, and kube-controller-manager with its
// attach-detach controller alone, until the Env stops.
func (e *Env) StartScheduling() error {
	e.onStop(e.deleteWorkloads)
	return errors.Join(
		e.startComponent("kube-scheduler"),
		e.startComponent("kube-controller-manager", "--controllers=persistentvolume-attach-detach-controller", "--flex-volume-plugin-dir="+e.dir+"/flex"),
	)
}

func (e *Env) startComponent(name string, args ...string) error {
	path, err := e.Tool(name)
	if err != nil {
		return err
	}
	common := []string{"--kubeconfig=" + e.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500"}
	process, err := startProcess(e.logPath(name), path, slices.Concat(common, args), nil)
	if err == nil {
		e.components = append(e.components, process)
	}
	return err
}

// ClaimVolume provisions a disk, and binds a claim of the same name to its PersistentVolume.
func (e *Env) ClaimVolume(ctx context.Context, disk Disk) error {
	if err := e.Provision(ctx, disk); err != nil {
		return err
	}
	claims := e.Kube.CoreV1().PersistentVolumeClaims(metav1.NamespaceDefault)
	claim, err := claims.Create(ctx, boundClaim(disk.Name), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	binding := fmt.Appendf(nil, `{"spec":{"claimRef":{"namespace":%q,"name":%q,"uid":%q}}}`, claim.Namespace, claim.Name, claim.UID)
	if _, err := e.Kube.CoreV1().PersistentVolumes().Patch(ctx, disk.Name, types.MergePatchType, binding, metav1.PatchOptions{}); err != nil {
		return err
	}
	claim.Status.Phase = corev1.ClaimBound
	_, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}

func boundClaim(name string) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: scenarioMeta(name), Spec: corev1.PersistentVolumeClaimSpec{
		VolumeName:  name,
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")}},
	}}
	claim.Annotations = map[string]string{volume.AnnBindCompleted: "yes"}
	return claim
}

// CreatePod creates a Pod that uses a claimed disk. With no node, it is left to the scheduler.
func (e *Env) CreatePod(ctx context.Context, disk Disk, node string) error {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: disk.Name}}
	_, err := e.Kube.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, &corev1.Pod{ObjectMeta: scenarioMeta(disk.Name), Spec: corev1.PodSpec{
		NodeName:   node,
		Volumes:    []corev1.Volume{{Name: "data", VolumeSource: source}},
		Containers: []corev1.Container{{Name: "app", Image: "localhost/never-pulled", VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}}},
		// No controller runs that would take this taint off a new Node.
		Tolerations: []corev1.Toleration{{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists}},
	}}, metav1.CreateOptions{})
	return err
}

// DeletePods removes every Pod at once, as a kubelet does when they have stopped.
func (e *Env) DeletePods(ctx context.Context) error {
	return e.Kube.CoreV1().Pods(metav1.NamespaceDefault).DeleteCollection(ctx, *metav1.NewDeleteOptions(0), scenarioObjects())
}

func (e *Env) deleteWorkloads(ctx context.Context) error {
	claims := e.Kube.CoreV1().PersistentVolumeClaims(metav1.NamespaceDefault)
	list, err := claims.List(ctx, scenarioObjects())
	if err != nil {
		return err
	}
	released := Each(ctx, list.Items, func(ctx context.Context, claim corev1.PersistentVolumeClaim) error {
		_, err := claims.Patch(ctx, claim.Name, types.MergePatchType, []byte(dropFinalizers), metav1.PatchOptions{})
		return err
	})
	return errors.Join(released, e.DeletePods(ctx), claims.DeleteCollection(ctx, metav1.DeleteOptions{}, scenarioObjects()))
}
