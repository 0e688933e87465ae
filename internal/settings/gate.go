package settings

import (
	"cmp"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/gce-reconciler/gce-reconciler/internal/kube/runner"
)

// ErrUnconfirmed is why Gate.Confirm holds back a write although nothing contradicts the settings.
var ErrUnconfirmed = errors.New("nothing in the cluster confirms the settings yet")

// Gate holds back one controller's work items, and wakes them when the findings change.
type Gate[K comparable] struct {
	status *Status
	wake   func(K)

	mu   sync.Mutex
	held sets.Set[K]
}

// NewGate returns a Gate. wake must not block.
func NewGate[K comparable](status *Status, wake func(K)) *Gate[K] {
	g := &Gate[K]{status: status, wake: wake, held: sets.New[K]()}
	status.Subscribe(g.wakeHeld)
	return g
}

// Check returns nil if the item may make a write that depends on these settings. Otherwise it
// returns a *Contradiction, or runner.ErrWaiting while the evidence is being read.
func (g *Gate[K]) Check(item K, names ...Name) error { return g.hold(item, names, nil) }

// Confirm is Check for a write that cannot be undone, and so needs evidence that the settings
// are right. It returns ErrUnconfirmed while there is none.
func (g *Gate[K]) Confirm(item K, names ...Name) error { return g.hold(item, names, ErrUnconfirmed) }

func (g *Gate[K]) hold(item K, names []Name, ifUnconfirmed error) (err error) {
	// Read the findings under the lock. Otherwise they could change before the item is in held, and it would never wake.
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range names {
		switch finding := g.status.Finding(name); finding.State {
		case Contradicted:
			g.held.Insert(item)
			return finding.Contradiction
		case Unchecked:
			err = runner.ErrWaiting
		case Unconfirmed:
			err = cmp.Or(err, ifUnconfirmed)
		}
	}
	if err != nil {
		g.held.Insert(item)
	}
	return err
}

func (g *Gate[K]) wakeHeld() {
	g.mu.Lock()
	held := g.held
	g.held = sets.New[K]()
	g.mu.Unlock()
	for item := range held {
		g.wake(item)
	}
}

// IsContradiction reports whether a write was held back because a setting is wrong.
func IsContradiction(err error) bool {
	_, found := errors.AsType[*Contradiction](err)
	return found
}
