package gcecache

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	reads                  *prometheus.CounterVec
	age, interval, entries *prometheus.Desc
}

type readCounters struct{ hits, misses prometheus.Counter }

func newMetrics(registry prometheus.Registerer) *metrics {
	shardLabels := []string{"kind", "project", "zone"}
	return &metrics{
		reads: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Name: "gce_reconciler_cache_reads_total",
			Help: "Reads of the cache by controllers. A miss asks for a look at GCE, which misses share.",
		}, []string{"kind", "result"}),
		age: prometheus.NewDesc("gce_reconciler_cache_age_seconds",
			"Time since the last complete list of a polled shard began, or since the shard was first used.", shardLabels, nil),
		interval: prometheus.NewDesc("gce_reconciler_cache_refresh_interval_seconds",
			"Time that a polled shard now leaves between two lists. It is longer while audit entries flow.", shardLabels, nil),
		entries: prometheus.NewDesc("gce_reconciler_cache_entries",
			"Names that a shard holds an answer or a request for.", shardLabels, nil),
	}
}

func (m *metrics) counters(kind string) readCounters {
	return readCounters{hits: m.reads.WithLabelValues(kind, "hit"), misses: m.reads.WithLabelValues(kind, "miss")}
}

// gauges is the collector of the metrics that are read off the shards.
type gauges struct{ cache *Cache }

// Describe implements prometheus.Collector.
func (g gauges) Describe(out chan<- *prometheus.Desc) {
	out <- g.cache.metrics.age
	out <- g.cache.metrics.interval
	out <- g.cache.metrics.entries
}

// Collect implements prometheus.Collector.
func (g gauges) Collect(out chan<- prometheus.Metric) {
	for _, t := range g.cache.allTables {
		t.measure(out)
	}
}

func (t *table[V]) measure(out chan<- prometheus.Metric) {
	for _, s := range t.allShards() {
		// Users' objects can name any number of places that do not exist.
		if t.cache.places.known(s.scope) {
			s.measureShard(out)
		}
	}
}

func (s *shard[V]) measureShard(out chan<- prometheus.Metric) {
	s.mu.Lock()
	entries, polled, listed, interval := len(s.entries), s.inUse(), s.refreshed, s.refreshInterval()
	s.mu.Unlock()
	if listed.IsZero() {
		listed = s.created
	}
	m, labels := s.cache.metrics, []string{s.name, s.scope.Project, s.scope.Location()}
	out <- prometheus.MustNewConstMetric(m.entries, prometheus.GaugeValue, float64(entries), labels...)
	if polled {
		out <- prometheus.MustNewConstMetric(m.age, prometheus.GaugeValue, time.Since(listed).Seconds(), labels...)
		out <- prometheus.MustNewConstMetric(m.interval, prometheus.GaugeValue, interval.Seconds(), labels...)
	}
}
