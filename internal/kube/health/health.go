// Package health exports the state of the objects that a controller looks after:
// a count for each state, and a series by name for each object that needs attention.
package health

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// State is a label of the metrics. Alerts select these words.
type State string

// The states.
const (
	Ready State = "ready"
	// Pending is work that is going well.
	Pending State = "pending"
	Failing State = "failing"
	// The rest are for load balancers. Down means that a published IP carries no traffic.
	Down    State = "down"
	Paused  State = "paused"
	Drifted State = "drifted"
)

// Status is the state of one object. It has a series of its own if it has a Reason.
type Status struct {
	Namespace, Name string
	State           State
	Reason          string
}

// Gauges holds the Status of each of a controller's work items.
type Gauges[K comparable] struct {
	counts, named *prometheus.GaugeVec

	mu     sync.Mutex
	byItem map[K]Status
	// sharers counts the items behind each named series. A Node with two ranges has two routes under one name.
	sharers map[Status]int
}

// New registers the metrics for one kind of object.
func New[K comparable](registry prometheus.Registerer, kind string) *Gauges[K] {
	factory, labels := promauto.With(registry), prometheus.Labels{"kind": kind}
	return &Gauges[K]{
		byItem: map[K]Status{}, sharers: map[Status]int{},
		counts: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "gce_reconciler_objects", ConstLabels: labels,
			Help: "Load balancers, routes, volumes and node groups, by state: ready, pending, failing, and for a " +
				"load balancer also down, paused or drifted.",
		}, []string{"state"}),
		named: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "gce_reconciler_unhealthy_objects", ConstLabels: labels,
			Help: "1 for each of those that is failing, down, paused or drifted, and for each pending node group. " +
				"A route has the name of its Node.",
		}, []string{"namespace", "name", "state", "reason"}),
	}
}

// Set replaces an item's Status. The zero Status removes the item.
func (g *Gauges[K]) Set(item K, status Status) {
	g.mu.Lock()
	defer g.mu.Unlock()
	old := g.byItem[item]
	if old == status {
		return
	}
	g.add(status, 1)
	g.add(old, -1)
	g.byItem[item] = status
	if status == (Status{}) {
		delete(g.byItem, item)
	}
}

// Forget removes an item.
func (g *Gauges[K]) Forget(item K) { g.Set(item, Status{}) }

func (g *Gauges[K]) add(s Status, n int) {
	if s.State != "" {
		g.counts.WithLabelValues(string(s.State)).Add(float64(n))
	}
	if s.Reason == "" {
		return
	}
	labels := []string{s.Namespace, s.Name, string(s.State), s.Reason}
	g.sharers[s] += n
	if g.sharers[s] > 0 {
		g.named.WithLabelValues(labels...).Set(1)
	} else {
		delete(g.sharers, s)
		g.named.DeleteLabelValues(labels...)
	}
}
