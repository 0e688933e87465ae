package lbhosts

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/warnings"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

// nodeWarnings tells each Node, once, why load balancers do not reach it.
type nodeWarnings struct {
	nodes  corelisters.NodeLister
	events record.EventRecorder

	mu     sync.Mutex
	raised map[item]map[string]warnings.Warning
}

func newNodeWarnings(env controllers.Env) *nodeWarnings {
	nodes := env.Informers.Core().V1().Nodes().Lister()
	return &nodeWarnings{nodes: nodes, events: env.Events, raised: map[item]map[string]warnings.Warning{}}
}

// set replaces the warnings, by Node name, that an item has found.
func (w *nodeWarnings) set(it item, current map[string]warnings.Warning) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, warning := range current {
		if node, err := w.nodes.Get(name); err == nil && w.raised[it][name] != warning {
			w.events.Event(node, corev1.EventTypeWarning, warning.Reason, warning.Message)
		}
	}
	w.raised[it] = current
}
