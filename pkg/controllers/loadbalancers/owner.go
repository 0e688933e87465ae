package loadbalancers

import (
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
	"github.com/gce-reconciler/gce-reconciler/pkg/gce"
)

// owner is what Services know of the one item that writes the shared parts of their kind.
type owner struct {
	// widen means that a Service has changed, so this is no longer a mere start-up.
	widen    atomic.Bool
	refusals refusals

	mu sync.Mutex
	// asked is the last ticket given out.
	asked   ticket
	verdict verdict
}

// ticket is a request to look at the shared parts again.
type ticket int

// verdict is how the owner's last complete sync ended.
type verdict struct {
	// settled is the last ticket after which there was nothing left to do.
	settled  ticket
	problems []problem
	manual   []step
}

func newOwner() *owner { return &owner{refusals: refusals{counts: map[gce.Ref]int{}}} }

func (o *owner) ask() ticket {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.asked++
	return o.asked
}

func (o *owner) lastAsked() ticket {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.asked
}

func (o *owner) lastVerdict() verdict {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.verdict
}

// pronounce reports whether the verdict is news.
func (o *owner) pronounce(v verdict) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	news := !reflect.DeepEqual(o.verdict, v)
	o.verdict = v
	return news
}

// sharedSettled reports whether the owner has finished a sync that began after this Service's last write.
func (j *serviceJob) sharedSettled(kind names.Kind) bool {
	o := j.owners[kind]
	if j.memory.tickets[o] == 0 {
		if j.memory.tickets == nil {
			j.memory.tickets = map[*owner]ticket{}
		}
		j.memory.tickets[o] = o.ask()
		j.queue.Wake(item{shared: kind})
	}
	return o.lastVerdict().settled >= j.memory.tickets[o]
}

// awaitShared ends a sync that needs a shared part which is not there yet.
func (j *serviceJob) awaitShared(kind names.Kind) error { return j.sharedTrouble(kind, j.wait()) }

// sharedTrouble returns the owner's problem, if it has one.
func (j *serviceJob) sharedTrouble(kind names.Kind, otherwise error) error {
	if problems := j.owners[kind].lastVerdict().problems; len(problems) > 0 {
		return problems[0]
	}
	return otherwise
}

func (j *serviceJob) widenSharedFirewall(s spec) {
	if !j.owners[s.kind].widen.Swap(true) {
		j.queue.Wake(item{shared: s.kind})
	}
}
