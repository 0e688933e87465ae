package app

import (
	"context"
	"flag"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/gce-reconciler/gce-reconciler/internal/app/election"
	"github.com/gce-reconciler/gce-reconciler/internal/app/reference"
	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

var updateReference = flag.Bool("update", false, "Rewrite docs/reference.md.")

// registeredMetrics returns the metrics of a leader that has everything switched on.
func registeredMetrics(t *testing.T) []reference.Metric {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	registry := reference.NewRegistry()
	registerBuildInfo(registry)

	p := newProcess(t, fake.NewSimpleClientset(), fullConfig, &atomic.Int32{})
	p.metrics, p.mux, p.options.guard.enabled = registry, http.NewServeMux(), true
	p.options.subscription = "projects/proj/subscriptions/gce-events"
	var err error
	p.elector, err = election.New(p.options.election, p.kube.leases, p.log, p.metrics)
	must(err)
	must(p.conf.Complete(t.Context()))
	env, err := p.newEnv(t.Context())
	must(err)
	must(p.serveGuard(env))

	runCluster(t, emulator.Config{}, func(c *cluster) {
		c.StartWired(func(env controllers.Env) (func(context.Context) error, error) {
			env.Metrics = registry
			return Wire(strings.Fields(routeFlags+" --allocate-node-cidrs --attach-limit-node-metrics"), &c.conf, env)
		})
		c.Pass(0)
	})
	metrics, err := registry.Metrics()
	must(err)
	return metrics
}

func TestReferenceIsUpToDate(t *testing.T) {
	const path = "../../docs/reference.md"
	want := reference.Page(NewCommand(), registeredMetrics(t))
	if *updateReference {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("docs/reference.md is out of date; run `go test ./internal/app -run Reference -update` (-code +page):\n%s", diff)
	}
}
