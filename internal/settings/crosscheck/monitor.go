package crosscheck

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	informerscorev1 "k8s.io/client-go/informers/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/clusterid"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/hosts"
	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodenet"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/internal/settings"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// debounce is how long we collect changes before a round of checks, since a round may read every Node's VM.
const debounce = 50 * time.Millisecond

// Monitor checks the settings for as long as one is not confirmed, and publishes the findings in env.Settings.
type Monitor struct {
	env  controllers.Env
	opts Options
	// ignore reports contradictions in the log alone, and holds nothing back.
	ignore       bool
	log          *zap.Logger
	contradicted *prometheus.GaugeVec
	nodes        informerscorev1.NodeInformer
	// services and clusterID are nil without load balancers.
	services  *names.Services
	clusterID *clusterid.Source
	routes    routeList

	// Set by Run. The queue has one key, so one round runs at a time.
	queue      *runner.Runner[string]
	watcher    *gcecache.Watcher[string]
	results    map[settings.Name]result
	stopRoutes func()
	// cacheWakeups counts the times that the cache has woken us.
	cacheWakeups atomic.Uint64
}

const allSettings = "settings"

// NewMonitor returns a Monitor. It registers informers, and marks every setting as unchecked.
func NewMonitor(env controllers.Env, opts Options, ignore bool) *Monitor {
	m := &Monitor{
		env: env, opts: opts, ignore: ignore, log: env.Log.Named("settings"), nodes: env.Informers.Core().V1().Nodes(),
		contradicted: promauto.With(env.Metrics).NewGaugeVec(prometheus.GaugeOpts{
			Name: "gce_reconciler_setting_contradicted",
			Help: "1 while the cluster contradicts a setting, and the writes that depend on it are held back.",
		}, []string{"setting"}),
	}
	env.Settings.Set(map[settings.Name]settings.Finding{})
	m.nodes.Informer()
	if opts.LoadBalancers {
		m.services, m.clusterID = names.NewServices(env.Informers, opts.Ownership), clusterid.New(env)
	}
	return m
}

// Run works until ctx ends. The informers must have synced.
func (m *Monitor) Run(ctx context.Context) error {
	m.queue = runner.New(runner.Options{Name: "settings", Workers: 1, Log: m.log, Metrics: m.env.QueueMetrics}, m.sync)
	m.watcher = gcecache.NewWatcher(m.env.Cache, func(string) {
		m.cacheWakeups.Add(1)
		m.wake()
	})
	routesCtx, stopRoutes := context.WithCancel(ctx)
	defer stopRoutes()
	m.stopRoutes = stopRoutes
	err := m.watch()
	if err != nil && ctx.Err() == nil {
		stopRoutes()
		m.queue.Run(routesCtx) // This only shuts the queue down.
		return fmt.Errorf("watching the evidence for the settings: %w", err)
	}
	m.queue.Add(allSettings)
	runner.RunAll(ctx, m.queue.Run, func(context.Context) {
		if m.opts.Routes {
			m.routes.follow(routesCtx, m.env.Cache, m.env.Cluster.NetworkProject, m.wake)
		}
	})
	return nil
}

func (m *Monitor) wake() {
	if m.env.Rehearsal {
		m.queue.Wake(allSettings) // A plan does not wait for timers.
		return
	}
	m.queue.WakeAfter(allSettings, debounce)
}

func (m *Monitor) watch() error {
	_, err := m.nodes.Informer().AddEventHandler(runner.OnChange(func(before, after *corev1.Node) {
		if before == nil || after == nil || !sameEvidence(before, after) {
			m.wake()
		}
	}))
	if err != nil || !m.opts.LoadBalancers {
		return err
	}
	_, servicesErr := m.services.Informer.AddEventHandler(runner.OnChange(func(_, after *corev1.Service) {
		if after == nil || m.services.Serves(after) || m.services.Dismantles(after) {
			m.wake()
		}
	}))
	_, idErr := m.clusterID.Informer.AddEventHandler(runner.OnChange(func(_, _ *corev1.ConfigMap) { m.wake() }))
	return errors.Join(servicesErr, idErr)
}

// sameEvidence reports whether two versions of a Node look the same to the checks, as after a heartbeat.
func sameEvidence(a, b *corev1.Node) bool {
	return a.Spec.ProviderID == b.Spec.ProviderID && slices.Equal(nodenet.Ranges(a), nodenet.Ranges(b)) &&
		nodevm.Managed(a) == nodevm.Managed(b) && nodevm.Uninitialized(a) == nodevm.Uninitialized(b) &&
		hosts.Eligible(a) == hosts.Eligible(b)
}

