// Package clusterid follows the ConfigMap that names a cluster's shared load-balancer parts.
package clusterid

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

const (
	configMapName = "ingress-uid"
	uidKey        = "uid"
	providerKey   = "provider-uid"
)

// Source reads the cluster ID.
type Source struct {
	Informer   cache.SharedIndexInformer
	configMaps corelisters.ConfigMapNamespaceLister
	kube       kubernetes.Interface
}

// New registers an informer on that one ConfigMap, which is all that our role may read.
func New(env controllers.Env) *Source {
	kube := cmp.Or(env.ClusterIDKube, env.Kube)
	informer := env.Informers.InformerFor(&corev1.ConfigMap{}, func(_ kubernetes.Interface, resync time.Duration) cache.SharedIndexInformer {
		return coreinformers.NewFilteredConfigMapInformer(kube, metav1.NamespaceSystem, resync, cache.Indexers{}, selectOurs)
	})
	return &Source{informer, corelisters.NewConfigMapLister(informer.GetIndexer()).ConfigMaps(metav1.NamespaceSystem), kube}
}

func selectOurs(options *metav1.ListOptions) {
	options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, configMapName).String()
}

// List asks the API server for what the informer watches.
func (s *Source) List(ctx context.Context, options metav1.ListOptions) (*corev1.ConfigMapList, error) {
	return list(ctx, s.kube, options)
}

func list(ctx context.Context, kube kubernetes.Interface, options metav1.ListOptions) (*corev1.ConfigMapList, error) {
	selectOurs(&options)
	return kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).List(ctx, options)
}

// Read asks the API server for the cluster ID, and returns nil if there is none.
func Read(ctx context.Context, kube kubernetes.Interface) (*names.ClusterID, error) {
	found, err := list(ctx, kube, metav1.ListOptions{})
	if err != nil || len(found.Items) == 0 {
		return nil, err
	}
	if id, stored := idIn(&found.Items[0]); stored {
		return &id, nil
	}
	return nil, nil
}

// Get returns the cluster ID, if there is one yet.
func (s *Source) Get() (names.ClusterID, bool) {
	configMap, err := s.configMaps.Get(configMapName)
	if err != nil {
		return "", false
	}
	return idIn(configMap)
}

func idIn(configMap *corev1.ConfigMap) (names.ClusterID, bool) {
	id, found := configMap.Data[uidKey]
	if preferred, ok := configMap.Data[providerKey]; ok {
		id = preferred
	}
	return names.ClusterID(id), found
}

// Create makes the ConfigMap. If it has been deleted, the caller passes the ID that
// it held, so that the shared parts keep their names. An empty ID makes a new one.
func (s *Source) Create(ctx context.Context, former names.ClusterID) (created bool, err error) {
	if _, err := s.configMaps.Get(configMapName); err == nil {
		return false, fmt.Errorf("ConfigMap %s/%s lacks the key %q, which holds the cluster ID", metav1.NamespaceSystem, configMapName, uidKey)
	}
	id := cmp.Or(string(former), fmt.Sprintf("%016x", rand.Uint64()))
	_, err = s.kube.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: configMapName},
		Data:       map[string]string{uidKey: id, providerKey: id},
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return false, fmt.Errorf("storing the cluster ID: %w", err)
	}
	return err == nil, nil
}
