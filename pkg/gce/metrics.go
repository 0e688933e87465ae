package gce

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	calls       *prometheus.CounterVec
	durations   *prometheus.HistogramVec
	budgetWaits *prometheus.HistogramVec
	legacy      legacyMetrics
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	return &metrics{
		legacy: newLegacyMetrics(factory),
		calls: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "gce_reconciler_gce_calls_total",
			Help: "Compute API requests sent, retries and list pages included. A write has the result of its operation. " +
				"The zone label holds a zone, a region or \"global\".",
		}, []string{"method", "zone", "caller", "result"}),
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "gce_reconciler_gce_call_duration_seconds",
			Help:    "Time from sending a Compute API request to having read its reply.",
			Buckets: prometheus.ExponentialBuckets(0.025, 3, 9),
		}, []string{"method"}),
		budgetWaits: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "gce_reconciler_gce_budget_wait_seconds",
			Help:    "Time that a request waited for budget or for throttling to end. The count is the budget spent.",
			Buckets: []float64{0.01, 0.1, 1, 5, 15, 30, 60, 120},
		}, []string{"bucket"}),
	}
}

func (m *metrics) count(req request, caller string, err error) {
	result := "ok"
	if err != nil {
		result = string(kindOf(err))
	}
	m.calls.WithLabelValues(req.method, req.scope.Location(), caller, result).Inc()
}

func (m *metrics) timed(req request, took time.Duration) {
	m.durations.WithLabelValues(req.method).Observe(took.Seconds())
}

func (m *metrics) waited(bucket Bucket, took time.Duration) {
	m.budgetWaits.WithLabelValues(string(bucket)).Observe(took.Seconds())
}
