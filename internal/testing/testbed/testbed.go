// Package testbed runs controllers on virtual time, with the real cache, client
// and SDK over HTTP against the emulator, and an in-memory Kubernetes API.
package testbed

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/gce-reconciler/gce-reconciler/internal/emulator"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/trim"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// Refresh is long enough for every polled shard to be listed once, jitter included.
const Refresh = gcecache.DefaultRefresh * 5 / 4

// Bed is one test's world.
type Bed struct {
	T   *testing.T
	GCE *emulator.Emulator
	// Kube and Dynamic are the test's own clients. Their writes are not counted.
	Kube    kubernetes.Interface
	Dynamic dynamic.Interface
	Logs    *observer.ObservedLogs
	// Metrics is the registry of the process that was started last.
	Metrics *prometheus.Registry

	// These apply to the processes started after they are set.
	ClientOptions gce.Options
	CacheOptions  gcecache.Options
	Cluster       controllers.Cluster

	api    *apiServer
	events *recorder
	log    *zap.Logger
}

// Run runs a test in a synctest bubble.
func Run(t *testing.T, config emulator.Config, test func(*Bed)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.DebugLevel)
		b := &Bed{T: t, GCE: emulator.New(config), Logs: logs, api: newAPIServer(), events: &recorder{}, log: zap.New(core)}
		t.Cleanup(b.GCE.Close)
		t.Cleanup(b.explainFailure)
		b.Kube, b.Dynamic = b.api.client(nil), b.api.dynamicClient(nil)
		config = b.GCE.Config()
		b.Cluster = controllers.Cluster{Project: config.Project, NetworkProject: config.NetworkProject, Region: config.Region, Network: config.Network}
		test(b)
	})
}

// Controller is what every controller's New returns.
type Controller interface{ Run(context.Context) error }

// Start runs the controllers as a new leader would, on an empty cache. They
// stop with the test, or earlier through the function returned.
func (b *Bed) Start(build func(controllers.Env) []Controller) (stop func()) {
	b.T.Helper()
	return b.StartWired(func(env controllers.Env) (func(context.Context) error, error) {
		built := build(env)
		return func(ctx context.Context) error {
			var running errgroup.Group
			running.Go(func() error {
				env.Cache.Run(ctx)
				return nil
			})
			for _, controller := range built {
				running.Go(func() error { return controller.Run(ctx) })
			}
			return running.Wait()
		}, nil
	})
}

// StartWired is Start for the process's own wiring, which runs the cache too.
func (b *Bed) StartWired(wire Wiring) (stop func()) {
	b.T.Helper()
	p := b.StartStandby(wire)
	p.Lead()
	return p.Stop
}

func (b *Bed) newEnv(ctx context.Context, own *stalls) controllers.Env {
	b.Metrics = prometheus.NewRegistry()
	clientOptions, cacheOptions := b.ClientOptions, b.CacheOptions
	clientOptions.HTTPClient, clientOptions.Endpoint = cmp.Or(clientOptions.HTTPClient, b.GCE.Client()), emulator.Endpoint
	clientOptions.Log, clientOptions.Metrics = b.log, b.Metrics
	cacheOptions.Region, cacheOptions.Log, cacheOptions.Metrics = b.Cluster.Region, b.log, b.Metrics
	cacheOptions.Project, cacheOptions.NetworkProject = b.Cluster.Project, b.Cluster.NetworkProject
	client, err := gce.New(ctx, clientOptions)
	b.Must(err)

	kube := b.api.client(own)
	return controllers.Env{
		Kube:      kube,
		Dynamic:   b.api.dynamicClient(own),
		Informers: informers.NewSharedInformerFactoryWithOptions(kube, 0, informers.WithTransform(trim.Object)),
		Cache:     gcecache.New(client, cacheOptions),
		Events:    b.events,
		Log:       b.log,
		Metrics:   b.Metrics,
		Cluster:   b.Cluster,
	}
}

// Pass lets virtual time go by, and returns once everything is at rest.
func (b *Bed) Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// ResetCounts forgets the calls, writes and Events so far.
func (b *Bed) ResetCounts() {
	b.GCE.ResetCounts()
	b.api.resetWrites()
	b.events.reset()
}

// ExpectNoWrites fails the test if anything was written since the last reset.
func (b *Bed) ExpectNoWrites() {
	b.T.Helper()
	if counts := b.GCE.Counts(); counts.Writes > 0 {
		b.T.Errorf("%d writes to GCE, want none: %v", counts.Writes, counts.ByMethod)
	}
	if writes := b.KubeWrites(); len(writes) > 0 {
		b.T.Errorf("writes to Kubernetes, want none: %v", writes)
	}
}

// ExpectAdoption is ExpectNoWrites, but for the one patch that gives each adopted Service its Ready condition.
func (b *Bed) ExpectAdoption(cluster Incumbent) {
	b.T.Helper()
	want := slices.Repeat([]string{"patch services/status"}, len(cluster.Services))
	if writes := b.KubeWrites(); !slices.Equal(writes, want) {
		b.T.Errorf("writes to Kubernetes: %v, want %v", writes, want)
	}
	b.api.resetWrites()
	b.ExpectNoWrites()
}

// Metric returns the sum of the series of a gauge or counter that have all these labels, each "name=value".
func (b *Bed) Metric(name string, labels ...string) (sum float64) {
	b.T.Helper()
	families, err := b.Metrics.Gather()
	b.Must(err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			has := sets.New[string]()
			for _, label := range series.GetLabel() {
				has.Insert(label.GetName() + "=" + label.GetValue())
			}
			if family.GetName() == name && has.HasAll(labels...) {
				sum += series.GetGauge().GetValue() + series.GetCounter().GetValue()
			}
		}
	}
	return sum
}

// LoggedWrites returns the GCE writes in the log, each as "object action kind cause changes".
func (b *Bed) LoggedWrites() (writes []string) {
	for _, line := range b.Logs.FilterMessage("Wrote to GCE").All() {
		f := line.ContextMap()
		kind, _, _ := strings.Cut(fmt.Sprint(f["resource"]), "/")
		writes = append(writes, fmt.Sprintf("%s %s %s %s %s", f["object"], f["action"], kind, f["cause"], f["changes"]))
	}
	return writes
}

// Must ends the test on an error in its set-up.
func (b *Bed) Must(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

func (b *Bed) explainFailure() {
	if !b.T.Failed() {
		return
	}
	logs := b.Logs.All()
	for _, line := range logs[max(len(logs)-30, 0):] {
		b.T.Log(line.Time.Format("15:04:05.000"), line.Level, line.Message, line.ContextMap())
	}
}
