// Package patch writes the difference between two versions of a Kubernetes object.
// Informers hold trimmed objects, so an update would erase the fields that were cut.
//
// Each function takes the object as it was read and an edited copy of it, and returns the object as stored.
// They differ in which changes by other writers make the write fail.
package patch

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// Object is a Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Client is the typed client of one kind of object.
type Client[T Object] interface {
	Patch(
		ctx context.Context, name string, as types.PatchType, body []byte, opts metav1.PatchOptions, subresources ...string,
	) (T, error)
}

// Precondition is what must hold of the stored object for a patch to be accepted.
type Precondition int

const (
	// SameVersion requires that nobody has written to the object since it was read.
	SameVersion Precondition = iota
	// SameUID requires only that the object has not been replaced by another of its name.
	SameUID
)

// Apply sends a JSON merge patch. Such a patch replaces a list whole, so it requires the SameVersion,
// and must not be used to change a list that the informer trims.
func Apply[T Object](ctx context.Context, client Client[T], before, after T, subresources ...string) (patched T, err error) {
	from, to, err := encode(SameVersion, before, after)
	if err != nil {
		return patched, err
	}
	body, err := jsonpatch.CreateMergePatch(from, to)
	if err != nil {
		return patched, err
	}
	return client.Patch(ctx, before.GetName(), types.MergePatchType, body, metav1.PatchOptions{}, subresources...)
}

// Strategic sends a strategic merge patch, which only built-in kinds accept. In a list with a merge key,
// such as a Node's conditions, it leaves alone the items that before and after do not differ in.
func Strategic[T Object](
	ctx context.Context, client Client[T], require Precondition, before, after T, subresources ...string,
) (patched T, err error) {
	from, to, err := encode(require, before, after)
	if err != nil {
		return patched, err
	}
	body, err := strategicpatch.CreateTwoWayMergePatch(from, to, before)
	if err != nil {
		return patched, err
	}
	return client.Patch(ctx, before.GetName(), types.StrategicMergePatchType, body, metav1.PatchOptions{}, subresources...)
}

// encode returns the two documents that a merge patch is computed from.
func encode(require Precondition, before, after Object) (from, to []byte, err error) {
	before, after = before.DeepCopyObject().(Object), after.DeepCopyObject().(Object)
	// The API server takes a resource version or UID in a patch as a precondition. To be in the patch, it must differ.
	after.SetResourceVersion(before.GetResourceVersion())
	after.SetUID(before.GetUID())
	if require == SameUID {
		before.SetUID("")
	} else {
		before.SetResourceVersion("")
	}
	// An empty map is left out of JSON, so removing the last label that the informer kept would give
	// "labels": null, and erase the trimmed ones too. An entry that both documents share prevents that.
	shared := labels.Set{"(trimmed)": ""}
	for _, object := range []Object{before, after} {
		object.SetLabels(labels.Merge(object.GetLabels(), shared))
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), shared))
	}
	from, fromErr := json.Marshal(before)
	to, toErr := json.Marshal(after)
	return from, to, errors.Join(fromErr, toErr)
}

// CompareAndSwap sends a JSON patch. It requires the SameUID, and that each field which it changes is
// still as in before. Writes to other fields do not make it fail.
func CompareAndSwap[T Object](ctx context.Context, client Client[T], before, after T) (patched T, err error) {
	from, fromErr := runtime.DefaultUnstructuredConverter.ToUnstructured(before)
	to, toErr := runtime.DefaultUnstructuredConverter.ToUnstructured(after)
	if err := errors.Join(fromErr, toErr); err != nil {
		return patched, err
	}
	body, err := json.Marshal(append([]operation{{"test", "/metadata/uid", before.GetUID()}}, swaps("", from, to)...))
	if err != nil {
		return patched, err
	}
	return client.Patch(ctx, before.GetName(), types.JSONPatchType, body, metav1.PatchOptions{})
}

// operation is one step of a JSON patch. A test for null passes if the field is missing.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

var escapePointer = strings.NewReplacer("~", "~0", "/", "~1")

// swaps returns a test and a write for each field that differs between two decoded JSON values.
func swaps(path string, from, to any) (operations []operation) {
	fromFields, wasObject := from.(map[string]any)
	toFields, isObject := to.(map[string]any)
	switch {
	case reflect.DeepEqual(from, to):
		return nil
	case to == nil:
		return []operation{{"test", path, from}, {"remove", path, nil}}
	case !wasObject || !isObject:
		return []operation{{"test", path, from}, {"add", path, to}}
	}
	for _, key := range sets.List(sets.KeySet(fromFields).Union(sets.KeySet(toFields))) {
		operations = append(operations, swaps(path+"/"+escapePointer.Replace(key), fromFields[key], toFields[key])...)
	}
	return operations
}
