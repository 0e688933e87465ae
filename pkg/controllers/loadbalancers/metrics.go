package loadbalancers

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/health"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/model"
)

type metrics struct {
	degraded *prometheus.GaugeVec
	health   *health.Gauges[types.UID]
}

func newMetrics(registry prometheus.Registerer) metrics {
	return metrics{
		degraded: promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
			Name: "gce_reconciler_degraded_load_balancers",
			Help: "Services that have the Degraded condition, by its reason.",
		}, []string{"reason"}),
		health: health.New[types.UID](registry, "load_balancer"),
	}
}

// measure counts a Service as a pass has left it.
func (m metrics) measure(state *serviceState, result model.Result) {
	status, reason := healthOf(result), model.Degraded(result.Service).Reason
	if result.Unconcerned {
		status, reason = health.Status{}, ""
	}
	m.health.Set(result.Service.UID, status)
	if state.degraded != "" {
		m.degraded.WithLabelValues(state.degraded).Dec()
	}
	if reason != "" {
		m.degraded.WithLabelValues(reason).Inc()
	}
	state.degraded = reason
}

func healthOf(result model.Result) health.Status {
	reason := model.Ready(result.Service).Reason
	status := health.Status{Namespace: result.Service.Namespace, Name: result.Service.Name, Reason: reason}
	switch {
	case result.Outage != "":
		status.State, status.Reason = health.Down, result.Outage
	case reason == model.ReasonServing:
		status.State, status.Reason = health.Ready, ""
	case reason == "", model.InProgress(reason):
		status.State, status.Reason = health.Pending, ""
	case reason == model.ReasonPaused:
		status.State = health.Paused
	case reason == model.ReasonDrifted:
		status.State = health.Drifted
	default:
		status.State = health.Failing
	}
	return status
}
