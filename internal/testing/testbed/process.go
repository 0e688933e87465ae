package testbed

import (
	"context"
	"sync"
	"time"

	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

// Wiring builds controllers on env, and returns what a leader runs.
type Wiring func(env controllers.Env) (lead func(context.Context) error, err error)

// Process is one replica. It stops with the test, if not before.
type Process struct {
	// Lead starts the controllers, as winning the Lease would.
	Lead func()
	// Stop returns once everything in the process has ended.
	Stop func()

	stalls *stalls
}

// StartStandby starts a replica whose informers run, and which does nothing else until it leads.
func (b *Bed) StartStandby(wire Wiring) *Process {
	b.T.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	p := &Process{stalls: newStalls()}
	env := b.newEnv(ctx, p.stalls)
	var running sync.WaitGroup
	p.Stop = func() {
		cancel()
		running.Wait()
		env.Informers.Shutdown()
	}
	b.T.Cleanup(p.Stop)
	lead, err := wire(env)
	b.Must(err)
	env.Informers.Start(ctx.Done())
	p.Lead = func() {
		running.Go(func() {
			if err := lead(ctx); err != nil {
				b.T.Errorf("a controller failed: %v", err)
			}
		})
	}
	return p
}

// StallWatches is the Bed's StallWatches for this process alone.
func (p *Process) StallWatches(resource string, d time.Duration) { p.stalls.set(resource, d) }
