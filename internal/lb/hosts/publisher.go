package hosts

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
)

const (
	// sameMoment is all that a lone change waits, for others that the same event has caused.
	sameMoment = 20 * time.Millisecond
	// A burst ends after quietTime without a change, once the VMs of its Nodes have been read.
	quietTime = 250 * time.Millisecond
	// longestBurst bounds the delay while changes keep coming. Each Set may cost a write for every load balancer,
	// so this is also the average time between Sets that a stream of changes gets.
	longestBurst = 5 * time.Second
)

// publisher turns changes to single hosts into Sets.
type publisher struct {
	fixedTags []string
	changed   chan struct{}
	metrics   workqueue.MetricsProvider
	// pace allows two Sets in a row: one for the first change of a burst, and one for the rest.
	pace *rate.Limiter

	mu    sync.Mutex
	hosts map[string]Host
	// unread holds the hosts whose VM the cache is about to read.
	unread      sets.Set[string]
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
		pace: rate.NewLimiter(rate.Every(longestBurst), 2), unread: sets.New[string](),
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
	p.unread.Delete(host.Node)
	if host.VM == nil && !host.Unresolvable && host.ReadError == "" && !host.SlowRead {
		p.unread.Insert(host.Node)
	}
	p.noteChange()
}

func (p *publisher) remove(node string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, known := p.hosts[node]; known {
		delete(p.hosts, node)
		p.unread.Delete(node)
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
	p.signal()
	for published := (time.Time{}); p.awaitChanges(ctx, published); published = time.Now() {
		p.pace.Allow()
		p.publish()
	}
}

// awaitChanges blocks until a Set is due. That is at once for a change after a calm time, and otherwise at the end
// of the burst. Either way the new hosts' VMs are read first, or old members might be removed before it is known
// which to add.
func (p *publisher) awaitChanges(ctx context.Context, published time.Time) bool {
	var quiet, deadline <-chan time.Time
	for lone := false; ; {
		select {
		case <-p.changed:
		case <-quiet:
			return true
		case <-deadline:
			return true
		case <-ctx.Done():
			return false
		}
		if deadline == nil {
			deadline, lone = time.After(longestBurst), time.Since(published) >= longestBurst
		}
		switch current := p.Current(); {
		case current != nil && len(current.Hosts) == 0 && !current.Partial():
			// Services are being told that there are no Nodes, so they must hear of one even before its VM is read.
			return true
		case p.awaitsVMs():
			quiet = nil
		case lone || current == nil || len(current.Hosts) == 0:
			quiet = time.After(sameMoment)
		default:
			untilAllowed := time.Duration((1 - p.pace.Tokens()) * float64(longestBurst))
			quiet = time.After(max(quietTime, untilAllowed+time.Millisecond))
		}
	}
}

func (p *publisher) awaitsVMs() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.unread) > 0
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
