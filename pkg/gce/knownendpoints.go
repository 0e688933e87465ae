package gce

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// A list of endpoint groups gives only their sizes, and each Service has a group in every zone. To read
// the endpoints of all of them each minute would take 800 calls for 200 Services. So we read a group's endpoints
// when it is new to us, when its size has changed, and after a write of ours. An outside edit that keeps
// the size is found by an audit, which reads a few more groups with each refresh, the longest unread first.

const (
	// AuditedGroups is how many endpoint groups of a zone have their endpoints read with each refresh.
	AuditedGroups = 5
	// auditInterval is a little less than the time between two refreshes.
	auditInterval = 45 * time.Second
)

// groupVersion is what a list says about a group's endpoints.
type groupVersion struct {
	id   uint64
	size int64
}

type endpointsRead struct {
	version   groupVersion
	endpoints []Endpoint
	at        time.Time
}

// knownEndpoints remembers the last read of each group's endpoints.
type knownEndpoints struct {
	mu sync.Mutex
	// byGroup gets a new value at each write, so a read can tell that one has ended meanwhile.
	byGroup map[Key]*endpointsRead
	audited map[Scope]time.Time
}

func newKnownEndpoints() *knownEndpoints {
	return &knownEndpoints{byGroup: map[Key]*endpointsRead{}, audited: map[Scope]time.Time{}}
}

// fill gives the listed groups their endpoints, and returns those whose endpoints must be read instead.
func (k *knownEndpoints) fill(zone Scope, selector Selector, listed map[string]listedGroup) (toRead []listedGroup) {
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.byGroup, func(group Key, _ *endpointsRead) bool {
		return group.Scope == zone && selector.Matches(group.Name) && listed[group.Name].EndpointGroup == nil
	})
	var unchanged []listedGroup
	for _, group := range listed {
		switch last := k.byGroup[group.Key]; {
		case last == nil && group.version.size == 0:
		case last == nil || last.version != group.version:
			toRead = append(toRead, group)
		case len(last.endpoints) > 0:
			group.Endpoints, unchanged = last.endpoints, append(unchanged, group)
		}
	}
	if len(unchanged) > 0 && time.Since(k.audited[zone]) >= auditInterval {
		k.audited[zone] = time.Now()
		slices.SortFunc(unchanged, func(a, b listedGroup) int { return k.byGroup[a.Key].at.Compare(k.byGroup[b.Key].at) })
		toRead = append(toRead, unchanged[:min(len(unchanged), AuditedGroups)]...)
	}
	return toRead
}

// beginRead returns the function that stores the read's result, unless a write has ended meanwhile.
func (k *knownEndpoints) beginRead(group listedGroup) (remember func([]Endpoint)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	before := k.byGroup[group.Key]
	return func(endpoints []Endpoint) {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.byGroup[group.Key] == before {
			// A change between the list and this read must not pass for the listed version.
			k.byGroup[group.Key] = &endpointsRead{groupVersion{group.version.id, int64(len(endpoints))}, endpoints, time.Now()}
		}
	}
}

// invalidate has a group's endpoints read with the next list, whatever size that shows.
func (k *knownEndpoints) invalidate(group Key) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.byGroup[group] = &endpointsRead{}
}

// invalidateIfKnown is invalidate for a group that may be anybody's, or may not exist.
func (k *knownEndpoints) invalidateIfKnown(group Key) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byGroup[group] != nil {
		k.byGroup[group] = &endpointsRead{}
	}
}

func (k *knownEndpoints) forget(group Key) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.byGroup, group)
}
