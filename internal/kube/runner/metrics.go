package runner

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/util/workqueue"
)

type queueMetrics struct {
	depth, unfinished, longest *prometheus.GaugeVec
	adds, retries              *prometheus.CounterVec
	waited, worked             *prometheus.HistogramVec
}

// NewMetrics registers the workqueue_* families that Kubernetes components export, each labelled with
// the queue's name. It does not use client-go's global provider.
func NewMetrics(registry prometheus.Registerer) workqueue.MetricsProvider {
	factory, labels := promauto.With(registry), []string{"name"}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	counter := func(name, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string) *prometheus.HistogramVec {
		buckets := prometheus.ExponentialBuckets(0.0001, 4, 12) // 100 µs to 7 min
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	return &queueMetrics{
		depth:      gauge("workqueue_depth", "Keys waiting in the queue."),
		unfinished: gauge("workqueue_unfinished_work_seconds", "Time spent so far on all keys in progress."),
		longest:    gauge("workqueue_longest_running_processor_seconds", "Time spent so far on the oldest key in progress."),
		adds:       counter("workqueue_adds_total", "Keys added to the queue."),
		retries:    counter("workqueue_retries_total", "Keys scheduled to be added again later."),
		waited:     histogram("workqueue_queue_duration_seconds", "Time that a key waited for a worker."),
		worked:     histogram("workqueue_work_duration_seconds", "Time that a worker spent on a key."),
	}
}

func (p *queueMetrics) NewDepthMetric(name string) workqueue.GaugeMetric {
	return p.depth.WithLabelValues(name)
}

func (p *queueMetrics) NewAddsMetric(name string) workqueue.CounterMetric {
	return p.adds.WithLabelValues(name)
}

func (p *queueMetrics) NewLatencyMetric(name string) workqueue.HistogramMetric {
	return p.waited.WithLabelValues(name)
}

func (p *queueMetrics) NewWorkDurationMetric(name string) workqueue.HistogramMetric {
	return p.worked.WithLabelValues(name)
}

func (p *queueMetrics) NewUnfinishedWorkSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return p.unfinished.WithLabelValues(name)
}

func (p *queueMetrics) NewLongestRunningProcessorSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return p.longest.WithLabelValues(name)
}

func (p *queueMetrics) NewRetriesMetric(name string) workqueue.CounterMetric {
	return p.retries.WithLabelValues(name)
}
