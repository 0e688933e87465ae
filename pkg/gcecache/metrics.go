package gcecache

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics is also the collector of the gauges, which are read off the shards.
type metrics struct {
	reads        *prometheus.CounterVec
	age, entries *prometheus.Desc

	mu     sync.Mutex
	shards []measurable
}

type measurable interface {
	measure(*metrics, chan<- prometheus.Metric)
}

type readCounters struct{ hits, misses prometheus.Counter }

func newMetrics(registry prometheus.Registerer) *metrics {
	shardLabels := []string{"kind", "project", "zone"}
	m := &metrics{
		reads: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Name: "gce_reconciler_cache_reads_total",
			Help: "Reads of the cache by controllers. A miss asks for a look at GCE, which misses share.",
		}, []string{"kind", "result"}),
		age: prometheus.NewDesc("gce_reconciler_cache_age_seconds",
			"Time since the last complete list of a polled shard began, or since the shard was first used.", shardLabels, nil),
		entries: prometheus.NewDesc("gce_reconciler_cache_entries",
			"Names that a shard holds an answer or a request for.", shardLabels, nil),
	}
	if registry != nil {
		registry.MustRegister(m)
	}
	return m
}

func (m *metrics) counters(kind string) readCounters {
	return readCounters{hits: m.reads.WithLabelValues(kind, "hit"), misses: m.reads.WithLabelValues(kind, "miss")}
}

func (m *metrics) track(shard measurable) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.shards = append(m.shards, shard)
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	out <- m.age
	out <- m.entries
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	shards := slices.Clone(m.shards)
	m.mu.Unlock()
	for _, shard := range shards {
		shard.measure(m, out)
	}
}

func (s *shard[V]) measure(m *metrics, out chan<- prometheus.Metric) {
	s.mu.Lock()
	entries, polled, listed := len(s.entries), s.inUse(), s.refreshed
	s.mu.Unlock()
	if listed.IsZero() {
		listed = s.created
	}
	labels := []string{s.name, s.scope.Project, s.scope.Location()}
	out <- prometheus.MustNewConstMetric(m.entries, prometheus.GaugeValue, float64(entries), labels...)
	if polled {
		out <- prometheus.MustNewConstMetric(m.age, prometheus.GaugeValue, time.Since(listed).Seconds(), labels...)
	}
}
