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

// AnyUses reports whether some Service uses our load balancers of a kind that passes a test.
func (s *Services) AnyUses(test func(Kind) bool) bool {
	return len(s.Matching(func(service *corev1.Service) bool { return s.Uses(service, test) })) > 0
}

// The annotations that only we write.
const (
	// RecordAnnotation holds what a load balancer's next leader must know of a change.
	RecordAnnotation = "gce-reconciler.dev/load-balancer-state"
	// ResourcesAnnotation names the load balancer's GCE resources.
	ResourcesAnnotation = "gce-reconciler.dev/resources"
	// AppliedAnnotation tells an edit of the Service from an edit in GCE.
	AppliedAnnotation = "gce-reconciler.dev/last-applied"
	// NotesAnnotation holds what stays true of a load balancer, and cannot be read from GCE or the Service.
	NotesAnnotation = "gce-reconciler.dev/notes"
)

// OwnAnnotations returns the annotations that only we write.
func OwnAnnotations() []string {
	return []string{RecordAnnotation, ResourcesAnnotation, AppliedAnnotation, NotesAnnotation}
}

// Edited reports whether a user has changed the Service. Our own patches do not count.
func Edited(before, after *corev1.Service) bool {
	usersAnnotations := func(service *corev1.Service) map[string]string {
		annotations := maps.Clone(service.Annotations)
		for _, key := range OwnAnnotations() {
			delete(annotations, key)
		}
		return annotations
	}
	return !before.DeletionTimestamp.Equal(after.DeletionTimestamp) ||
		!equality.Semantic.DeepEqual(before.Spec, after.Spec) ||
		!maps.Equal(usersAnnotations(before), usersAnnotations(after))
}
