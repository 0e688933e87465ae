package app

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/healthz"
)

const (
	drainTimeout = time.Second
	maxScrapes   = 10
)

// registry is an interface so that the generator of the reference can see each registration.
type registry interface {
	prometheus.Registerer
	prometheus.Gatherer
}

func newRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registerBuildInfo(registry)
	return registry
}

func registerBuildInfo(registry prometheus.Registerer) {
	promauto.With(registry).NewGauge(prometheus.GaugeOpts{
		Name:        "gce_reconciler_build_info",
		Help:        "Always 1; the labels describe the binary.",
		ConstLabels: prometheus.Labels{"version": version(), "go_version": runtime.Version()},
	}).Set(1)
}

// newOpenHandler serves the probes, which need no credentials. Neither checks GCE,
// because restarting us would not end an outage there.
func newOpenHandler(watchdog healthz.HealthChecker, synced *atomic.Bool) *http.ServeMux {
	mux := http.NewServeMux()
	healthz.InstallHandler(mux, healthz.PingHealthz, watchdog)
	healthz.InstallReadyzHandler(mux, healthz.NamedCheck("informers", func(*http.Request) error {
		if !synced.Load() {
			return errors.New("not synced yet")
		}
		return nil
	}))
	return mux
}

func newProtectedHandler(metrics prometheus.Gatherer, profiling bool) http.Handler {
	mux := http.NewServeMux()
	if profiling {
		mux.HandleFunc("GET /debug/pprof/", pprof.Index)
		mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	}
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	return mux
}

// serve answers over HTTPS until stop is called, which frees the port.
// What open does not match goes to protected.
func serve(o *options, open *http.ServeMux, protected http.Handler) (stop func(), err error) {
	if err := o.serving.MaybeDefaultWithSelfSignedCerts("localhost", nil, []net.IP{net.IPv4(127, 0, 0, 1)}); err != nil {
		return nil, err
	}
	var info *server.SecureServingInfo
	if err := o.serving.ApplyTo(&info); err != nil {
		return nil, fmt.Errorf("serving on --secure-port: %w", err)
	}
	if info == nil {
		return func() {}, nil
	}
	if protected, err = o.auth.protect(protected, info); err != nil {
		return nil, errors.Join(err, info.Listener.Close())
	}
	open.Handle("/", protected)
	stopping := make(chan struct{})
	drained, closed, err := info.Serve(open, drainTimeout, stopping)
	if err != nil {
		return nil, fmt.Errorf("serving on --secure-port: %w", err)
	}
	return func() {
		close(stopping)
		<-drained
		<-closed
	}, nil
}
