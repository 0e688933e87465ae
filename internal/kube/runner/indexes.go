package runner

import "k8s.io/client-go/tools/cache"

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
