// Package groupclient reads and writes NodeGroups as typed objects. `make generate` writes the packages below it.
package groupclient

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/groupclient/generated/scheme"
	generated "github.com/gce-reconciler/gce-reconciler/internal/kube/groupclient/generated/typed/apis/v1alpha1"
	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// Client is what the controller needs of the NodeGroup API.
type Client interface {
	// NewInformer returns an informer of *v1alpha1.NodeGroup. Check each of them with Malformed.
	NewInformer(cache.Indexers) (cache.SharedIndexInformer, error)
	UpdateStatus(context.Context, *v1alpha1.NodeGroup, metav1.UpdateOptions) (*v1alpha1.NodeGroup, error)
}

// New returns a Client that is built on the generated one.
func New(config *rest.Config) (Client, error) {
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/apis", &v1alpha1.GroupVersion
	// Custom resources are not served as protobuf.
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = tolerantCodecs{scheme.Codecs.WithoutConversion()}
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("creating the NodeGroup client: %w", err)
	}
	return typedClient{generated.New(client).NodeGroups()}, nil
}

type typedClient struct{ generated.NodeGroupInterface }

func (c typedClient) NewInformer(indexers cache.Indexers) (cache.SharedIndexInformer, error) {
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return c.List(ctx, options)
		},
		WatchFuncWithContext: c.Watch,
	}
	return cache.NewSharedIndexInformer(source, &v1alpha1.NodeGroup{}, 0, indexers), nil
}

// FromDynamic returns a Client for a program that has only a dynamic one.
func FromDynamic(client dynamic.Interface) Client { return dynamicClient{client} }

type dynamicClient struct{ api dynamic.Interface }

func (c dynamicClient) NewInformer(indexers cache.Indexers) (cache.SharedIndexInformer, error) {
	informer := dynamicinformer.NewFilteredDynamicInformer(
		c.api, v1alpha1.NodeGroups, metav1.NamespaceAll, 0, indexers, nil).Informer()
	return informer, informer.SetTransform(func(object any) (any, error) {
		// An informer may transform an object twice.
		if untyped, ok := object.(*unstructured.Unstructured); ok {
			return convert(untyped), nil
		}
		return object, nil
	})
}

func (c dynamicClient) UpdateStatus(
	ctx context.Context, group *v1alpha1.NodeGroup, options metav1.UpdateOptions,
) (*v1alpha1.NodeGroup, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(group)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{Object: fields}
	written, err := c.api.Resource(v1alpha1.NodeGroups).UpdateStatus(ctx, object, options)
	if err != nil {
		return nil, err
	}
	return convert(written), nil
}
