package groupclient

import (
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/gce-reconciler/gce-reconciler/pkg/apis/v1alpha1"
)

// The API server can hold a NodeGroup that does not fit our types, for example one that was stored under another
// version of the CRD. A typed client would fail the whole list, and so stop every group. Instead, such an object is
// replaced by a stub that has only its metadata and the error.

// conditionMalformed holds the error in a stub. It is never written to the API.
const conditionMalformed = "gce-reconciler.dev/Malformed"

// Malformed returns why a NodeGroup could not be decoded, or nil if it was.
func Malformed(group *v1alpha1.NodeGroup) error {
	if condition := meta.FindStatusCondition(group.Status.Conditions, conditionMalformed); condition != nil {
		return errors.New(condition.Message)
	}
	return nil
}

// convert returns the typed NodeGroup, or a stub.
func convert(object *unstructured.Unstructured) *v1alpha1.NodeGroup {
	group := &v1alpha1.NodeGroup{}
	// Unlike the unstructured converter, JSON decoding refuses a number that overflows its field.
	data, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, group)
	}
	if err == nil {
		return group
	}
	return &v1alpha1.NodeGroup{
		TypeMeta:   metav1.TypeMeta{APIVersion: object.GetAPIVersion(), Kind: object.GetKind()},
		ObjectMeta: meta.AsPartialObjectMetadata(object).ObjectMeta,
		Status: v1alpha1.NodeGroupStatus{
			Conditions: []metav1.Condition{{Type: conditionMalformed, Message: err.Error()}},
		},
	}
}

type tolerantCodecs struct{ runtime.NegotiatedSerializer }

// DecoderToVersion leaves each object its kind, which the recorder of Events needs.
func (tolerantCodecs) DecoderToVersion(decoder runtime.Decoder, _ runtime.GroupVersioner) runtime.Decoder {
	return tolerantDecoder{decoder}
}

// tolerantDecoder decodes malformed NodeGroups, in a list or alone, as stubs.
type tolerantDecoder struct{ strict runtime.Decoder }

func (d tolerantDecoder) Decode(
	data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	object, kind, err := d.strict.Decode(data, defaults, into)
	if err == nil || kind == nil || kind.GroupVersion() != v1alpha1.GroupVersion {
		return object, kind, err
	}
	// If this fails too, neither case matches and the first error stands.
	untyped, _ := runtime.Decode(unstructured.UnstructuredJSONScheme, data)
	switch untyped := untyped.(type) {
	case *unstructured.Unstructured:
		// A watch gives no object to decode into.
		if into == nil {
			return convert(untyped), kind, nil
		}
	case *unstructured.UnstructuredList:
		if list, ok := into.(*v1alpha1.NodeGroupList); ok {
			list.ResourceVersion, list.Continue, list.Items = untyped.GetResourceVersion(), untyped.GetContinue(), nil
			for _, item := range untyped.Items {
				list.Items = append(list.Items, *convert(&item))
			}
			return list, kind, nil
		}
	}
	return object, kind, err
}
