package hosts

import (
	"context"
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

// TagRule says where firewall target tags come from.
type TagRule struct {
	// Fixed tags are used as they are, and the VMs' own are ignored.
	Fixed []string
	// Fallback lets a VM use a tag that its name does not start with.
	Fallback bool
}

// Tracker follows Nodes and their VMs, and publishes a Set after each burst of changes.
// It also holds what the two load-balancer controllers tell each other about hosts.
type Tracker struct {
	*publisher
	Problems   Problems
	Exclusions Exclusions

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
		env:        env, rule: rule, informer: informer.Informer(), nodes: informer.Lister(),
	}
}

// Run tracks until ctx ends.
func (t *Tracker) Run(ctx context.Context) error {
	if !cache.WaitForCacheSync(ctx.Done(), t.informer.HasSynced) {
		return nil
	}
	queue := runner.New(runner.Options{Name: "lb-hosts", Workers: 1, Log: t.env.Log, Metrics: t.env.QueueMetrics}, t.sync)
	t.watcher = gcecache.NewWatcher(t.env.Cache, queue.Wake)
	// A Set that lacked a Node only because its turn had not come would remove a member.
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
	// The handler does not hear of a Node that was deleted just before it was added.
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

func (t *Tracker) follow(name string) {
	view := t.watcher.View(name)
	defer view.Close()
	if node, err := t.nodes.Get(name); err == nil && Eligible(node) {
		if host, ok := t.hostOf(node, nodevm.Find(view, t.env.Cluster.Project, node, time.Time{})); ok {
			t.put(host)
			return
		}
	}
	t.remove(name)
}

func (t *Tracker) hostOf(node *corev1.Node, match nodevm.Match) (Host, bool) {
	located := match.Key != gce.Key{}
	// A load balancer reaches only its own project and region.
	foreign := located && (match.Key.Project != t.env.Cluster.Project || match.Key.Region != t.env.Cluster.Region)
	switch {
	case foreign || match.State == gcecache.Absent:
		return Host{}, false
	case match.State == gcecache.Present:
		return Host{Node: node.Name, VM: match.VM, Tag: targetTag(match.VM, t.rule.Fallback)}, true
	case located:
		return Host{Node: node.Name, Likely: match.Key.Name}, true
	case match.Refusal != nil || nodevm.Uninitialized(node):
		return Host{Node: node.Name, Likely: nodevm.ShortName(node.Name), Refused: match.Refusal != nil}, true
	default:
		// An established Node may be a member through its hostname, under any name.
		return Host{Node: node.Name}, true
	}
}
