package hosts

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/gce-reconciler/gce-reconciler/internal/lb/names"
)

// Problem is why the members or target tags of load balancers cannot be kept right.
type Problem struct {
	// Service is the key of the one Service that it concerns. If that is empty, it concerns
	// every Service or, with OfInstanceGroups, every one whose load balancer is on instance groups.
	Service          string
	OfInstanceGroups bool

	Reason, Message string
}

// Problems carries each Problem from the controller that writes hosts to the one that writes Services' conditions.
type Problems struct {
	mu       sync.Mutex
	bySource map[string]Problem
	changed  func()
}

// Subscribe has changed called after each change.
func (p *Problems) Subscribe(changed func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changed = changed
}

// Set replaces the problem of a source, such as a work item. The zero Problem clears it.
func (p *Problems) Set(source string, problem Problem) {
	p.mu.Lock()
	old, changed := p.bySource[source], p.changed
	if problem == (Problem{}) {
		delete(p.bySource, source)
	} else {
		p.bySource[source] = problem
	}
	p.mu.Unlock()
	if problem != old && changed != nil {
		changed()
	}
}

// Of returns the problems that concern a Service that wants this kind, in a stable order.
func (p *Problems) Of(service *corev1.Service, kind names.Kind) (problems []Problem) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, source := range slices.Sorted(maps.Keys(p.bySource)) {
		problem := p.bySource[source]
		shared := problem.Service == "" && (!problem.OfInstanceGroups || kind.OnInstanceGroups())
		if shared || problem.Service == names.Key(service) {
			problems = append(problems, problem)
		}
	}
	return problems
}
