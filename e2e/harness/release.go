package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// Release is the chart, rendered with values that the plain manifest does not have.
type Release struct {
	// Args are its Deployment's arguments, for [ReplicaOptions].
	Args []string
	// Tolerations are those of its Pods.
	Tolerations []corev1.Toleration
	// Secret holds the guard's certificate, if the guard is on.
	Secret corev1.Secret

	templates string // the directory of the rendered files
}

// RenderChart renders the chart with values such as "attachGuard.enabled=true".
// If they turn the guard on, it grants the guard's rights and puts its
// certificate where Args say.
func (e *Env) RenderChart(ctx context.Context, values ...string) (*Release, error) {
	// The chart's lookups need the cluster, where the plain manifest's objects are not Helm's.
	_, err := e.Helm(ctx, "template", installName, Chart,
		"--output-dir="+e.dir, "--set="+strings.Join(values, ","), "--dry-run=server", "--take-ownership")
	if err != nil {
		return nil, err
	}
	release := &Release{templates: filepath.Join(e.dir, installName, "templates")}
	var deployment appsv1.Deployment
	if err := release.object("deployment.yaml", "Deployment", &deployment); err != nil {
		return nil, err
	}
	pod := deployment.Spec.Template.Spec
	release.Args, release.Tolerations = pod.Containers[0].Args, pod.Tolerations

	rbac, err := os.ReadFile(filepath.Join(release.templates, "attach-guard-rbac.yaml"))
	if errors.Is(err, os.ErrNotExist) {
		return release, nil
	} else if err != nil {
		return nil, err
	}
	return release, errors.Join(e.apply(ctx, bytes.NewReader(rbac)), release.mountCertificate(pod, e.dir))
}

// mountCertificate writes the guard's Secret into dir, which replaces its mount path in Args.
func (r *Release) mountCertificate(pod corev1.PodSpec, dir string) error {
	secret := &r.Secret
	if err := r.object("attach-guard.yaml", "Secret", secret); err != nil {
		return err
	}
	for name, data := range secret.Data {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	path, err := mountPath(pod, secret.Name)
	if err != nil {
		return err
	}
	for i, arg := range r.Args {
		r.Args[i] = strings.Replace(arg, path, dir, 1)
	}
	return nil
}

func mountPath(pod corev1.PodSpec, secret string) (string, error) {
	for _, volume := range pod.Volumes {
		for _, mount := range pod.Containers[0].VolumeMounts {
			if mount.Name == volume.Name && volume.Secret != nil && volume.Secret.SecretName == secret {
				return mount.MountPath, nil
			}
		}
	}
	return "", fmt.Errorf("the Deployment does not mount the Secret %s", secret)
}

func (r *Release) object(template, kind string, into runtime.Object) error {
	documents, err := os.ReadFile(filepath.Join(r.templates, template))
	if err != nil {
		return err
	}
	for document := range strings.SplitSeq(string(documents), "\n---\n") {
		if strings.Contains(document, "\nkind: "+kind+"\n") {
			return yaml.UnmarshalStrict([]byte(document), into)
		}
	}
	return fmt.Errorf("%s renders no %s", template, kind)
}

// Chart is the chart's path, for [Env.Helm].
const Chart = "deploy/chart"

// Helm runs helm on kube-system, from the root of the checkout.
func (e *Env) Helm(ctx context.Context, args ...string) (string, error) {
	helm, err := e.helm()
	if err != nil {
		return "", err
	}
	command := exec.CommandContext(ctx, helm, append(args, "--namespace="+metav1.NamespaceSystem, "--kubeconfig="+e.Kubeconfig)...)
	command.Dir, command.Env = e.root, []string{"HOME=" + e.dir}
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("helm %s: %w\n%s", args[0], err, output)
	}
	return string(output), nil
}

func (c *Cluster) helm() (string, error) {
	if path, err := c.Tool("helm"); err == nil {
		return path, nil
	}
	path, err := exec.LookPath(filepath.Join(c.root, ".tools", "helm", "bin", "helm"))
	if err != nil {
		return "", fmt.Errorf("finding helm (run `make tool-helm`): %w", err)
	}
	return path, nil
}
