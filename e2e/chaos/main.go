// Command chaos breaks things under real reconciler processes that have work
// to do, and checks that only the leader writes and that all ends well. With
// -churn it breaks nothing, and checks that a long run leaks nothing.
// Neither covers node groups or the attach guard, and the standbys' memory is not watched.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gce-reconciler/gce-reconciler/e2e/harness"
)

func main() {
	churning := flag.Bool("churn", false, "Watch one leader's memory and goroutines under steady churn.")
	duration := flag.Duration("duration", 30*time.Minute, "How long -churn runs, after its warm-up. Under 10m, it can miss a leak.")
	flag.Parse()
	play := breakThings
	if *churning {
		play = func(ctx context.Context, env *harness.Env) error { return churn(ctx, env, *duration) }
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := harness.Play(ctx, harness.EnvOptions{}, play)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "\nFailed:", err)
		os.Exit(1)
	}
}
