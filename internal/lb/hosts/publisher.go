package hosts

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
)

const (
	// A burst ends after quietTime without a change. That is longer than the gap between two of
	// the cache's reads of new VMs, so Nodes that join together reach each pool in one write.
	quietTime = 1500 * time.Millisecond
	// longestBurst bounds the delay while changes keep coming.
	longestBurst = 5 * time.Second
)

// publisher turns changes to single hosts into Sets.
type publisher struct {
	fixedTags []string
	changed   chan struct{}
	metrics   workqueue.MetricsProvider

	mu          sync.Mutex
	hosts       map[string]Host
	replacedAt  time.Time
	current     *Set
	subscribers []func()
	// endWork is set while a Set is due, so that `reconciler plan` waits for it.
	endWork func()
}

func newPublisher(fixedTags []string, metrics workqueue.MetricsProvider) *publisher {
	return &publisher{
		fixedTags: fixedTags, changed: make(chan struct{}, 1), hosts: map[string]Host{},
		metrics: metrics, endWork: runner.BeginWork(metrics),
	}
}

// Current returns the latest Set, or nil until every Node has been considered.
func (p *publisher) Current() *Set {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

// Subscribe has notify called after each new Set.
func (p *publisher) Subscribe(notify func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.subscribers = append(p.subscribers, notify)
}

func (p *publisher) put(host Host) {
	p.mu.Lock()
	defer p.mu.Unlock()
	old, known := p.hosts[host.Node]
	host.Since = old.Since
	if known && old == host {
		return
	}
	if old.VM == nil || host.VM == nil || old.VM.ID != host.VM.ID {
		host.Since = time.Now()
	}
	if old.VM != nil && host.VM != nil && old.VM.ID != host.VM.ID {
		p.replacedAt = time.Now()
	}
	p.hosts[host.Node] = host
	p.noteChange()
}

func (p *publisher) remove(node string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, known := p.hosts[node]; known {
		delete(p.hosts, node)
		p.noteChange()
	}
}

// noteChange needs the lock.
func (p *publisher) noteChange() {
	if p.endWork == nil {
		p.endWork = runner.BeginWork(p.metrics)
	}
	p.signal()
}

func (p *publisher) signal() {
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

func (p *publisher) publishBursts(ctx context.Context) {
	// The first Set waits for a burst too, in which the cache reads the VMs. One that
	// was published sooner would remove old members before it knew which to add.
	p.signal()
	for p.awaitBurst(ctx) {
		p.publish()
	}
}

// awaitBurst blocks until a burst of changes has come and gone.
func (p *publisher) awaitBurst(ctx context.Context) bool {
	var quiet, deadline <-chan time.Time
	for {
		select {
		case <-p.changed:
			quiet = time.After(quietTime)
			if deadline == nil {
				deadline = time.After(longestBurst)
			}
		case <-quiet:
			return true
		case <-deadline:
			return true
		case <-ctx.Done():
			return false
		}
	}
}

func (p *publisher) publish() {
	p.mu.Lock()
	p.current = NewSet(slices.Collect(maps.Values(p.hosts)), p.fixedTags)
	p.current.ReplacedAt = p.replacedAt
	subscribers := p.subscribers
	if p.endWork != nil {
		defer p.endWork()
		p.endWork = nil
	}
	p.mu.Unlock()
	for _, notify := range subscribers {
		notify()
	}
}
