package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	cloudproviderapi "k8s.io/cloud-provider/api"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
)

const (
	emulatorPod  = "gce-emulator"
	emulatorPort = 18080
)

// ConnectCluster uses a cluster with real kubelets, which e2e/install/run.sh has made.
func ConnectCluster(ctx context.Context, kubeconfig string) (*Cluster, error) {
	c, err := newCluster(ctx)
	if err != nil {
		return nil, err
	}
	c.Kubeconfig = kubeconfig
	if err := c.connect(); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// PodEnv is an Env on real kubelets. The emulator is a Pod, and the scenario installs the replicas with Helm.
type PodEnv struct {
	*Env
	// VMs has one VM for each Node.
	VMs []VM
}

// NewPodEnv starts an emulator that has a VM for each Node. The Nodes must be uninitialised.
func (c *Cluster) NewPodEnv(ctx context.Context) (*PodEnv, error) {
	dir, err := os.MkdirTemp(c.dir, "env-")
	if err != nil {
		return nil, err
	}
	e := &PodEnv{Env: &Env{Cluster: c, dir: dir}}
	nodes, err := c.Kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	e.VMs = e.NewVMs(NodePrefix, len(nodes.Items))
	for i, node := range nodes.Items {
		if !hasTaint(&node, cloudproviderapi.TaintExternalCloudProvider) {
			return nil, fmt.Errorf("the Node %s is initialised already", node.Name)
		}
		vm := &e.VMs[i]
		vm.Name, vm.InternalIP = node.Name, node.Annotations[cloudproviderapi.AnnotationAlphaProvidedIPAddr]
		vm.Tag, _, _ = strings.Cut(node.Name, "-")
	}
	err = e.editNodes(ctx, func(node *corev1.Node) {
		// The chart's two replicas each need a control-plane Node.
		node.Labels["node-role.kubernetes.io/control-plane"], node.Labels[ScenarioLabel] = "", "true"
		// kubeadm puts this label on its control-plane Node, and the scenarios expect every Node to be a host.
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
	})
	if err != nil {
		return nil, err
	}
	if err := e.startEmulatorPod(ctx); err != nil {
		return nil, err
	}
	return e, errors.Join(e.GrantRole(ctx, ControllerRole), e.CreateVMs(ctx, e.VMs...))
}

// EmulatorHost returns the address at which Pods reach the emulator.
func (e *PodEnv) EmulatorHost() string { return e.emulatorHost }

func (e *PodEnv) startEmulatorPod(ctx context.Context) error {
	host := e.VMs[0]
	e.emulatorHost = net.JoinHostPort(host.InternalIP, strconv.Itoa(emulatorPort))
	args := append(e.options.emulatorArgs(), listenArg(host.InternalIP, emulatorPort))
	if err := e.RunPod(ctx, host.Name, emulatorPod, args...); err != nil {
		return err
	}
	// The API server's proxy reaches a Pod even where this machine has no route to its Node.
	client, err := rest.HTTPClientFor(e.config)
	if err != nil {
		return err
	}
	e.GCE = emulator.NewRemote(fmt.Sprintf("%s/api/v1/namespaces/default/pods/%s:%d/proxy", e.config.Host, emulatorPod, emulatorPort), client)
	return Eventually(ctx, e.emulatorAnswers)
}

// RunPod runs one of the images that e2e/install/run.sh builds, with the Node's own network and processes.
func (e *PodEnv) RunPod(ctx context.Context, node, program string, args ...string) error {
	pod := &corev1.Pod{ObjectMeta: scenarioMeta(program), Spec: corev1.PodSpec{
		NodeName: node, HostNetwork: true, HostPID: true, RestartPolicy: corev1.RestartPolicyNever,
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		Containers:  []corev1.Container{{Name: program, Image: "localhost/" + program + ":e2e", Args: args}},
	}}
	// A new cluster refuses Pods until its default ServiceAccount exists.
	return Eventually(ctx, func(ctx context.Context) error {
		_, err := e.Kube.CoreV1().Pods(metav1.NamespaceDefault).Create(ctx, pod, metav1.CreateOptions{})
		return err
	})
}

// Stop leaves the cluster ready for the next PodEnv. The replicas must have gone.
// It fails if IAM refused any of their calls.
func (e *PodEnv) Stop(ctx context.Context) error {
	pods := e.Kube.CoreV1().Pods(metav1.NamespaceDefault)
	return errors.Join(
		e.checkIAM(ctx),
		e.deleteServices(ctx),
		e.deleteAttachments(ctx),
		e.editNodes(ctx, uninitialise),
		pods.DeleteCollection(ctx, metav1.DeleteOptions{}, scenarioObjects()),
		Eventually(ctx, func(ctx context.Context) error {
			if _, err := pods.Get(ctx, emulatorPod, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
				return errors.Join(errors.New("the emulator's Pod has not gone"), err)
			}
			return nil
		}),
	)
}

// uninitialise undoes all that can be undone. A provider ID cannot, but a kubelet may register with one too.
func uninitialise(node *corev1.Node) {
	delete(node.Annotations, instanceIDAnnotation)
	for _, label := range []string{corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelInstanceTypeStable} {
		delete(node.Labels, label)
	}
	taint := corev1.Taint{Key: cloudproviderapi.TaintExternalCloudProvider, Value: "true", Effect: corev1.TaintEffectNoSchedule}
	if !slices.Contains(node.Spec.Taints, taint) {
		node.Spec.Taints = append(node.Spec.Taints, taint)
	}
}

func (e *PodEnv) editNodes(ctx context.Context, edit func(*corev1.Node)) error {
	nodes := e.Kube.CoreV1().Nodes()
	return Each(ctx, e.VMs, func(ctx context.Context, vm VM) error {
		return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			node, err := nodes.Get(ctx, vm.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			edit(node)
			_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
			return err
		})
	})
}
