package names

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
)

// Services reads the informer's Services.
type Services struct {
	Ownership
	Informer cache.SharedIndexInformer
	lister   corelisters.ServiceLister
}

// NewServices registers the Service informer.
func NewServices(factory informers.SharedInformerFactory, ownership Ownership) *Services {
	informer := factory.Core().V1().Services()
	return &Services{ownership, informer.Informer(), informer.Lister()}
}

// Key returns "namespace/name".
func Key(service *corev1.Service) string { return cache.MetaObjectToName(service).String() }

// Get returns the Service with this key, or nil.
func (s *Services) Get(key string) *corev1.Service {
	object, _, _ := s.Informer.GetStore().GetByKey(key)
	service, _ := object.(*corev1.Service)
	return service
}

// Matching returns the Services that pass a test.
func (s *Services) Matching(test func(*corev1.Service) bool) []*corev1.Service {
	all, _ := s.lister.List(labels.Everything())
	return slices.DeleteFunc(all, func(service *corev1.Service) bool { return !test(service) })
}

// Served returns the Services that ask us for a load balancer.
func (s *Services) Served() []*corev1.Service { return s.Matching(s.Serves) }

// AnyUses reports whether some Service uses our load balancers of this kind.
func (s *Services) AnyUses(kind Kind) bool {
	return slices.ContainsFunc(s.Served(), func(service *corev1.Service) bool { return s.Uses(service, kind) })
}

// RecordAnnotation holds what a load balancer's next leader must know. Only we write it.
const RecordAnnotation = "gce-reconciler.dev/load-balancer-state"

// Edited reports whether a user has changed the Service. Our own patches do not count.
func Edited(before, after *corev1.Service) bool {
	usersAnnotations := func(service *corev1.Service) map[string]string {
		annotations := maps.Clone(service.Annotations)
		delete(annotations, RecordAnnotation)
		return annotations
	}
	return !before.DeletionTimestamp.Equal(after.DeletionTimestamp) ||
		!equality.Semantic.DeepEqual(before.Spec, after.Spec) ||
		!maps.Equal(usersAnnotations(before), usersAnnotations(after))
}
