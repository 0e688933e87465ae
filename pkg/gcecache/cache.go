// Package gcecache keeps the one copy of GCE that all controllers read.
//
// A controller reads through a View and never blocks: what the cache does not
// know is Unknown, and the controller is woken when there is an answer or the
// answer changes. Reading a name is also what gets it fetched and kept fresh,
// so nothing is polled that no controller needs.
package gcecache

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// DefaultRefresh is the time between two lists of a shard that is in use.
const DefaultRefresh = time.Minute

// Options configure a Cache.
type Options struct {
	// Region is where resources of unknown zone are searched for.
	Region string
	// InstancePrefix is how the names of the cluster's VMs start. It only makes lists cheaper: VMs with other
	// names are found too.
	InstancePrefix string
	Refresh        time.Duration
	Log            *zap.Logger
	Metrics        prometheus.Registerer
}

// Cache is the shared copy of GCE. It makes no call outside Run.
type Cache struct {
	client  client
	region  string
	refresh time.Duration
	log     *zap.Logger
	metrics *metrics
	loops   loops
	// machineZones holds, by name, the zone in which a machine type was first met.
	machineZones sync.Map
	// factsByZone holds a *zoneFacts for each gce.Scope.
	factsByZone sync.Map
	// projectIDs holds the ID of each project number for which it has been proven.
	projectIDs sync.Map
	tables
	// allTables holds every table, whatever the type of its values.
	allTables []interface{ backlogs() []Backlog }
}

// New returns an empty Cache.
func New(api gce.API, opts Options) *Cache {
	c := &Cache{
		client:  clientFor(api),
		region:  opts.Region,
		refresh: cmp.Or(max(opts.Refresh, 0), DefaultRefresh),
		log:     cmp.Or(opts.Log, zap.NewNop()),
		metrics: newMetrics(opts.Metrics),
	}
	c.tables = newTables(c, opts.InstancePrefix)
	return c
}

// Run answers misses and refreshes shards until ctx ends.
func (c *Cache) Run(ctx context.Context) { c.loops.run(ctx) }