func (m *Monitor) sync(context.Context, string) error {
	view := m.watcher.View(allSettings)
	defer view.Close()
	wakeups := m.cacheWakeups.Load()
	earlier := maps.Clone(m.results)
	maps.DeleteFunc(earlier, func(_ settings.Name, r result) bool { return r.Outdated != nil && r.Outdated() })
	e := &evidence{Options: m.opts, Objects: m.objects(), cluster: m.env.Cluster, view: view}
	routesMatter := earlier[settings.ClusterName].State != settings.Confirmed || earlier[settings.Network].State != settings.Confirmed
	if routesMatter {
		e.routes = m.routes.snapshot()
	} else {
		m.stopRoutes()
	}

	results := e.check(earlier)
	for name, found := range results {
		found = m.report(name, earlier[name], found)
		if name == settings.ClusterID && found.Outdated == nil && m.opts.LoadBalancers {
			found.Outdated = m.idDiffersFrom(e.ClusterID)
		}
		if found.State == settings.Unchecked && !found.unused {
			found.Err = e.readErr
		}
		found.awaitsAccess = found.State == settings.Unconfirmed && e.readDenied
		if found.awaitsAccess {
			// When a denied read succeeds, the cache wakes us and the controllers at the same time.
			// The finding expires at that moment, so that they do not write before we have checked again.
			found.Outdated = either(found.Outdated, func() bool { return m.cacheWakeups.Load() != wakeups })
		}
		results[name] = found
	}
	m.results = results
	// Publishing wakes every item that is held back, so do it only if something has changed.
	alike := func(a, b result) bool {
		return a.State == b.State && a.awaitsAccess == b.awaitsAccess && (a.Err == nil) == (b.Err == nil)
	}
	if !maps.EqualFunc(earlier, results, alike) {
		m.env.Settings.Set(findings(results))
	}
	return nil
}

func (m *Monitor) objects() (objects Objects) {
	objects.Nodes, _ = m.nodes.Lister().List(labels.Everything()) // A lister cannot fail to list.
	if !m.opts.LoadBalancers {
		return objects
	}
	objects.Services = m.services.Matching(func(*corev1.Service) bool { return true })
	if id, found := m.clusterID.Get(); found {
		objects.ClusterID = &id
	}
	return objects
}

func (m *Monitor) idDiffersFrom(checked *names.ClusterID) func() bool {
	return func() bool {
		id, found := m.clusterID.Get()
		return found != (checked != nil) || (found && id != *checked)
	}
}

// either returns a test that passes if one of the two does. The first may be nil.
func either(first, second func() bool) func() bool {
	return func() bool { return (first != nil && first()) || second() }
}

// report logs a contradiction when it begins and when it ends, and returns the result to publish.
func (m *Monitor) report(name settings.Name, before, now result) result {
	contradiction := now.Contradiction
	switch {
	case contradiction != nil && m.ignore:
		m.log.Warn("The cluster contradicts a setting; going on because of --ignore-contradictions", describe(contradiction)...)
		now = confirmed
	case now.State == settings.Unconfirmed && m.ignore:
		now = confirmed
	case before.Contradiction != nil && (contradiction != nil || (now.State == settings.Unchecked && !now.unused)):
		// The first evidence is kept, so that the Events and conditions that quote it do not change with each Node.
		now = before
	case contradiction != nil && contradiction.Setting == name:
		m.log.Error("The cluster contradicts a setting; writes that depend on it are held back", describe(contradiction)...)
		m.env.Events.Event(now.eventTarget, corev1.EventTypeWarning, settings.Reason, contradiction.Error())
	case before.Contradiction != nil:
		m.log.Info("The cluster no longer contradicts a setting", zap.String("setting", string(name)))
	}
	gauge := m.contradicted.WithLabelValues(string(name))
	if now.Contradiction != nil && now.Contradiction.Setting == name {
		gauge.Set(1)
	} else {
		gauge.Set(0)
	}
	return now
}

func describe(c *settings.Contradiction) []zap.Field {
	return []zap.Field{zap.String("setting", string(c.Setting)), zap.String("value", c.Claim), zap.String("evidence", c.Evidence)}
}
