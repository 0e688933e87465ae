package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These agree with hack/e2e-kind.sh and e2e/kind/cluster.yaml.
const (
	kindDirVariable = "E2E_KIND_DIR"
	kindNode        = "gce-reconciler-e2e-control-plane"
	emulatorImage   = "localhost/gce-emulator:dev"
	kindFirstPort   = 18080
	kindPorts       = 6
)

// podLauncher runs host-network Pods on kind's one Node, whose ports Docker maps to our loopback.
type podLauncher struct {
	cluster *Cluster
	started int
}

func (c *Cluster) useKind(context.Context) error {
	dir := os.Getenv(kindDirVariable)
	c.Kubeconfig, c.auditLog = filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "audit.log")
	c.launcher = &podLauncher{cluster: c}
	return nil
}

// freePort goes round the mapped ports; no scenario starts more programs than there are.
func (l *podLauncher) freePort() (int, error) {
	l.started++
	return kindFirstPort + l.started%kindPorts, nil
}

func (l *podLauncher) startEmulator(ctx context.Context, log string, port int, args []string) (*Process, error) {
	return l.start(ctx, log, &corev1.Pod{Spec: corev1.PodSpec{
		HostNetwork: true,
		Containers:  []corev1.Container{{Name: "emulator", Image: emulatorImage, Args: append(args, listenArg("0.0.0.0", port))}},
	}})
}

// startReplica runs the Deployment's Pod template, less the fixed port that would stop two sharing a Node.
func (l *podLauncher) startReplica(ctx context.Context, log string, spec replicaSpec) (*Process, error) {
	if spec.binary != "" || len(spec.env) > 0 {
		return nil, errors.New("kind runs the image, with no other binary or environment")
	}
	pod := &corev1.Pod{Spec: *l.cluster.manifest.deployment.Spec.Template.Spec.DeepCopy()}
	pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount = spec.account, ""
	pod.Annotations = map[string]string{cloudConfigKey: spec.cloudConfig}
	pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{
		Items: []corev1.DownwardAPIVolumeFile{{
			Path:     cloudConfigKey,
			FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + cloudConfigKey + "']"},
		}},
	}}
	container := &pod.Spec.Containers[0]
	container.Args, container.Ports, container.LivenessProbe, container.ReadinessProbe = spec.args, nil, nil, nil
	container.Env = append(container.Env,
		corev1.EnvVar{Name: "GCE_METADATA_HOST", Value: spec.metadataHost},
		corev1.EnvVar{Name: "KUBERNETES_SERVICE_HOST", Value: loopback},
		corev1.EnvVar{Name: "KUBERNETES_SERVICE_PORT", Value: "6443"},
	)
	return l.start(ctx, log, pod)
}

func (l *podLauncher) start(ctx context.Context, log string, pod *corev1.Pod) (*Process, error) {
	pods := l.cluster.Kube.CoreV1().Pods(metav1.NamespaceSystem)
	pod.GenerateName, pod.Spec.NodeName, pod.Spec.RestartPolicy = "e2e-", kindNode, corev1.RestartPolicyNever
	pod, err := pods.Create(ctx, pod, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	status, err := l.awaitContainer(ctx, pod.Name, func(s corev1.ContainerStatus) bool { return s.ContainerID != "" })
	if err != nil {
		return nil, err
	}
	// Deleting the Pod would lose its exit code, so signals go through the runtime.
	signal := func(s syscall.Signal) error {
		grace := map[syscall.Signal]string{syscall.SIGTERM: "30", syscall.SIGKILL: "0"}[s]
		return exec.Command("docker", "exec", kindNode, "crictl", "stop", "--timeout", grace, strings.TrimPrefix(status.ContainerID, "containerd://")).Run()
	}
	return watchProcess(log, signal, func() int { return l.follow(context.WithoutCancel(ctx), pod.Name, log) }), nil
}

// follow copies a Pod's output until it ends. It returns the exit code, or -1 if it lost track.
func (l *podLauncher) follow(ctx context.Context, pod, log string) int {
	file, err := os.Create(log)
	if err != nil {
		return -1
	}
	defer file.Close()
	if stream, err := l.cluster.Kube.CoreV1().Pods(metav1.NamespaceSystem).GetLogs(pod, &corev1.PodLogOptions{Follow: true}).Stream(ctx); err == nil {
		_, _ = io.Copy(file, stream)
		stream.Close()
	}
	status, err := l.awaitContainer(ctx, pod, func(s corev1.ContainerStatus) bool { return s.State.Terminated != nil })
	if err != nil {
		fmt.Fprintln(file, err)
		return -1
	}
	return int(status.State.Terminated.ExitCode)
}

func (l *podLauncher) awaitContainer(ctx context.Context, name string, reached func(corev1.ContainerStatus) bool) (corev1.ContainerStatus, error) {
	var status corev1.ContainerStatus
	err := Eventually(ctx, func(ctx context.Context) error {
		pod, err := l.cluster.Kube.CoreV1().Pods(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if statuses := pod.Status.ContainerStatuses; len(statuses) == 0 || !reached(statuses[0]) {
			return fmt.Errorf("the status of Pod %s is %v", name, &pod.Status)
		}
		status = pod.Status.ContainerStatuses[0]
		return nil
	})
	return status, err
}
