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

// EventsRefresh is that time while audit entries flow, unless Options set a longer one.
const EventsRefresh = 10 * time.Minute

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

	// Project and NetworkProject are the cluster's own. If Project is set, failing reads of other projects and
	// regions share a small allowance.
	Project, NetworkProject string
	// EventsSubscription is a Pub/Sub subscription to Compute's audit entries. While they flow, what they name is
	// read at once, and the refresh slows to EventsRefresh.
	EventsSubscription string
}

// Cache is the shared copy of GCE. It makes no call outside Run.
type Cache struct {
	client  client
	region  string
	refresh time.Duration
	log     *zap.Logger
	metrics *metrics
	loops   loops
	events  *eventFlow
	places  *places
	// machineZones holds, by name, the zone in which a machine type was first met.
	machineZones sync.Map
	// factsByZone holds a *zoneFacts for each gce.Scope.
	factsByZone sync.Map
	// projectIDs holds the ID of each project number for which it has been proven.
	projectIDs sync.Map
	tables
	// allTables holds every table, whatever the type of its values.
	allTables []anyTable
}

// anyTable is what the tables of all kinds have in common.
type anyTable interface {
	backlogs() []Backlog
	measure(chan<- prometheus.Metric)
	noteChange(gce.Change) (read bool)
}

// New returns an empty Cache.
func New(api gce.API, opts Options) *Cache {
	c := &Cache{
		client:  clientFor(api),
		region:  opts.Region,
		refresh: cmp.Or(max(opts.Refresh, 0), DefaultRefresh),
		log:     cmp.Or(opts.Log, zap.NewNop()),
		metrics: newMetrics(opts.Metrics),
		places:  newPlaces(opts),
	}
	c.events = newEventFlow(opts, c.log)
	c.tables = newTables(c, opts.InstancePrefix)
	if opts.Metrics != nil {
		opts.Metrics.MustRegister(gauges{c})
	}
	if opts.EventsSubscription != "" {
		for range openPulls {
			c.loops.add(func(ctx context.Context) { c.pullChanges(ctx, opts.EventsSubscription) })
		}
	}
	return c
}

// Run answers misses and refreshes shards until ctx ends.
func (c *Cache) Run(ctx context.Context) { c.loops.run(ctx) }
