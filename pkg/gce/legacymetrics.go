package gce

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// legacyMetrics are cloud-provider-gcp's, for the dashboards that were built on
// them. They count whole requests: a list with its pages, a write with its wait.
type legacyMetrics struct {
	durations *prometheus.HistogramVec
	errors    *prometheus.CounterVec
}

func newLegacyMetrics(factory promauto.Factory) legacyMetrics {
	labels := []string{"request", "region", "zone", "version"}
	return legacyMetrics{
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "cloudprovider_gce_api_request_duration_seconds",
			Help: "Time that a Compute request took, with its pages, retries and operation. As in cloud-provider-gcp.",
		}, labels),
		errors: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "cloudprovider_gce_api_request_errors",
			Help: "Compute requests that failed in the end. As in cloud-provider-gcp.",
		}, labels),
	}
}

// observe records one request. It takes a pointer to the error so that it can be deferred.
func (m legacyMetrics) observe(method string, scope Scope, began time.Time, err *error) {
	if errors.Is(*err, context.Canceled) {
		return
	}
	const unused = "<n/a>"
	region := scope.Region
	if scope.Zone != "" {
		region = ""
	}
	labels := []string{legacyRequest(method), cmp.Or(region, unused), cmp.Or(scope.Zone, unused), "v1"}
	m.durations.WithLabelValues(labels...).Observe(time.Since(began).Seconds())
	if *err != nil {
		m.errors.WithLabelValues(labels...).Inc()
	}
}

// legacyRequest gives the calls that cloud-provider-gcp does not make a name in its style.
func legacyRequest(method string) string {
	switch method {
	case "addresses.insert":
		return "address_reserve"
	case "firewalls.patch":
		return "firewall_Patch"
	}
	collection, verb, _ := strings.Cut(method, ".")
	verb = cmp.Or(legacyVerbs[verb], strings.ToLower(verb))
	if collection == string(KindLegacyHealthCheck) {
		return "healthcheck_" + verb + "_legacy"
	}
	return cmp.Or(legacyNouns[collection], strings.ToLower(strings.TrimSuffix(collection, "s"))) + "_" + verb
}

var (
	legacyNouns = map[string]string{
		"addresses": "address", "instances": "instances", "regionBackendServices": "backendservice",
		"regionDisks": "disk", "routes": "routes", "zones": "zones",
	}
	legacyVerbs = map[string]string{
		"insert": "create", "patch": "update", "listInstances": "list_instances",
		"addInstance": "add_instances", "addInstances": "add_instances",
		"removeInstance": "remove_instances", "removeInstances": "remove_instances",
	}
)
