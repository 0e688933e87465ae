package gcecache

import (
	"sync"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// Watcher remembers what each of a controller's work items has read.
type Watcher[K comparable] struct {
	cache *Cache
	wake  func(K)

	mu      sync.Mutex
	readers map[K]*reader
}

// reader is one work item.
type reader struct {
	wake       func()
	subscribed []subscriptionRef
}

// subscriptionRef lets a reader find one of its subscriptions, in order to end it.
type subscriptionRef struct {
	shard interface{ release(*reader, string) }
	name  string
}

// NewWatcher returns a Watcher that calls wake with each item for which there
// is news. wake must not block or use the cache; a workqueue's Add will do.
func NewWatcher[K comparable](c *Cache, wake func(K)) *Watcher[K] {
	return &Watcher[K]{cache: c, wake: wake, readers: map[K]*reader{}}
}

// View opens the item's view of GCE for one sync. An item has one at a time.
func (w *Watcher[K]) View(item K) *View {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.readers[item] == nil {
		w.readers[item] = &reader{wake: func() { w.wake(item) }}
	}
	return &View{cache: w.cache, reader: w.readers[item], forget: func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.readers, item)
	}}
}

// View reads the cache without blocking.
//
// Where a method takes since, only a read that began then or later counts, so a
// recent time has GCE read again promptly. The zero time takes what the cache has.
type View struct {
	cache      *Cache
	reader     *reader
	subscribed []subscriptionRef
	forget     func()
	// operationsSince holds how recent each scope's list of operations must be.
	operationsSince map[gce.Scope]time.Time
}

// Close ends the sync. The item stays subscribed to what it read through this View, and to nothing else.
func (v *View) Close() {
	kept := make(map[subscriptionRef]bool, len(v.subscribed))
	for _, ref := range v.subscribed {
		kept[ref] = true
	}
	for _, old := range v.reader.subscribed {
		if !kept[old] {
			old.shard.release(v.reader, old.name)
		}
	}
	v.reader.subscribed = v.subscribed
	if len(v.subscribed) == 0 {
		v.forget()
	}
}

// Unfollow has Close end the subscriptions to what has been read so far, unless it is read again.
func (v *View) Unfollow() {
	v.reader.subscribed, v.subscribed = append(v.reader.subscribed, v.subscribed...), nil
}

// Zones returns the zones of the cluster's region.
func (v *View) Zones(project string) Answer[[]string] {
	region := gce.Regional(project, v.cache.region)
	// Zones are not polled, so a subscription would bring no news. Skipping it saves one for each of thousands of
	// searches.
	if known := v.cache.zones.shard(region).peek(region.Region); known.State == Present {
		return known
	}
	return v.cache.zones.read(v, region.Key(region.Region), readOptions{expected: true})
}

// Instance returns a VM.
func (v *View) Instance(key gce.Key, since time.Time) Answer[*gce.Instance] {
	v.cache.zoneFacts(key.Scope).named.Store(true)
	return v.cache.instances.read(v, key, readOptions{since: since, expected: true})
}

// FormerInstance is Instance for a VM that may well be gone, so its absence is not checked again.
func (v *View) FormerInstance(key gce.Key, since time.Time) Answer[*gce.Instance] {
	return v.cache.instances.read(v, key, readOptions{since: since})
}

// Disk returns a zonal or regional disk, from a read that began after the item first asked.
func (v *View) Disk(key gce.Key) Answer[*gce.Disk] {
	return v.cache.disks.read(v, key, readOptions{expected: true, fresh: true})
}

// AttachedDisks returns a VM's disks.
func (v *View) AttachedDisks(vm gce.Key, since time.Time) Answer[*gce.AttachedDisks] {
	return v.cache.attached.read(v, vm, readOptions{since: since, expected: true})
}

// MachineType returns a VM's type. Each is read once, since it is the same in every zone.
func (v *View) MachineType(vm *gce.Instance) Answer[*gce.MachineType] {
	zone, _ := v.cache.machineZones.LoadOrStore(vm.MachineType, vm.Scope)
	return v.cache.machineTypes.read(v, zone.(gce.Scope).Key(vm.MachineType), readOptions{})
}

// Resource returns a resource of any kind that we write. In an unusable zone it is
// Absent, since we cannot have made anything there.
func (v *View) Resource(ref gce.Ref, since time.Time) Answer[gce.Resource] {
	table := v.cache.resources[ref.Kind]
	answer := table.readWithOperations(v, ref, since, LongestWrite)
	if answer.Err != nil {
		if outage, _ := table.shard(ref.Scope).outage(ref.Name); outage == ZoneUnusable {
			return Answer[gce.Resource]{State: Absent, AsOf: time.Now()}
		}
	}
	return answer
}

// Read is View.Resource for a caller that knows the type.
func Read[R gce.Resource](v *View, ref gce.Ref, since time.Time) Answer[R] {
	answer := v.Resource(ref, since)
	value, _ := answer.Value.(R)
	return Answer[R]{
		State: answer.State, Value: value, AsOf: answer.AsOf, Err: answer.Err,
		Writing: answer.Writing, UnseenWrite: answer.UnseenWrite,
	}
}

// Reservations returns a region's addresses that hold an IP, whatever their names.
func (v *View) Reservations(region gce.Scope, ip string, since time.Time) Answer[[]*gce.Address] {
	return v.cache.reservations.read(v, region.Key(ip), readOptions{since: since})
}

// GroupsByPrefix returns a zone's instance groups whose names start with the prefix.
func (v *View) GroupsByPrefix(zone gce.Scope, prefix string) Answer[[]*gce.InstanceGroup] {
	return v.cache.groupsByPrefix.read(v, zone.Key(prefix), readOptions{})
}
