package runner

import "k8s.io/client-go/tools/cache"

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
