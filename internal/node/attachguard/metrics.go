package attachguard

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	admitted, refused, failed prometheus.Counter
	duration                  prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	reviews := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "gce_reconciler_attach_guard_reviews_total",
		Help: "Admission requests by result, dry runs included. The webhook's failure policy decides those that failed.",
	}, []string{"result"})
	return &metrics{
		admitted: reviews.WithLabelValues("admitted"),
		refused:  reviews.WithLabelValues("refused"),
		failed:   reviews.WithLabelValues("failed"),
		duration: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "gce_reconciler_attach_guard_review_duration_seconds",
			Help: "Time to answer an admission request, the wait behind the Node's other requests included.",
		}),
	}
}
