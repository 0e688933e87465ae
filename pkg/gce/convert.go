package gce

import "slices"

// orZero reads an optional part of a reply.
func orZero[T any](optional *T) T {
	if optional == nil {
		var zero T
		return zero
	}
	return *optional
}

// mapEach converts a slice. Empty gives nil, so that values compare equal.
func mapEach[From, To any](items []From, convert func(From) To) []To {
	if len(items) == 0 {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func sortedSet(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// untrimmed is the trim function of a get whose reply is edited and sent back in a write.
func untrimmed[T any](_ Scope, resource *T) *T { return resource }

func firstRef(links []string) Ref {
	if len(links) == 0 {
		return Ref{}
	}
	return linkedRef(links[0])
}
