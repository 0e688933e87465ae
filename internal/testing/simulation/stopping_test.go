package simulation

import (
	"context"
	"testing"
	"time"

	"github.com/gce-reconciler/gce-reconciler/internal/app"
	"github.com/gce-reconciler/gce-reconciler/internal/testing/testbed"
	"github.com/gce-reconciler/gce-reconciler/pkg/controllers"
)

// The bed fails on a controller's error, and on a goroutine that is left behind.
func TestALeaderThatIsStoppedAsItStartsEndsCleanly(t *testing.T) {
	for _, pods := range podNetworks {
		s := setup{podNetwork: pods, networkProject: project}
		testbed.Run(t, s.emulatorConfig(), func(b *testbed.Bed) {
			stop := b.StartWired(func(env controllers.Env) (func(context.Context) error, error) {
				right := s.rightSettings()
				lead, err := app.Wire(right.flags, &right.conf, env)
				// The controllers run only once their informers have stopped.
				return func(ctx context.Context) error {
					<-ctx.Done()
					time.Sleep(time.Second)
					return lead(ctx)
				}, err
			})
			b.Pass(time.Second)
			stop()
			b.ExpectNoWrites()
		})
	}
}
