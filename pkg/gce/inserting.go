package gce

import "sync"

// inserting counts the inserts that are running, by resource.
type inserting struct {
	mu    sync.Mutex
	byRef map[Ref]int
}

func (i *inserting) begin(ref Ref) (end func()) {
	i.add(ref, 1)
	return func() { i.add(ref, -1) }
}

func (i *inserting) add(ref Ref, n int) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.byRef[ref] += n
	if i.byRef[ref] == 0 {
		delete(i.byRef, ref)
	}
}

func (i *inserting) has(ref Ref) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.byRef[ref] > 0
}
