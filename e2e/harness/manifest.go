package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
)

const (
	installName    = "gce-reconciler"
	cloudConfigKey = "gce.conf"
)

// manifest is what a replica takes from deploy/gce-reconciler.yaml.
type manifest struct {
	deployment  *appsv1.Deployment
	cloudConfig string
}

func (m manifest) container() corev1.Container {
	return m.deployment.Spec.Template.Spec.Containers[0]
}

func (c *Cluster) applyManifest(ctx context.Context, tree string) error {
	file, err := os.Open(filepath.Join(tree, "deploy", "gce-reconciler.yaml"))
	if err != nil {
		return err
	}
	defer file.Close()
	err = Eventually(ctx, func(ctx context.Context) error {
		_, err := c.Kube.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		return err
	})
	if err != nil {
		return err
	}
	if err := c.apply(ctx, file); err != nil {
		return err
	}
	if c.manifest.deployment, err = c.Kube.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, installName, metav1.GetOptions{}); err != nil {
		return err
	}
	configMap, err := c.Kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, installName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	c.manifest.cloudConfig = configMap.Data[cloudConfigKey]
	return nil
}

// apply uses server-side apply, which also refuses unknown fields.
func (c *Cluster) apply(ctx context.Context, documents io.Reader) error {
	client, err := dynamic.NewForConfig(c.config)
	if err != nil {
		return err
	}
	decoder := yaml.NewYAMLToJSONDecoder(documents)
	for {
		var object unstructured.Unstructured
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(object.Object) == 0 {
			continue
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		_, err := client.Resource(resource).Namespace(object.GetNamespace()).
			Apply(ctx, object.GetName(), &object, metav1.ApplyOptions{FieldManager: "e2e"})
		if err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
}
