// Package orphans paces the removal of routes and load-balancer members whose Node has
// vanished while its VM still runs.
//
// One such VM is routine: somebody deleted the Node first. Hundreds at once suggest that
// Kubernetes has lost them, as after a restore of etcd, and that their Pods still serve. The
// pace gives an operator about twenty minutes to bring the Nodes back.
package orphans

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	corelisters "k8s.io/client-go/listers/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/reasons"
	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
	"github.com/gce-reconciler/gce-reconciler/internal/node/nodevm"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
	"github.com/gce-reconciler/gce-reconciler/pkg/gcecache"
)

// Reason is the reason of the Warning on an object whose removals wait.
const Reason = reasons.RemovalsPaced

// Advice ends the message of that Warning.
const Advice = "If the Nodes were lost by accident, restart their kubelets to register them again. " +
	"If not, stop or delete the VMs, and the removal follows at once."

const (
	// Each minute, one in shareOfCluster of the cluster's VMs may be removed, and at least leastPerMinute.
	shareOfCluster, leastPerMinute = 20, 2
	// A VM that has had its turn keeps it until every pool has had time to act.
	turnLasts = 10 * time.Minute
	// A VM that is off, or still has a Node, needs no turn. That is checked again after this time.
	exemptionLasts = time.Minute
	// review is the queue's only key.
	review = "review"
)

// candidate is a VM whose removal has been asked for.
type candidate struct {
	asked time.Time
	// paced means that the VM has no Node, may be running, and waits for its turn.
	paced bool
}

// Pacer decides when the removals of one controller may go, and wakes the work items that wait for them.
type Pacer[K comparable] struct {
	env     controllers.Env
	log     *zap.Logger
	nodes   corelisters.NodeLister
	wake    func(K)
	queue   *runner.Runner[string]
	watcher *gcecache.Watcher[string]
	gauge   prometheus.Gauge

	mu      sync.Mutex
	waiting map[gce.Key]*candidate
	// allowed holds until when each VM may be removed.
	allowed map[gce.Key]time.Time
	// turns holds when each turn of the last minute was given.
	turns []time.Time
	held  sets.Set[K]
}

// NewPacer returns the Pacer for one kind of removal, "routes" or "members". Its Run must be called.
func NewPacer[K comparable](env controllers.Env, kind string, wake func(K)) *Pacer[K] {
	p := &Pacer[K]{
		env: env, log: env.Log.Named("orphans").With(zap.String("kind", kind)), nodes: env.Informers.Core().V1().Nodes().Lister(), wake: wake,
		waiting: map[gce.Key]*candidate{}, allowed: map[gce.Key]time.Time{}, held: sets.New[K](),
		gauge: promauto.With(env.Metrics).NewGauge(prometheus.GaugeOpts{
			Name:        "gce_reconciler_paced_removals",
			Help:        "Running VMs that have lost their Node, and whose routes or load-balancer memberships wait to be removed.",
			ConstLabels: prometheus.Labels{"kind": kind},
		}),
	}
	p.queue = runner.New(runner.Options{Name: "orphan-" + kind, Workers: 1, Log: p.log, Metrics: env.QueueMetrics}, p.review)
	p.watcher = gcecache.NewWatcher(env.Cache, p.queue.Wake)
	return p
}

// Run works until ctx ends.
func (p *Pacer[K]) Run(ctx context.Context) { p.queue.Run(ctx) }

