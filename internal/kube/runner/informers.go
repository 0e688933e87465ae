package runner

import (
	"k8s.io/client-go/tools/cache"
)

// OnChange adapts one typed function to an informer. before is nil for a new
// object, and after is nil for a deleted one.
func OnChange[T any](handle func(before, after *T)) cache.ResourceEventHandler {
	typed := func(object any) *T {
		if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = tombstone.Obj
		}
		value, _ := object.(*T)
		return value
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { handle(nil, typed(object)) },
		UpdateFunc: func(before, after any) { handle(typed(before), typed(after)) },
		DeleteFunc: func(object any) {
			if before := typed(object); before != nil {
				handle(before, nil)
			}
		},
	}
}

// IndexByEach adapts one typed function to an informer's index.
func IndexByEach[T any](values func(*T) []string) cache.IndexFunc {
	return func(object any) ([]string, error) { return values(object.(*T)), nil }
}

// IndexBy is IndexByEach for one value. An empty value is not indexed.
func IndexBy[T any](value func(*T) string) cache.IndexFunc {
	return IndexByEach(func(object *T) []string {
		if text := value(object); text != "" {
			return []string{text}
		}
		return nil
	})
}

// Indexed returns the objects that an index holds under a value.
func Indexed[T any](indexer cache.Indexer, index, value string) (found []*T) {
	objects, _ := indexer.ByIndex(index, value) // It fails only for an unknown index.
	for _, object := range objects {
		found = append(found, object.(*T))
	}
	return found
}
