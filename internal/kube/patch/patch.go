// Package patch writes the difference between two versions of a Kubernetes object.
// Informers hold trimmed objects, so an update would erase the fields that were cut.
package patch

import (
	"context"
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Object is a Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Client is the typed client of one kind of object.
type Client[T Object] interface {
	Patch(ctx context.Context, name string, as types.PatchType, body []byte, opts metav1.PatchOptions, subresources ...string) (T, error)
}

// Apply sends a JSON merge patch from before to after, and returns the object as stored. Such a patch
// replaces a list whole, so it carries before's resource version and fails if the object has changed since.
func Apply[T Object](ctx context.Context, client Client[T], before, after T, subresources ...string) (patched T, err error) {
	unversioned := before.DeepCopyObject().(T)
	unversioned.SetResourceVersion("")
	from, err := json.Marshal(unversioned)
	if err != nil {
		return patched, err
	}
	to, err := json.Marshal(after)
	if err != nil {
		return patched, err
	}
	body, err := jsonpatch.CreateMergePatch(from, to)
	if err != nil {
		return patched, err
	}
	return client.Patch(ctx, before.GetName(), types.MergePatchType, body, metav1.PatchOptions{}, subresources...)
}