// Allow returns those of the VMs that may be removed now, and whether any of the others waits for its turn.
// The item is woken when that changes. A Key without a zone stands for a VM that cannot be looked up.
func (p *Pacer[K]) Allow(item K, vms []gce.Key) (allowed []gce.Key, paced bool) {
	if p.env.Rehearsal {
		return vms, false // The pace only delays removals, and a plan shows them all.
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for _, vm := range vms {
		if now.Before(p.allowed[vm]) {
			allowed = append(allowed, vm)
			continue
		}
		if p.waiting[vm] == nil {
			p.waiting[vm] = &candidate{asked: now}
			p.queue.Wake(review)
		}
		p.held.Insert(item)
		paced = paced || p.waiting[vm].paced
	}
	return allowed, paced
}

func (p *Pacer[K]) review(context.Context, string) error {
	view := p.watcher.View(review)
	defer view.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	// The Nodes are listed under the lock, or one could vanish and be asked about in between.
	nodes, _ := p.nodes.List(labels.Everything()) // A lister cannot fail to list.
	withNode := vmNames(nodes)
	now, before := time.Now(), p.progress()
	maps.DeleteFunc(p.allowed, func(_ gce.Key, until time.Time) bool { return now.After(until) })
	p.turns = slices.DeleteFunc(p.turns, func(turn time.Time) bool { return now.Sub(turn) >= time.Minute })
	perMinute := max((len(nodes)+len(p.waiting))/shareOfCluster, leastPerMinute)

	// An answer can arrive halfway through. Going round again lets all the VMs of one read go in one write.
	for waiting := -1; waiting != len(p.waiting); {
		waiting = len(p.waiting)
		p.releaseDue(view, withNode, perMinute)
	}
	p.announce(before, perMinute)
	return nil
}

func (p *Pacer[K]) releaseDue(view *gcecache.View, withNode sets.Set[string], perMinute int) {
	// The cache may still show a deleted VM as running. A fresh read is worth it only if some VM would have to wait.
	overLimit := len(p.turns)+len(p.waiting) > perMinute
	for _, vm := range slices.SortedFunc(maps.Keys(p.waiting), gce.Key.Compare) {
		if withNode.Has(vm.Name) {
			p.release(vm, exemptionLasts)
			continue
		}
		answer := lookUp(view, vm, time.Time{})
		if overLimit && !isOff(answer) {
			answer = lookUp(view, vm, p.waiting[vm].asked)
		}
		switch {
		case isOff(answer):
			p.release(vm, exemptionLasts)
		case overLimit && answer.State == gcecache.Unknown && !gcecache.Failed(answer.Err):
			// The cache wakes us with its answer.
		case len(p.turns) < perMinute:
			p.turns = append(p.turns, time.Now())
			p.release(vm, turnLasts)
		default:
			p.waiting[vm].paced = true
		}
	}
}

func (p *Pacer[K]) release(vm gce.Key, lasts time.Duration) {
	delete(p.waiting, vm)
	p.allowed[vm] = time.Now().Add(lasts)
}

// progress counts the candidates, to tell whether a review has changed anything.
type progress struct{ waiting, paced int }

func (p *Pacer[K]) progress() progress {
	now := progress{waiting: len(p.waiting)}
	for _, c := range p.waiting {
		if c.paced {
			now.paced++
		}
	}
	return now
}

// announce updates the gauge, wakes the waiting items if a review has changed anything, and schedules the next review.
func (p *Pacer[K]) announce(before progress, perMinute int) {
	now := p.progress()
	p.gauge.Set(float64(now.paced))
	if now.paced > 0 && before.paced == 0 {
		p.log.Warn("Nodes have vanished while their VMs run; pacing the removals", zap.Int("vms", now.waiting), zap.Int("perMinute", perMinute))
	}
	if now != before {
		for item := range p.held {
			p.wake(item)
		}
		clear(p.held)
	}
	if now.paced > 0 && len(p.turns) > 0 {
		p.queue.WakeAfter(review, time.Until(p.turns[0].Add(time.Minute)))
	}
}

func lookUp(view *gcecache.View, vm gce.Key, since time.Time) gcecache.Answer[*gce.Instance] {
	if vm.Zone == "" {
		return gcecache.Answer[*gce.Instance]{Err: errors.New("the VM is not known")}
	}
	return view.FormerInstance(vm, since)
}

func isOff(answer gcecache.Answer[*gce.Instance]) bool {
	return answer.State == gcecache.Absent || (answer.State == gcecache.Present && !answer.Value.Running())
}

// vmNames returns the names of the VMs that have a Node. Removing one of those, as for a label, is deliberate and is not paced.
func vmNames(nodes []*corev1.Node) sets.Set[string] {
	names := sets.New[string]()
	for _, node := range nodes {
		vm, _ := nodevm.ParseProviderID(node.Spec.ProviderID)
		names.Insert(cmp.Or(vm.Name, nodevm.ShortName(node.Name)))
	}
	return names
}
