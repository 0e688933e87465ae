package gcecache

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// FindInstance returns the region's VMs of this name.
func (v *View) FindInstance(project, name string, since time.Time) Search[*gce.Instance] {
	return v.cache.instances.search(v, project, name, readOptions{since: since})
}

// FindHostname returns the region's VMs that have this custom hostname, in full
// or as its first label. It reads whole zones, so it is a last resort.
func (v *View) FindHostname(project, hostname string, since time.Time) Search[gce.Key] {
	found := v.cache.hostnames.search(v, project, hostname, readOptions{since: since})
	return Search[gce.Key]{Found: slices.Concat(found.Found...), Pending: found.Pending, Err: found.Err, Outage: found.Outage}
}

// FindZonalDisk returns the region's zonal disks of this name. Disks are not polled,
// so only reads that began after the item first asked count.
func (v *View) FindZonalDisk(project, name string) Search[*gce.Disk] {
	return v.cache.disks.search(v, project, name, readOptions{fresh: true})
}

// FindDisk is FindZonalDisk for zonal and regional disks.
func (v *View) FindDisk(project, name string) Search[*gce.Disk] {
	return v.cache.disks.search(v, project, name, readOptions{fresh: true}, gce.Regional(project, v.cache.region))
}

// KnowsInstance reports whether a VM of this name has been seen in any zone of
// the project. It asks GCE nothing, so false proves no absence.
func (c *Cache) KnowsInstance(project, name string) bool {
	return slices.ContainsFunc(c.instances.allShards(), func(s *shard[*gce.Instance]) bool {
		_, present := s.firstSeen(name)
		return present && s.scope.Project == project
	})
}

// search asks every zone of the region, and any further scopes, for a name. age says how recent the reads must be.
func (t *table[V]) search(v *View, project, name string, age readOptions, scopes ...gce.Scope) Search[V] {
	zones := v.Zones(project)
	if zones.State != Present {
		return withoutZones[V](zones.Err)
	}
	for _, zone := range zones.Value {
		scopes = append(scopes, gce.Zonal(project, zone))
	}

	n := t.searchOptions(project, name, age)
	result := t.readAll(v, scopes, name, n)
	if !n.expected && len(result.Found) == 0 && result.Complete() {
		// The resource was deleted while we were reading. The other zones' older answers were accepted only
		// because it had been found, so ask them again.
		n.expected = true
		result = t.readAll(v, scopes, name, n)
	}
	if len(result.Found) == 0 && result.Complete() && zones.AsOf.Before(age.since) {
		// It may be in a zone that has been added since the zones were listed.
		region := gce.Regional(project, t.cache.region)
		again := t.cache.zones.read(v, region.Key(region.Region), readOptions{since: age.since})
		if again.State != Present {
			return withoutZones[V](again.Err)
		}
		return t.search(v, project, name, age, scopes[:len(scopes)-len(zones.Value)]...)
	}
	return result
}

func withoutZones[V any](err error) Search[V] {
	if err == nil {
		return Search[V]{Pending: true}
	}
	return Search[V]{Err: err, Outage: ZoneDelayed}
}

func (t *table[V]) readAll(v *View, scopes []gce.Scope, name string, n readOptions) Search[V] {
	var result Search[V]
	for _, scope := range scopes {
		switch answer := t.read(v, scope.Key(name), n); {
		case answer.State == Present:
			result.Found = append(result.Found, answer.Value)
		case answer.Err != nil:
			outage, empty := t.shard(scope).outage(name)
			if empty {
				continue
			}
			// Err stays with the first usable zone, so that an Event does not change as the outages age.
			if result.Outage <= ZoneUnusable {
				result.Err = answer.Err
			}
			result.Outage = max(result.Outage, outage)
		case answer.State == Unknown:
			result.Pending = true
		}
	}
	return result
}

// searchOptions adds to n how recent an Absent answer must be. Once the name has been found in one scope, the
// others only have to rule out a second resource of that name, and reads from about the same time will do. That
// saves a second round of lists when many Nodes join at once.
func (t *table[V]) searchOptions(project, name string, n readOptions) readOptions {
	n.searching = true
	for _, s := range t.shardsIn(gce.Regional(project, t.cache.region)) {
		if seen, present := s.firstSeen(name); present {
			n.absentSince = seen.Add(-batchInterval / 2)
			return n
		}
	}
	n.expected = true
	return n
}

// relaxSearches applies the weaker searchOptions to the names that another shard has found meanwhile, so that this
// shard does not list them for nothing. Their readers would do the same in their next sync, but may be far down a
// queue.
func (s *shard[V]) relaxSearches(names []string) {
	for _, name := range names {
		if relaxed := s.searchOptions(s.scope.Project, name, readOptions{}); !relaxed.expected {
			s.relaxSearch(name, relaxed.absentSince)
		}
	}
}

// awaitOtherZones waits a little while other zones are still reading their first list. What they find relaxes the
// searches here, which would otherwise have this zone listed in full again.
func (s *shard[V]) awaitOtherZones(ctx context.Context) {
	s.mu.Lock()
	large := s.listed.calls > 1
	s.mu.Unlock()
	listing := func(other *shard[V]) bool {
		other.mu.Lock()
		defer other.mu.Unlock()
		return other.listed.revision == 0 && other.reading > 0 && other.lastErr == nil
	}
	if large {
		// If the wait times out, the only cost is that list.
		_ = wait.PollUntilContextTimeout(ctx, batchInterval/10, batchInterval, true, func(context.Context) (bool, error) {
			return !slices.ContainsFunc(s.shardsIn(s.scope), listing), nil
		})
	}
}

func (s *shard[V]) relaxSearch(name string, absentSince time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entry(name)
	for _, sub := range e.subscriptions {
		if sub.searching && sub.expected {
			sub.expected, sub.absentSince = false, absentSince
		}
	}
	s.notify(name, e, false)
}
