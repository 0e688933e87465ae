package runner

import (
	"context"
	"sync"
)

// RunAll runs the loops side by side, and returns when all have.
func RunAll(ctx context.Context, loops ...func(context.Context)) {
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	running.Wait()
}
