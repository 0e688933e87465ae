// Package installed reads the flags and files of the controller from its Deployment or DaemonSet.
package installed

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Workload is an installed controller, ours or cloud-provider-gcp.
type Workload struct {
	// Name is as in "kube-system/deployment/gce-reconciler".
	Name string
	// Args are the controller's flags, without whatever launches it.
	Args []string
	// Env holds the variables whose values the Pod gives itself.
	Env map[string]string

	kube      kubernetes.Interface
	namespace string
	pod       corev1.PodSpec
	container corev1.Container
}

// Read takes KIND/NAME, which is in kube-system, or NAMESPACE/KIND/NAME.
func Read(ctx context.Context, kube kubernetes.Interface, ref string) (*Workload, error) {
	parts := strings.Split(strings.ToLower(strings.TrimSpace(ref)), "/")
	if len(parts) == 2 {
		parts = slices.Insert(parts, 0, metav1.NamespaceSystem)
	}
	if len(parts) != 3 {
		return nil, fmt.Errorf("want deployment/NAME, daemonset/NAME or NAMESPACE/KIND/NAME, not %.100q", ref)
	}
	w := &Workload{Name: strings.Join(parts, "/"), Env: map[string]string{}, kube: kube, namespace: parts[0]}
	switch kind, name := strings.TrimSuffix(parts[1], ".apps"), parts[2]; kind {
	case "deployment", "deployments", "deploy":
		deployment, err := kube.AppsV1().Deployments(w.namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		w.pod = deployment.Spec.Template.Spec
	case "daemonset", "daemonsets", "ds":
		daemonSet, err := kube.AppsV1().DaemonSets(w.namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		w.pod = daemonSet.Spec.Template.Spec
	default:
		return nil, fmt.Errorf("the kind must be deployment or daemonset, not %.40q", kind)
	}
	return w, w.readContainer()
}

var (
	variable = regexp.MustCompile(`\$\((\w+)\)`)
	// program matches the names that the binary is installed under, and not a flag whose value is such a path.
	program = regexp.MustCompile(`^([^-\s]\S*/|/)?(cloud-controller-manager|reconciler)$`)
)

func (w *Workload) readContainer() error {
	i := slices.IndexFunc(w.pod.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(slices.Concat(c.Command, c.Args), func(word string) bool { return strings.Contains(word, "--cloud-") })
	})
	if i < 0 && len(w.pod.Containers) != 1 {
		return fmt.Errorf("no container of %s has the flag --cloud-provider or --cloud-config", w.Name)
	}
	w.container = w.pod.Containers[max(i, 0)]
	for _, env := range w.container.Env {
		if env.ValueFrom == nil {
			w.Env[env.Name] = env.Value
		}
	}
	words := slices.Concat(w.container.Command, w.container.Args)
	switch at := slices.IndexFunc(words, program.MatchString); {
	case at >= 0 && (at == 0 || len(w.container.Command) > 0):
		words = words[at+1:]
	case len(w.container.Command) > 0:
		if slices.Contains(words, "-c") {
			return fmt.Errorf("%s starts the controller from a shell script; give its flags by hand", w.Name)
		}
		words = words[1:]
	}
	for _, word := range words {
		w.Args = append(w.Args, variable.ReplaceAllStringFunc(word, func(use string) string {
			return cmp.Or(w.Env[variable.FindStringSubmatch(use)[1]], use)
		}))
	}
	return nil
}

// ReadFile returns a file that the container has from a ConfigMap or a Secret.
func (w *Workload) ReadFile(ctx context.Context, file string) ([]byte, error) {
	var mount corev1.VolumeMount
	for _, m := range w.container.VolumeMounts {
		within := strings.HasPrefix(path.Clean(file)+"/", path.Clean(m.MountPath)+"/")
		if within && len(m.MountPath) > len(mount.MountPath) {
			mount = m
		}
	}
	inVolume := strings.Trim(path.Join(mount.SubPath, strings.TrimPrefix(path.Clean(file), path.Clean(mount.MountPath))), "/")
	for _, volume := range w.pod.Volumes {
		if volume.Name != mount.Name {
			continue
		}
		for _, source := range sourcesOf(volume) {
			if data, err := w.readSource(ctx, source, inVolume); data != nil || err != nil {
				return data, err
			}
		}
	}
	return nil, fmt.Errorf("%s does not have %s from a ConfigMap or Secret; copy the file from a Node, and give it to --cloud-config", w.Name, file)
}

// sourcesOf spells a ConfigMap or Secret volume as a projected one.
func sourcesOf(volume corev1.Volume) []corev1.VolumeProjection {
	switch configMap, secret := volume.ConfigMap, volume.Secret; {
	case configMap != nil:
		return []corev1.VolumeProjection{{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: configMap.LocalObjectReference, Items: configMap.Items}}}
	case secret != nil:
		name := corev1.LocalObjectReference{Name: secret.SecretName}
		return []corev1.VolumeProjection{{Secret: &corev1.SecretProjection{LocalObjectReference: name, Items: secret.Items}}}
	case volume.Projected != nil:
		return volume.Projected.Sources
	default:
		return nil
	}
}

// readSource returns nil if the source does not supply that path.
func (w *Workload) readSource(ctx context.Context, source corev1.VolumeProjection, file string) ([]byte, error) {
	switch {
	case source.ConfigMap != nil && keyOf(source.ConfigMap.Items, file) != "":
		configMap, err := w.kube.CoreV1().ConfigMaps(w.namespace).Get(ctx, source.ConfigMap.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		key := keyOf(source.ConfigMap.Items, file)
		if text, found := configMap.Data[key]; found {
			return []byte(text), nil
		}
		return configMap.BinaryData[key], nil
	case source.Secret != nil && keyOf(source.Secret.Items, file) != "":
		secret, err := w.kube.CoreV1().Secrets(w.namespace).Get(ctx, source.Secret.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return secret.Data[keyOf(source.Secret.Items, file)], nil
	default:
		return nil, nil
	}
}

// keyOf returns the key that a path in a volume has its content from, or "".
func keyOf(items []corev1.KeyToPath, file string) string {
	if len(items) == 0 {
		return file
	}
	for _, item := range items {
		if path.Clean(item.Path) == file {
			return item.Key
		}
	}
	return ""
}

// VM returns a VM that the controller can run on, or failing that any Node's. It is zero if no Node names one.
func (w *Workload) VM(ctx context.Context) (gce.Key, error) {
	const enough = 500
	for _, selector := range []string{labels.Set(w.pod.NodeSelector).String(), ""} {
		nodes, err := w.kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector, Limit: enough})
		if err != nil {
			return gce.Key{}, err
		}
		var found gce.Key
		for _, node := range nodes.Items {
			vm, _ := nodevm.ParseProviderID(node.Spec.ProviderID)
			// The VM of a Node that is not Ready may have gone.
			if vm.Name != "" && nodevm.Condition(&node, corev1.NodeReady) == corev1.ConditionTrue {
				return vm, nil
			}
			found = cmp.Or(found, vm)
		}
		if found.Name != "" {
			return found, nil
		}
	}
	return gce.Key{}, nil
}
