package gcecache

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// zoneFacts is what the shards of all kinds have learnt about one zone.
type zoneFacts struct {
	// markedDown means that the list of zones gives it the status DOWN. Such a zone
	// is still searched, since it may hold VMs and may answer.
	markedDown atomic.Bool
	// named means that a reader has asked for a VM in this very zone.
	named atomic.Bool
	// answered is the Unix time of the last good read.
	answered atomic.Int64
}

func (c *Cache) zoneFacts(zone gce.Scope) *zoneFacts {
	facts, known := c.factsByZone.Load(zone)
	if !known {
		facts, _ = c.factsByZone.LoadOrStore(zone, &zoneFacts{})
	}
	return facts.(*zoneFacts)
}

func (z *zoneFacts) inUse() bool {
	return z.named.Load() || time.Since(time.Unix(z.answered.Load(), 0)) < zoneUsableFor
}

// listZones returns a region's zones as one item, under the region's name.
func (c *Cache) listZones(ctx context.Context, region gce.Scope, _ gce.Selector) (gce.Listing[[]string], error) {
	zones, err := c.client.DescribeZones(ctx, region)
	var names []string
	for _, zone := range zones {
		names = append(names, zone.Name)
		c.zoneFacts(gce.Zonal(region.Project, zone.Name)).markedDown.Store(zone.Down)
	}
	return gce.Listing[[]string]{Items: map[string][]string{region.Region: names}, Calls: 1}, err
}
