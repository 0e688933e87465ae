package hosts

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// Tracker follows Nodes and their VMs, and publishes a Set after each burst of changes.
// It also holds what the two load-balancer controllers tell each other about hosts.
type Tracker struct {
	*publisher
	Problems   Problems
	Exclusions Exclusions
	Filled     Filled

	env      controllers.Env
	rule     TagRule
	informer cache.SharedIndexInformer
	nodes    corelisters.NodeLister

	// Set by Run.
	watcher *gcecache.Watcher[string]
}

// NewTracker returns a Tracker. It only registers an informer.
func NewTracker(env controllers.Env, rule TagRule) *Tracker {
	informer := env.Informers.Core().V1().Nodes()
	return &Tracker{
		publisher:  newPublisher(rule.Fixed, env.QueueMetrics),
		Problems:   Problems{bySource: map[string]Problem{}},
		Exclusions: Exclusions{byVM: map[gce.Key]Exclusion{}},
		Filled:     Filled{byService: map[string][]gce.Key{}},
		env:        env, rule: rule, informer: informer.Informer(), nodes: informer.Lister(),
	}
}

// Run tracks until ctx ends.
func (t *Tracker) Run(ctx context.Context) error {
	if !cache.WaitForCacheSync(ctx.Done(), t.informer.HasSynced) {
		return nil
	}
	options := runner.Options{Name: "lb-hosts", Workers: 1, Log: t.env.Log, Metrics: t.env.QueueMetrics}
	queue := runner.New(options, t.sync)
	t.watcher = gcecache.NewWatcher(t.env.Cache, queue.Wake)
	// Every Node is looked at before the first Set is published, or else the VMs of the rest would be removed.
	names := t.informer.GetStore().ListKeys()
	for _, name := range names {
		t.follow(name)
	}
	_, err := t.informer.AddEventHandler(runner.OnChange(func(before, after *corev1.Node) {
		if after == nil {
			after = before
		}
		queue.Wake(after.Name)
	}))
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching Nodes: %w", err)
	}
	// A Node may have been deleted between the list above and the start of the handler.
	for _, name := range names {
		queue.Wake(name)
	}
	runner.RunAll(ctx, queue.Run, t.publishBursts)
	return nil
}

func (t *Tracker) sync(_ context.Context, name string) error {
	t.follow(name)
	return nil
}

// follow updates a Node's Host, and has the Node synced again when its VM changes.
func (t *Tracker) follow(name string) {
	view := t.watcher.View(name)
	defer view.Close()
	if node, err := t.nodes.Get(name); err == nil && Eligible(node) {
		match := nodevm.Find(view, t.env.Cluster.Project, node, time.Time{})
		if host, ok := t.hostOf(node, match); ok {
			t.put(host)
			return
		}
	}
	t.remove(name)
}

func (t *Tracker) hostOf(node *corev1.Node, match nodevm.Match) (Host, bool) {
	located := match.Key != gce.Key{}
	// A load balancer reaches only its own project and region.
	cluster := t.env.Cluster
	foreign := located && (match.Key.Project != cluster.Project || match.Key.Region != cluster.Region)
	host := Host{Node: node.Name}
	switch {
	case foreign || match.State == gcecache.Absent:
		return Host{}, false
	case match.State == gcecache.Present:
		host.VM, host.Tag = match.VM, targetTag(match.VM, t.rule.Fallback)
		return host, true
	case located:
		host.LikelyVMName = match.Key.Name
	case match.IdentityErr != nil || nodevm.Uninitialized(node):
		host.LikelyVMName, host.Unresolvable = nodevm.ShortName(node.Name), match.IdentityErr != nil
	default:
		// An initialised Node without a providerID may be named after its VM's hostname, so the VM may have any name.
	}
	if gcecache.Failed(match.Err) {
		host.ReadError = match.Err.Error()
	}
	host.SlowRead = errors.Is(match.Err, gcecache.ErrSlow)
	return host, true
}
