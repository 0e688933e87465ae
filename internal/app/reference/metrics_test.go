package reference

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

func TestMetricsAreDescribedBeforeTheirFirstUse(t *testing.T) {
	registry := NewRegistry()
	with := promauto.With(registry)
	with.NewCounterVec(prometheus.CounterOpts{Name: "a", Help: `A "quoted", word.`}, []string{"zone", "kind"})
	with.NewHistogram(prometheus.HistogramOpts{Name: "b", Help: "B."})
	for _, controller := range []string{"nodes", "routes"} {
		with.NewGauge(prometheus.GaugeOpts{Name: "c", Help: "C.", ConstLabels: prometheus.Labels{"controller": controller}})
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "d", Help: "D."}, func() float64 { return 0 })

	got, err := registry.Metrics()
	want := []Metric{
		{"a", "counter", `A "quoted", word.`, []string{"zone", "kind"}},
		{"b", "histogram", "B.", nil},
		{"c", "gauge", "C.", []string{"controller"}},
		{"d", "gauge", "D.", nil},
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Errorf("error %v, metrics (-want +got):\n%s", err, diff)
	}
}

func TestAMetricWithoutHelpIsAnError(t *testing.T) {
	registry := NewRegistry()
	promauto.With(registry).NewGauge(prometheus.GaugeOpts{Name: "a"})
	if got, err := registry.Metrics(); err == nil {
		t.Errorf("got %v, want an error", got)
	}
}
