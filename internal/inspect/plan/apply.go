package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/sets"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/prose"
)

// placeholderNodePort stands for the health-check port that the API server would choose.
const placeholderNodePort = 30000

// applyTo returns the live objects of one kind as applying the manifests would leave them.
// A dry run on the server would be more exact, but needs the right to write.
func (m *Manifests) applyTo(resource schema.GroupVersionResource, objects []runtime.Object) ([]runtime.Object, error) {
	if m == nil {
		return objects, nil
	}
	for _, given := range m.objects {
		if given.resource != resource {
			continue
		}
		i := slices.IndexFunc(objects, func(live runtime.Object) bool { return kubeID(live) == kubeID(given.Unstructured) })
		if i < 0 {
			i, objects = len(objects), append(objects, given.blank())
		}
		applied, err := given.applyTo(objects[i])
		if err != nil {
			return nil, fmt.Errorf("%s: applying %s %s: %w", given.file, given.GetKind(), given.GetName(), err)
		}
		if service, isService := applied.(*corev1.Service); isService {
			m.noteService(objects[i].(*corev1.Service), service, objects)
		}
		objects[i] = applied
	}
	return objects, nil
}

// blank returns an empty object of the type that the copy of Kubernetes holds for this kind.
func (given manifest) blank() runtime.Object {
	if given.resource.Group != corev1.GroupName {
		return given.NewEmptyInstance()
	}
	i := slices.IndexFunc(manifestKinds, func(k manifestKind) bool { return k.resource == given.resource })
	return manifestKinds[i].empty()
}

// applyTo does not know which tool will apply the manifest, so it removes what any of them would.
func (given manifest) applyTo(live runtime.Object) (runtime.Object, error) {
	earlier, err := lastManifests(live)
	if err != nil {
		return nil, err
	}
	merged, _ := json.Marshal(live) // It came from the wire.
	for _, last := range earlier {
		if merged, err = given.mergeInto(merged, last); err != nil {
			return nil, err
		}
	}
	applied := reflect.New(reflect.TypeOf(live).Elem()).Interface().(runtime.Object)
	if err := json.Unmarshal(merged, applied); err != nil {
		return nil, err
	}
	if service, isService := applied.(*corev1.Service); isService {
		completeService(service)
	} else {
		meta := applied.(metav1.Object)
		meta.SetGeneration(meta.GetGeneration() + 1)
	}
	return applied, nil
}

// mergeInto is kubectl's three-way merge: what the last manifest had and this one lacks is removed, and what others set stays.
func (given manifest) mergeInto(current, last []byte) ([]byte, error) {
	next, _ := given.MarshalJSON() // It came from JSON.
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(last, next, current)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(current, keepOthersEntries(patch, last))
}

// keepOthersEntries narrows a patch that removes all annotations to those of the last manifest.
// A manifest that has lost its last annotation gives such a patch, and ours and a pause must outlast it.
func keepOthersEntries(patch, last []byte) []byte {
	var changes struct {
		Metadata map[string]json.RawMessage `json:"metadata"`
	}
	var before metav1.PartialObjectMetadata
	if json.Unmarshal(patch, &changes) != nil || string(changes.Metadata["annotations"]) != "null" || json.Unmarshal(last, &before) != nil {
		return patch
	}
	removed := map[string]*string{}
	for key := range before.Annotations {
		removed[key] = nil
	}
	var whole map[string]json.RawMessage
	_ = json.Unmarshal(patch, &whole) // It was decoded just now.
	changes.Metadata["annotations"], _ = json.Marshal(removed)
	whole["metadata"], _ = json.Marshal(changes.Metadata)
	narrowed, _ := json.Marshal(whole)
	return narrowed
}

// lastManifests returns what was last applied to an object by kubectl, and to a Service by Helm or server-side apply.
// kubectl's is empty if it has applied none.
func lastManifests(live runtime.Object) ([][]byte, error) {
	found := [][]byte{[]byte(cmp.Or(live.(metav1.Object).GetAnnotations()[corev1.LastAppliedConfigAnnotation], "{}"))}
	service, isService := live.DeepCopyObject().(*corev1.Service)
	if !isService {
		return found, nil
	}
	for _, entry := range service.ManagedFields {
		// A manager that applies no ports only adds to the Service, as somebody who pauses it does.
		applies := entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), "f:ports")
		if (applies || entry.Manager == "helm") && entry.Subresource == "" {
			entry.Operation = metav1.ManagedFieldsOperationApply
			service.ManagedFields = []metav1.ManagedFieldsEntry{entry}
			owned, err := applycorev1.ExtractService(service, entry.Manager)
			if err != nil {
				return nil, err
			}
			text, _ := json.Marshal(owned) // It is plain data.
			found = append(found, text)
		}
	}
	return found, nil
}

// completeService does to a Service what the API server would.
func completeService(service *corev1.Service) {
	spec := &service.Spec
	if spec.Type != corev1.ServiceTypeLoadBalancer {
		service.Status.LoadBalancer = corev1.LoadBalancerStatus{}
	}
	if spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal && spec.HealthCheckNodePort == 0 {
		spec.HealthCheckNodePort = placeholderNodePort
	}
	// Without this, the manifest's changes to a load balancer that we have yet to take over would pass for drift.
	if _, known := service.Annotations[names.AppliedAnnotation]; !known {
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, names.AppliedAnnotation, "{}")
	}
}

// notes say what of the manifests the plan does not cover.
func (m *Manifests) notes(copied func(schema.GroupVersionResource) bool) (notes []string) {
	if m == nil {
		return nil
	}
	unread := m.otherKinds.Clone()
	for _, given := range m.objects {
		if !copied(given.resource) {
			unread.Insert(given.GetKind())
		}
	}
	if len(unread) > 0 {
		notes = append(notes, "Manifests of these kinds were not looked at: "+prose.Some(sets.List(unread), maxShown)+".")
	}
	return append(notes, m.newServices...)
}
